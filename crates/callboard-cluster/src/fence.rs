//! The fence: a run stops by its own clocks before its lease can have expired in the store.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use callboard_runtime::Gate;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::config::Supplier;
use crate::limits::FENCE_AFTER;

/// A moment on Tokio's clock, which a test can pause, and on one that counts suspended time.
#[derive(Clone, Copy)]
pub(crate) struct Moment([Duration; 2]);

pub(crate) struct Fence {
    started: Instant,
    uptime: Supplier<Duration>,
    /// Nanoseconds on each clock. There is no limit before the first lease.
    limits: [AtomicU64; 2],
    shut: AtomicBool,
    shutting: Notify,
}

impl Fence {
    pub(crate) fn new(uptime: Supplier<Duration>) -> Self {
        Fence {
            started: Instant::now(),
            uptime,
            limits: [u64::MAX; 2].map(AtomicU64::new),
            shut: AtomicBool::new(false),
            shutting: Notify::new(),
        }
    }

    pub(crate) fn now(&self) -> Moment {
        Moment([self.started.elapsed(), (self.uptime)()])
    }

    /// Takes a successful renewal. One that is confirmed too late does not reopen the fence.
    pub(crate) fn renewed(&self, Moment(sent): Moment) {
        if self.holds() {
            for (limit, sent) in self.limits.iter().zip(sent) {
                limit.store(nanos(sent + FENCE_AFTER), Ordering::Release);
            }
        }
    }

    /// Whether the fence is open by both clocks.
    fn holds(&self) -> bool {
        self.limits.iter().zip(self.now().0).all(|(limit, now)| self.is_within(limit, now))
    }

    fn is_within(&self, limit: &AtomicU64, now: Duration) -> bool {
        if nanos(now) >= limit.load(Ordering::Acquire) {
            self.shut();
        }
        !self.shut.load(Ordering::Acquire)
    }

    pub(crate) fn shut(&self) {
        self.shut.store(true, Ordering::Release);
        self.shutting.notify_one();
    }

    /// Waits until the fence shuts. Only one task may wait.
    pub(crate) async fn until_shut(&self) {
        while self.holds() {
            let limit = Duration::from_nanos(self.limits[0].load(Ordering::Acquire));
            let left = limit.saturating_sub(self.started.elapsed()).min(FENCE_AFTER);
            let _ = tokio::time::timeout(left, self.shutting.notified()).await;
        }
    }
}

/// This is asked before every turn, so it reads only the clock that never runs behind.
impl Gate for Fence {
    fn is_open(&self) -> bool {
        self.is_within(&self.limits[1], (self.uptime)())
    }
}

fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
