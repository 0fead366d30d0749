use std::sync::atomic::{AtomicU64, Ordering};

use callboard_runtime::Beacon;
use tokio::sync::Notify;
use tokio::time::Instant;

/// A job that one task repeats, and that any number of others can ask for and then share.
#[derive(Default)]
pub(super) struct Rounds {
    wanted: Notify,
    begun: AtomicU64,
    succeeded: Beacon<u64>,
}

impl Rounds {
    pub(super) fn ask(&self) {
        self.wanted.notify_one();
    }

    /// Waits for the success of a round that begins after this call.
    pub(super) async fn fresh(&self) {
        let stale = self.begun.load(Ordering::SeqCst);
        self.ask();
        self.succeeded.until(|round| (round > stale).then_some(())).await;
    }

    /// Waits until a round is asked for or is due, and returns its number.
    pub(super) async fn begin(&self, due: Instant) -> u64 {
        let _ = tokio::time::timeout_at(due, self.wanted.notified()).await;
        self.begun.fetch_add(1, Ordering::SeqCst) + 1
    }

    pub(super) fn succeed(&self, round: u64) {
        self.succeeded.set(round);
    }
}
