//! How well the processor is shared: by a pool, by busy and quiet actors, and by idle ones.

pub mod with_callboard;
pub mod with_tokio;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use crate::workload::{DONE, spin};

pub const SCHEDULING: &[&str] = &["slow_pool", "quiet", "quiet_ring", "rest"];

const SLOW_JOBS: u64 = 10_000;
const SLOW_JOB: Duration = Duration::from_micros(50);
const RESTING: usize = 10_000;
const PROBES: usize = 1000;

/// Actors in a circle, which pass their tokens on for as long as [`SATURATING`] is set.
#[derive(Clone, Copy)]
struct Saturation {
    actors: usize,
    tokens: usize,
    cost: Duration,
}

static SATURATING: AtomicBool = AtomicBool::new(false);

impl Saturation {
    fn named(workload: &str) -> Self {
        match workload {
            "quiet" => Saturation { actors: 16, tokens: 1024, cost: Duration::from_micros(5) },
            _ => Saturation { actors: 1000, tokens: 100, cost: Duration::ZERO },
        }
    }

    /// Handles a token, and says whether to pass it on.
    fn handle(cost: Duration) -> bool {
        spin(cost);
        let goes_on = SATURATING.load(Relaxed);
        if !goes_on {
            DONE.hit();
        }
        goes_on
    }

    /// The 99th percentile, in nanoseconds, of a request that comes from outside the runtime, as one
    /// from a socket would. So it includes the wait of the task that asks.
    async fn time<F: Future<Output = ()>>(self, give: impl Fn(usize), ask: impl Fn() -> F) -> f64 {
        SATURATING.store(true, Relaxed);
        DONE.arm(self.tokens as u64);
        (0..self.tokens).for_each(|token| give(token * self.actors / self.tokens));
        let (probes, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
        let (answered, answers) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            for _ in 0..PROBES {
                std::thread::sleep(Duration::from_micros(500));
                probes.send(Instant::now()).unwrap();
                answers.recv().unwrap();
            }
        });
        let mut times = Vec::new();
        while let Some(sent) = arrivals.recv().await {
            ask().await;
            times.push(sent.elapsed());
            answered.send(()).unwrap();
        }
        SATURATING.store(false, Relaxed);
        DONE.wait().await;
        times.sort_unstable();
        times[PROBES * 99 / 100].as_nanos() as f64
    }
}

/// The processor time, in nanoseconds, that the process takes in a second once it has settled.
async fn cpu_at_rest() -> f64 {
    tokio::time::sleep(Duration::from_millis(500)).await;
    let started = ProcessTime::now();
    tokio::time::sleep(Duration::from_secs(1)).await;
    started.elapsed().as_nanos() as f64
}
