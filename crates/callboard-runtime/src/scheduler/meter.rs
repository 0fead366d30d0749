//! Decides when an actor has had its share, with as few readings of the clock as will do.

use std::time::Duration;

use tokio::time::Instant;

/// The weight that adds up to one reading of the clock.
const STRETCH: u8 = 64;
/// A stretch that takes longer marks its actor as slow.
const SLOW_STRETCH: Duration = Duration::from_micros(20);
/// An actor, with those that it wakes, gives way to other actors after this many stretches.
const STRETCHES_PER_SHARE: u32 = 8;
/// A worker gives way to Tokio's other tasks after this long, which lets most bursts finish.
pub(crate) const SLICE: Duration = Duration::from_micros(200);
/// The slices after a full one. Every other task of a saturated thread waits for one of them.
pub(crate) const BUSY_SLICE: Duration = Duration::from_micros(30);
/// [`SLICE`] as a count, for a clock that is paused.
const STRETCHES_PER_SLICE: u32 = 512;

/// While someone listens, this many turns at the start of each slice are timed one by one. That is
/// all of them, unless they are too quick and too many for it.
const LAPS_PER_SLICE: usize = 8;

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

/// The turns of a slice that were timed, with the types of their actors.
#[derive(Default)]
pub(crate) struct Laps {
    /// When the turn began that is being timed.
    since: Option<Instant>,
    times: Vec<(&'static str, Duration)>,
}

pub(crate) struct Meter {
    /// It has [`STRETCH`] added while turns are timed, so that no turn needs a test for that.
    weight: u8,
    stretches: u32,
    /// The starts of the slice and of the stretch. `None` allows a single turn.
    since: Option<(Instant, Instant)>,
    length: Duration,
    share_over: bool,
    slice_over: bool,
    laps: Option<Box<Laps>>,
}

impl Meter {
    /// Keeps the weight so far, or an actor that has one turn to a slice would never be timed.
    pub(crate) fn begin_slice(&mut self, busy_slice: Duration) {
        let now = Instant::now();
        let length = if self.slice_over { busy_slice } else { SLICE };
        let (weight, laps) = (self.weight, self.laps.take());
        *self = Meter { weight, since: Some((now, now)), length, laps, ..Self::single_turn() };
    }

    /// Times the first turns of the slice. It changes no decision.
    pub(crate) fn begin_laps(&mut self) {
        self.laps.get_or_insert_default().since = self.since.map(|(slice, _)| slice);
        self.weight += STRETCH;
    }

    /// Ends the timing, and gives its results.
    pub(crate) fn take_laps(&mut self) -> impl Iterator<Item = (&'static str, Duration)> {
        self.stop_timing();
        self.laps.iter_mut().flat_map(|laps| laps.times.drain(..))
    }

    fn stop_timing(&mut self) {
        if self.laps.as_mut().and_then(|laps| laps.since.take()).is_some() {
            self.weight -= STRETCH;
        }
    }

    /// Notes the time of a turn, if it is being timed. Returns whether the next one will be.
    pub(crate) fn end_lap(&mut self, actor: &'static str) -> bool {
        let Some(Laps { since: Some(since), times }) = self.laps.as_deref_mut() else {
            return false;
        };
        let now = Instant::now();
        times.push((actor, now - std::mem::replace(since, now)));
        let goes_on = times.len() < LAPS_PER_SLICE;
        if !goes_on {
            self.stop_timing();
        }
        goes_on
    }

    #[inline]
    pub(crate) fn single_turn() -> Self {
        Meter {
            weight: STRETCH - 1,
            stretches: 0,
            since: None,
            length: SLICE,
            share_over: false,
            slice_over: false,
            laps: None,
        }
    }

    /// Leaves out time that no actor used. Waking a thread can take a whole slow stretch, and an
    /// actor that was blamed for it would cause the next waking.
    pub(crate) fn restart_stretch(&mut self) {
        if let Some((_, stretch)) = &mut self.since {
            *stretch = Instant::now();
            if let Some(Laps { since: Some(lap), .. }) = self.laps.as_deref_mut() {
                *lap = *stretch;
            }
        }
    }

    /// Counts a turn. Returns whether the actor has to give way.
    #[inline]
    pub(crate) fn charge(&mut self, weight: &mut Weight, actor: fn() -> &'static str) -> bool {
        self.weight += weight.0;
        self.weight >= STRETCH && (self.since.is_none() || self.look_up(weight, actor()))
    }

    #[cold]
    fn look_up(&mut self, weight: &mut Weight, actor: &'static str) -> bool {
        if self.laps.is_none() {
            return self.end_stretch(weight);
        }
        let added = if self.end_lap(actor) { STRETCH } else { 0 };
        self.weight -= added;
        let gives_way = self.weight >= STRETCH && self.end_stretch(weight);
        self.weight += added;
        gives_way
    }

    #[inline(never)]
    fn end_stretch(&mut self, weight: &mut Weight) -> bool {
        let Some((slice, stretch)) = &mut self.since else { return true };
        let now = Instant::now();
        weight.learn(now - *stretch);
        *stretch = now;
        self.weight = 0;
        self.stretches += 1;
        self.slice_over = now - *slice >= self.length || self.stretches >= STRETCHES_PER_SLICE;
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

#[cfg(test)]
mod tests {
    use super::*;

    const TURN: Duration = Duration::from_micros(10);

    /// How long a slice lasts if there is work for `turns`.
    async fn slice(meter: &mut Meter, turns: u32) -> Duration {
        let started = Instant::now();
        meter.begin_slice(BUSY_SLICE);
        for _ in 0..turns {
            tokio::time::advance(TURN).await;
            meter.charge(&mut Weight(STRETCH), || "actor");
            if meter.slice_over() {
                break;
            }
        }
        started.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn slices_are_short_from_a_full_one_until_the_work_runs_out() {
        let (mut meter, mut lengths) = (Meter::single_turn(), Vec::new());
        for turns in [100, 100, 100, 1, 100] {
            lengths.push(slice(&mut meter, turns).await.as_micros());
        }
        assert_eq!(lengths, [200, 30, 30, 10, 200]);
    }
}
