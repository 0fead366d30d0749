use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, Waker};

use callboard_behavior::ActorId;
use tokio::task::coop;

use super::{Job, Meter, Scheduler};
use crate::primitives::per_thread;
use crate::system::Shared;
use crate::watchdog::{self, NO_ACTOR};

per_thread! {
    /// The key of the scheduler whose worker is running on this thread, or zero.
    static SCHEDULER: Cell<usize> = const { Cell::new(0) };
    /// The actor that the running one woke last.
    static NEXT: Cell<Option<Job>> = const { Cell::new(None) };
    /// Those that it woke before that, and whether there are any.
    static EARLIER: RefCell<Vec<Job>> = const { RefCell::new(Vec::new()) };
    static HAS_EARLIER: Cell<bool> = const { Cell::new(false) };
    /// See [`give_way_to`].
    static AWAITED: Cell<Option<ActorId>> = const { Cell::new(None) };
    /// The actors that have ended in this slice, with their keys in the registry.
    static DEPARTED: RefCell<Vec<(u32, Job)>> = const { RefCell::new(Vec::new()) };
}

#[inline]
pub(crate) fn is_on_worker(scheduler: &Scheduler) -> bool {
    SCHEDULER.get() == scheduler.key()
}

/// Gives a job to the worker on this thread: see [`is_on_worker`].
#[inline]
pub(crate) fn run_next(job: Job) {
    if let Some(earlier) = NEXT.replace(Some(job)) {
        set_aside(earlier);
    }
}

#[inline(never)]
fn set_aside(job: Job) {
    EARLIER.with_borrow_mut(|jobs| jobs.push(job));
    HAS_EARLIER.set(true);
}

/// Offers what is left of the running actor's share to the `receiver` that has paused it.
///
/// Otherwise every other sender in the queue would get a turn first, overdraw the mailbox and pause.
pub(crate) fn give_way_to(receiver: ActorId) {
    AWAITED.set(Some(receiver));
}

/// Has the worker on this thread take an actor off the registry, and free it, at the end of its slice.
///
/// Workers that free actors one at a time spend longer on the registry's and the allocator's locks
/// than on the actors.
pub(crate) fn leave_soon(key: u32, remains: Job) {
    DEPARTED.with_borrow_mut(|departed| departed.push((key, remains)));
}

/// The life of one worker, until the scheduler closes.
pub(crate) async fn work(system: &Shared, index: usize) {
    let scheduler = &system.scheduler;
    let mut worker = Worker { scheduler, system, index, asleep: false, lobby_first: false };
    let mut meter = Meter::single_turn();
    while poll_fn(|cx| worker.poll_slice(&mut meter, cx)).await {
        tokio::task::yield_now().await;
    }
}

struct Worker<'a> {
    scheduler: &'a Scheduler,
    system: &'a Shared,
    index: usize,
    asleep: bool,
    lobby_first: bool,
}

impl Worker<'_> {
    /// Runs actors for one slice, or sleeps when there are none. Gives `false` once closed.
    fn poll_slice(&mut self, meter: &mut Meter, cx: &mut Context<'_>) -> Poll<bool> {
        self.get_up();
        let outer = SCHEDULER.replace(self.scheduler.key());
        let watched = watchdog::watch(self.system.number, NO_ACTOR);
        meter.begin_slice(self.system.busy_slice);
        let is_timed = self.system.telemetry.times_turns();
        if is_timed {
            meter.begin_laps();
        }
        while !meter.slice_over()
            && let Some(job) = self.find_job()
        {
            self.run_share(job, meter);
        }
        drop(watched);
        SCHEDULER.set(outer);
        if is_timed {
            meter
                .take_laps()
                .for_each(|(actor, took)| self.system.telemetry.note_turn(actor, took));
        }
        self.free_departed();

        if meter.slice_over() {
            if self.queued() > 1 {
                self.recruit();
            }
            return Poll::Ready(true);
        }
        let mut lobby = self.scheduler.lobby.lock();
        self.scheduler.has_spare_worker.store(true, Ordering::Relaxed);
        // A worker that queued a job since the last look has found no sleeper to recruit.
        let missed = || self.scheduler.queues.iter().any(|queue| !queue.lock().is_empty());
        if lobby.closed || !lobby.jobs.is_empty() || missed() {
            return Poll::Ready(!lobby.closed);
        }
        lobby.sleepers.push((self.index, cx.waker().clone()));
        drop(lobby);
        self.asleep = true;
        if self.scheduler.queues.len() > 1 {
            spend_budget();
        }
        Poll::Pending
    }

    fn free_departed(&self) {
        let mut departed = DEPARTED.take();
        if !departed.is_empty() {
            self.system.registry.leave(departed.iter().map(|(key, _)| *key));
            departed.clear();
        }
        DEPARTED.set(departed);
    }

    fn get_up(&mut self) {
        if std::mem::take(&mut self.asleep) {
            let mut lobby = self.scheduler.lobby.lock();
            match lobby.sleepers.iter().position(|(index, _)| *index == self.index) {
                Some(unroused) => drop(lobby.sleepers.remove(unroused)),
                None => lobby.waking = false,
            }
            let has_spare = !lobby.sleepers.is_empty();
            self.scheduler.has_spare_worker.store(has_spare, Ordering::Relaxed);
        }
    }

    /// Runs `job`, then whichever actor it woke, and so on until their share is used.
    fn run_share(&mut self, mut job: Job, meter: &mut Meter) {
        loop {
            if !job.weight().is_light() && self.could_share() && self.recruit() {
                meter.restart_stretch();
            }
            let unfinished = job.run(meter);
            if HAS_EARLIER.get() {
                HAS_EARLIER.set(false);
                EARLIER.with_borrow_mut(|jobs| self.enqueue(jobs.drain(..)));
            }
            match (NEXT.take(), meter.take_share_over()) {
                (Some(next), false) if unfinished.is_none() => job = next,
                (None, false)
                    if unfinished.is_none()
                        && let Some(awaited) = self.take_awaited() =>
                {
                    job = awaited
                }
                (None, _) if unfinished.is_none() => return,
                (next, _) => return self.enqueue(unfinished.into_iter().chain(next)),
            }
        }
    }

    /// Only the end of the queue is searched, where a receiver is that has just given way.
    fn take_awaited(&self) -> Option<Job> {
        const SEARCHED: usize = 8;
        let receiver = AWAITED.take()?;
        let mut queue = self.scheduler.queues[self.index].lock();
        let at = (0..queue.len()).rev().take(SEARCHED).find(|at| queue[*at].is(receiver))?;
        queue.remove(at)
    }

    fn enqueue(&self, jobs: impl IntoIterator<Item = Job>) {
        let mut queue = self.scheduler.queues[self.index].lock();
        jobs.into_iter().for_each(|job| queue.push_back(job));
    }

    fn queued(&self) -> usize {
        self.scheduler.queues[self.index].lock().len()
    }

    /// Whether actors are waiting while another worker sleeps.
    fn could_share(&self) -> bool {
        self.scheduler.has_spare_worker.load(Ordering::Relaxed)
            && (self.scheduler.lobby_has_jobs.load(Ordering::Relaxed) || self.queued() > 0)
    }

    /// The lobby and the worker's own queue take turns, so that neither starves the other.
    fn find_job(&mut self) -> Option<Job> {
        self.lobby_first = !self.lobby_first;
        if self.lobby_first
            && let Some(job) = self.take_from_lobby()
        {
            return Some(job);
        }
        let own = self.scheduler.queues[self.index].lock().pop_front();
        own.or_else(|| self.take_from_lobby()).or_else(|| self.steal())
    }

    /// Takes a run of jobs. Neighbours in the lobby often talk to each other, so they stay together.
    fn take_from_lobby(&self) -> Option<Job> {
        const RUN: usize = 128;
        if !self.scheduler.lobby_has_jobs.load(Ordering::Relaxed) {
            return None;
        }
        let mut lobby = self.scheduler.lobby.lock();
        let (first, rest) = (lobby.jobs.pop_front(), lobby.jobs.len().min(RUN));
        if rest > 0 {
            self.enqueue(lobby.jobs.drain(..rest));
        }
        self.scheduler.lobby_has_jobs.store(!lobby.jobs.is_empty(), Ordering::Relaxed);
        first
    }

    fn steal(&self) -> Option<Job> {
        let (before, after) = self.scheduler.queues.split_at(self.index);
        after[1..].iter().chain(before).find_map(|queue| {
            let mut queue = queue.lock();
            let kept = (!queue.is_empty()).then(|| queue.len() / 2)?;
            let mut stolen: VecDeque<Job> = queue.drain(kept..).collect();
            drop(queue);
            let first = stolen.pop_front()?;
            self.enqueue(stolen);
            Some(first)
        })
    }

    /// Wakes a sleeping worker to steal from this one. Returns whether there was one.
    fn recruit(&self) -> bool {
        let mut lobby = self.scheduler.lobby.lock();
        let sleeper = lobby.rouse();
        // The worker that is waking sets it again.
        self.scheduler.has_spare_worker.store(false, Ordering::Relaxed);
        drop(lobby);
        let Some(sleeper) = sleeper else { return false };
        sleeper.wake();
        // Tokio keeps the task woken last for this thread, where it would wait for this worker.
        // A newer task pushes it out to where another thread can take it.
        tokio::spawn(async {});
        true
    }
}

/// Sends a task that the slice woke to this thread's queue, where Tokio would have run it next.
///
/// In a chain of tasks that each wake the next, Tokio wakes a second thread at every fourth poll,
/// which costs more than their work. It does not if the budget that they share has run out first.
fn spend_budget() {
    const BUDGET: usize = 128;
    let mut nobody = Context::from_waker(Waker::noop());
    for _ in 0..BUDGET {
        let Poll::Ready(unit) = coop::poll_proceed(&mut nobody) else { return };
        unit.made_progress();
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let left = std::mem::take(&mut *self.scheduler.queues[self.index].lock());
        left.into_iter().for_each(|job| self.scheduler.inject(job));
    }
}
