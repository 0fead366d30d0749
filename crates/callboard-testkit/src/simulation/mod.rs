//! Runs real nodes on a virtual clock, while a seed decides what goes wrong. Each seed replays exactly.
//!
//! Every process has a Tokio runtime of its own, and they take turns on the test's thread. So a
//! crash or a freeze reaches all of a process's tasks, the application's own too.

mod bus;
mod dice;
mod driver;
mod history;
mod machine;
mod mishap;
mod network;
mod panics;
mod process;
#[cfg(feature = "gateway")]
mod sockets;
mod stage;
mod store;
#[cfg(feature = "interact")]
mod streams;
mod world;

use std::fmt;
use std::time::Duration;

pub use dice::Dice;
pub use history::{Entry, History};
pub use machine::Machine;
pub use mishap::Mishap;
pub use stage::ProcessId;
pub use world::World;

/// Runs `test` once for each seed, with the default settings. See [`Simulation::check`].
#[track_caller]
pub fn simulate(seeds: impl IntoIterator<Item = u64>, test: impl AsyncFn(World)) {
    Simulation::default().check(seeds, test);
}

/// The settings of a simulation.
#[derive(Clone, Copy, Debug)]
pub struct Simulation {
    /// The virtual time after which a test that has not ended fails. The default is 30 minutes.
    pub time_limit: Duration,
    /// The most that the clock moves between two turns of a process, which is about what a sound
    /// network takes for one hop. The default is 20 ms. A longer step runs faster.
    pub step: Duration,
    /// Whether actors and tasks may panic. By default any panic fails the seed.
    pub allows_panics: bool,
}

impl Default for Simulation {
    fn default() -> Self {
        Simulation {
            time_limit: Duration::from_secs(30 * 60),
            step: Duration::from_millis(20),
            allows_panics: false,
        }
    }
}

/// A seed that failed, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failed {
    /// The seed.
    pub seed: u64,
    /// The first panic, or that time ran out.
    pub reason: String,
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {} failed: {}", self.seed, self.reason)
    }
}

impl std::error::Error for Failed {}

impl Simulation {
    /// Runs `test` once for each seed.
    ///
    /// # Panics
    /// At the first seed that fails, after printing its trace; if there is no seed; and inside a
    /// Tokio runtime, so call it from a plain `#[test]`.
    #[track_caller]
    pub fn check(&self, seeds: impl IntoIterator<Item = u64>, test: impl AsyncFn(World)) {
        let mut seeds = seeds.into_iter().peekable();
        assert!(seeds.peek().is_some(), "there is no seed to simulate");
        let Err(failed) = seeds.try_for_each(|seed| self.run(seed, &test)) else { return };
        let (again, trace) = self.trace(failed.seed, &test);
        assert!(
            again.as_ref() == Err(&failed) && self.trace(failed.seed, &test).1 == trace,
            "{failed}\nA second run went another way. Something reads the real clock, a random \
             number or a hash order, uses a thread or an unbiased `select!`, or keeps state \
             between runs."
        );
        print!("{trace}");
        panic!("{failed}");
    }

    /// Runs one seed.
    pub fn run(&self, seed: u64, test: impl AsyncFnOnce(World)) -> Result<(), Failed> {
        driver::run(self, &stage::Stage::new(seed, false), test)
    }

    /// Runs one seed, and also gives its mishaps, notes, histories and `tracing` events as text.
    pub fn trace(&self, seed: u64, test: impl AsyncFnOnce(World)) -> (Result<(), Failed>, String) {
        let stage = stage::Stage::new(seed, true);
        (stage.logging(|| driver::run(self, &stage, test)), stage.take_trace())
    }
}
