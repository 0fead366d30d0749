//! Decides when an actor has had its share, with as few readings of the clock as will do.

use std::time::Duration;

use tokio::time::Instant;

/// The weight that adds up to one reading of the clock.
const STRETCH: u8 = 64;
/// A stretch that takes longer marks its actor as slow.
const SLOW_STRETCH: Duration = Duration::from_micros(20);
/// An actor, with those that it wakes, gives way to other actors after this many stretches.
const STRETCHES_PER_SHARE: u32 = 8;
/// A worker gives way to Tokio's other tasks after this long.
const SLICE: Duration = Duration::from_micros(200);
/// Slices that begin within this of each other are brisk. It allows for waking a thread between them.
const BRISK: Duration = Duration::from_micros(50);
/// [`SLICE`] as a count, for a clock that is paused.
const STRETCHES_PER_SLICE: u32 = 512;

/// What one turn of an actor counts for. It is learned: slow actors are timed after every turn, and
/// quick ones once in [`STRETCH`] turns.
#[derive(Clone, Copy)]
pub(crate) struct Weight(u8);

impl Weight {
    pub(crate) const UNKNOWN: Weight = Weight(STRETCH);

    #[inline]
    pub(crate) fn is_light(self) -> bool {
        self.0 < STRETCH / 4
    }

    /// What a successor starts with. A short life may end before it is timed again, so one that
    /// was quick when last timed counts as a further quick stretch.
    pub(crate) fn inherited(mut self) -> Weight {
        if self.0 < STRETCH {
            self.learn(Duration::ZERO);
        }
        self
    }

    pub(crate) fn learn(&mut self, stretch: Duration) {
        self.0 = if stretch > SLOW_STRETCH { STRETCH } else { (self.0 / 4).max(1) };
    }
}

pub(crate) struct Meter {
    weight: u8,
    stretches: u32,
    /// The starts of the slice and of the stretch. `None` allows a single turn.
    since: Option<(Instant, Instant)>,
    share_over: bool,
    slice_over: bool,
}

impl Meter {
    /// Keeps the weight so far, or an actor that has one turn to a slice would never be timed.
    /// Returns whether the slice is [`BRISK`].
    pub(crate) fn begin_slice(&mut self) -> bool {
        let now = Instant::now();
        let is_brisk = self.since.is_some_and(|(last, _)| now < last + BRISK);
        *self = Meter { weight: self.weight, since: Some((now, now)), ..Self::single_turn() };
        is_brisk
    }

    #[inline]
    pub(crate) fn single_turn() -> Self {
        Meter {
            weight: STRETCH - 1,
            stretches: 0,
            since: None,
            share_over: false,
            slice_over: false,
        }
    }

    /// Leaves out time that no actor used. Waking a thread can take a whole slow stretch, and an
    /// actor that was blamed for it would cause the next waking.
    pub(crate) fn restart_stretch(&mut self) {
        if let Some((_, stretch)) = &mut self.since {
            *stretch = Instant::now();
        }
    }

    /// Counts a turn. Returns whether the actor has to give way.
    #[inline]
    pub(crate) fn charge(&mut self, weight: &mut Weight) -> bool {
        self.weight += weight.0;
        self.weight >= STRETCH && (self.since.is_none() || self.end_stretch(weight))
    }

    #[cold]
    fn end_stretch(&mut self, weight: &mut Weight) -> bool {
        let Some((slice, stretch)) = &mut self.since else { return true };
        let now = Instant::now();
        weight.learn(now - *stretch);
        *stretch = now;
        self.weight = 0;
        self.stretches += 1;
        self.slice_over = now - *slice >= SLICE || self.stretches >= STRETCHES_PER_SLICE;
        self.share_over = self.slice_over || self.stretches.is_multiple_of(STRETCHES_PER_SHARE);
        self.share_over
    }

    /// Whether the share has run out since this was last asked.
    #[inline]
    pub(crate) fn take_share_over(&mut self) -> bool {
        std::mem::take(&mut self.share_over)
    }

    #[inline]
    pub(crate) fn slice_over(&self) -> bool {
        self.slice_over
    }
}
