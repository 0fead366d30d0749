//! The sizes of the workloads, and what every contender's version of them shares.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

pub const IN_ONE_PROCESS: &[&str] = &[
    "tell",
    "tell_bounded",
    "ask",
    "pingpong",
    "ring",
    "fanin",
    "spawn",
    "idle",
    "pool",
    "restart",
    "restart_soft",
];

pub const TELLS: u64 = 2_000_000;
pub const ASKS: u64 = 200_000;
pub const SENDERS: u64 = 100;
pub const ACTORS: u64 = 100_000;
pub const BOUND: usize = 1024;
pub const JOBS: u64 = 200_000;
pub const WORKERS: usize = 4;
pub const JOBS_IN_FLIGHT: usize = 256;
pub const RESTARTS: u64 = 20_000;

/// The message of the panics and errors that the restart workloads cause.
pub const PLANNED: &str = "planned";

/// Keeps a bounded number of a pool's replies outstanding, and checks that each job was doubled.
pub struct InFlight<R> {
    replies: VecDeque<R>,
    sum: u64,
    started: Instant,
}

impl<R: Future<Output = Result<u64, E>>, E: Debug> InFlight<R> {
    pub fn new() -> Self {
        InFlight { replies: VecDeque::new(), sum: 0, started: Instant::now() }
    }

    pub async fn push(&mut self, reply: R) {
        self.replies.push_back(reply);
        if self.replies.len() == JOBS_IN_FLIGHT {
            self.sum += self.replies.pop_front().unwrap().await.unwrap();
        }
    }

    /// Jobs per second.
    pub async fn finish(mut self, jobs: u64) -> f64 {
        for reply in self.replies {
            self.sum += reply.await.unwrap();
        }
        assert_eq!(self.sum, 2 * sum_below(jobs));
        rate(jobs, self.started)
    }
}

/// Keeps the processor busy.
#[inline]
pub fn spin(time: Duration) {
    if !time.is_zero() {
        let started = Instant::now();
        while started.elapsed() < time {}
    }
}

/// How a worker in a restart workload ends.
pub fn crash(panics: bool) -> Result<(), &'static str> {
    if panics { std::panic::panic_any(PLANNED) } else { Err(PLANNED) }
}

/// Actors in a circle. Ping-pong is the smallest one.
#[derive(Clone, Copy)]
pub struct Ring {
    pub actors: usize,
    pub tokens: u64,
    pub hops: u64,
}

pub const PINGPONG: Ring = Ring { actors: 2, tokens: 1, hops: 1_000_000 };
pub const RING: Ring = Ring { actors: 1000, tokens: 100, hops: 2_000_000 };

impl Ring {
    /// Gives some of the `nodes` a token with its hops, and checks what they all have `seen` at the
    /// end. Returns hops per second.
    pub async fn time<'a, N, Seen: Future<Output = u64>>(
        self,
        nodes: &'a [N],
        give: impl Fn(&N, u64),
        seen: impl Fn(&'a N) -> Seen,
    ) -> f64 {
        // Lets the new actors reach their first wait.
        tokio::time::sleep(Duration::from_millis(200)).await;
        DONE.arm(self.tokens);
        let started = Instant::now();
        for node in nodes.iter().step_by(self.actors / self.tokens as usize) {
            give(node, self.hops / self.tokens);
        }
        DONE.wait().await;
        let (speed, mut hops) = (rate(self.hops, started), 0);
        for node in nodes {
            hops += seen(node).await;
        }
        assert_eq!(hops, self.hops);
        speed
    }
}

/// Lets the driver sleep until a number of events have happened.
pub struct Latch(AtomicU64, Notify);
impl Latch {
    const fn new() -> Self {
        Latch(AtomicU64::new(0), Notify::const_new())
    }
    pub fn arm(&self, n: u64) {
        self.0.store(n, SeqCst);
    }
    pub fn hit(&self) {
        if self.0.fetch_sub(1, SeqCst) == 1 {
            self.1.notify_one();
        }
    }
    pub async fn wait(&self) {
        while self.0.load(SeqCst) != 0 {
            self.1.notified().await;
        }
    }
}

pub static DONE: Latch = Latch::new();
pub static GONE: Latch = Latch::new();

/// Actor state that reports its own end.
pub struct Mortal;
impl Drop for Mortal {
    fn drop(&mut self) {
        GONE.hit();
    }
}

/// 0 + 1 + ... + (n - 1)
pub fn sum_below(n: u64) -> u64 {
    n * (n - 1) / 2
}

pub fn rate(ops: u64, since: Instant) -> f64 {
    ops as f64 / since.elapsed().as_secs_f64()
}

pub fn resident() -> f64 {
    memory_stats::memory_stats().expect("this platform reports memory use").physical_mem as f64
}

/// Bytes per actor when `idle`, otherwise actors per second.
pub fn spawn_result(idle: bool, grew: f64, since: Instant) -> f64 {
    if idle { grew / ACTORS as f64 } else { rate(ACTORS, since) }
}

/// The driver is a task on the runtime, so `threads` is all that runs.
pub fn on_tokio(threads: usize, f: impl Future<Output = f64> + Send + 'static) -> f64 {
    let mut b = match threads {
        1 => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let rt = b.worker_threads(threads).enable_time().build().unwrap();
    rt.block_on(rt.spawn(f)).expect("workload failed its own check")
}
