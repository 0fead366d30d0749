use std::cell::OnceCell;
use std::time::{Duration, UNIX_EPOCH};

use callboard_behavior::{Now, Time};
use tokio::time::Instant;

/// Where a system reads the date. Intervals come from Tokio's clock, which a test can pause.
pub trait WallClock: Send + Sync + 'static {
    /// The time since 1970.
    fn unix(&self) -> Duration;
}

/// The operating system's wall clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl WallClock for SystemClock {
    fn unix(&self) -> Duration {
        UNIX_EPOCH.elapsed().unwrap_or_default()
    }
}

pub(crate) struct Clock {
    started: Instant,
    wall: Box<dyn WallClock>,
}

impl Clock {
    pub(crate) fn new(wall: Box<dyn WallClock>) -> Self {
        Clock { started: Instant::now(), wall }
    }

    pub(crate) fn time(&self) -> Time {
        Time::new(self.started.elapsed(), self.wall.unix())
    }

    #[inline]
    pub(crate) fn for_turn(&self) -> impl Now {
        TurnTime { clock: self, uptime: OnceCell::new(), unix: OnceCell::new() }
    }
}

struct TurnTime<'a> {
    clock: &'a Clock,
    uptime: OnceCell<Duration>,
    unix: OnceCell<Duration>,
}

impl Now for TurnTime<'_> {
    fn time(&self) -> Time {
        Time::new(self.uptime(), *self.unix.get_or_init(|| self.clock.wall.unix()))
    }

    fn uptime(&self) -> Duration {
        *self.uptime.get_or_init(|| self.clock.started.elapsed())
    }
}

/// The instant after `delay`. `Duration::MAX`, as people write "never", must not overflow.
pub(crate) fn deadline(delay: Duration) -> Instant {
    const NEVER: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);
    Instant::now() + delay.min(NEVER)
}
