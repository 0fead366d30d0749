//! A Tokio runtime that runs only when it is given its turn.

use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{Either, LocalBoxFuture, select};
use futures_util::stream::FuturesUnordered;
use tokio::runtime::{Builder, EnterGuard, Runtime};
use tokio::time::{Instant, advance, sleep_until};

use super::Dice;

pub(super) struct Process<'a, T> {
    /// A set of one, which is polled only when it has been woken.
    main: FuturesUnordered<LocalBoxFuture<'a, T>>,
    runtime: Runtime,
    /// Where the runtime's clock is to be at the end of its last turn.
    clock: Instant,
    /// Time that it has missed, and that its clock has yet to show.
    overdue: Duration,
}

impl<'a, T> Process<'a, T> {
    pub fn new(dice: &Dice) -> Self {
        let mut builder = Builder::new_current_thread();
        // These decide how tasks that were woken from outside mix with the others.
        builder
            .global_queue_interval(dice.pick(&[1, 3, 31]))
            .event_interval(dice.pick(&[1, 7, 61]));
        #[cfg(tokio_unstable)]
        builder.rng_seed(tokio::runtime::RngSeed::from_bytes(&dice.any().to_le_bytes()));
        let runtime = builder.enable_time().start_paused(true).build().expect("it needs no I/O");
        let clock = runtime.block_on(async { Instant::now() });
        Process { main: FuturesUnordered::new(), runtime, clock, overdue: Duration::ZERO }
    }

    pub fn begin(&mut self, main: LocalBoxFuture<'a, T>) {
        self.main.push(main);
    }

    pub fn enter(&self) -> EnterGuard<'_> {
        self.runtime.enter()
    }

    /// Lets time pass without a turn.
    pub fn miss(&mut self, step: Duration) {
        self.overdue += step;
    }

    /// Runs it for `step` of virtual time. Gives what its main future gave, if that has ended.
    pub fn run(&mut self, step: Duration) -> Option<T> {
        let overdue = std::mem::take(&mut self.overdue);
        self.clock += overdue + step;
        self.runtime.block_on(async {
            if !overdue.is_zero() {
                advance(overdue).await;
            }
            match select(self.main.next(), pin!(sleep_until(self.clock))).await {
                Either::Left((ended, _)) => ended,
                Either::Right(_) => None,
            }
        })
    }
}

/// Destructors may read the clock or spawn a task.
impl<T> Drop for Process<'_, T> {
    fn drop(&mut self) {
        let _inside = self.runtime.enter();
        self.main.clear();
    }
}
