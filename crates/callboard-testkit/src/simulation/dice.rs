use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

/// The seed's randomness, for whatever a test wants to vary. Clones share one sequence.
#[derive(Clone, Debug)]
pub struct Dice(Arc<Mutex<fastrand::Rng>>);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Dice(Arc::new(Mutex::new(fastrand::Rng::with_seed(seed))))
    }

    /// A number in the range.
    pub fn roll(&self, range: RangeInclusive<u64>) -> u64 {
        self.0.lock().u64(range)
    }

    /// `true` so many times in a hundred.
    pub fn percent(&self, percent: u64) -> bool {
        self.roll(0..=99) < percent
    }

    /// A whole number of milliseconds in the range.
    pub fn millis(&self, range: RangeInclusive<u64>) -> Duration {
        Duration::from_millis(self.roll(range))
    }

    /// One of `choices`.
    ///
    /// # Panics
    /// If there are none.
    #[track_caller]
    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        let last = choices.len().checked_sub(1).expect("there is nothing to pick from");
        choices[self.roll(0..=last as u64) as usize].clone()
    }

    pub(super) fn any(&self) -> u64 {
        self.roll(0..=u64::MAX)
    }

    pub(super) fn shuffle<T>(&self, items: &mut [T]) {
        self.0.lock().shuffle(items);
    }
}
