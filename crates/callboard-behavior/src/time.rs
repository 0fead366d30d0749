use std::{ops::Add, time::Duration};

/// The moment of a turn, on a monotonic clock and on the wall clock.
///
/// Order and intervals use the monotonic reading, which means nothing in another system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time {
    uptime: Duration,
    unix: Duration,
}

impl Time {
    /// The start of both clocks. Tests count from here.
    pub const ZERO: Time = Time::new(Duration::ZERO, Duration::ZERO);

    /// A moment `uptime` after its system started and `unix` after 1970.
    pub const fn new(uptime: Duration, unix: Duration) -> Self {
        Time { uptime, unix }
    }

    /// How long after `earlier` this is, or zero.
    pub fn since(self, earlier: Time) -> Duration {
        self.uptime.saturating_sub(earlier.uptime)
    }

    /// The wall clock, in milliseconds since 1970.
    pub fn unix_millis(self) -> i64 {
        self.unix.as_millis().try_into().unwrap_or(i64::MAX)
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, later: Duration) -> Time {
        Time::new(self.uptime.saturating_add(later), self.unix.saturating_add(later))
    }
}

/// The time of a turn, as an input that is worked out only if the turn uses it.
///
/// A test passes a plain [`Time`].
pub trait Now {
    /// The time. It stays the same for the whole turn.
    fn time(&self) -> Time;

    /// Its monotonic reading alone, which spares a runtime the wall clock.
    #[doc(hidden)]
    fn uptime(&self) -> Duration {
        self.time().uptime
    }
}

impl Now for Time {
    fn time(&self) -> Time {
        *self
    }
}

/// A handler's input with the time of its turn. Senders send the plain `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct At<T>(pub Time, pub T);
