//! A few Tokio tasks that run actors from their own queues, and steal when those are empty.
//!
//! The actor that a turn wakes runs next, on the same worker, while its mail is still in cache.
//! Another worker is woken only when it can pay for the crossing: for work from outside, before a
//! slow actor runs ahead of others, or when a backlog has lasted a whole slice.

mod meter;
mod worker;

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::Ordering;
use std::task::Waker;

use callboard_behavior::ActorId;
use crossbeam_utils::CachePadded;

pub(crate) use meter::{BUSY_SLICE, Meter, SLICE, Weight};
pub(crate) use worker::{give_way_to, is_on_worker, leave_soon, run_next, work};

use crate::lock::Lock;
use crate::primitives::AtomicBool;

/// An actor with something to do.
pub(crate) trait Runnable: Send {
    /// Runs until it is idle or `meter` stops it. It comes back if it still has work.
    fn run(self: Box<Self>, meter: &mut Meter) -> Option<Job>;

    fn weight(&self) -> Weight;

    fn is(&self, actor: ActorId) -> bool;
}

pub(crate) type Job = Box<dyn Runnable>;

pub(crate) struct Scheduler {
    queues: Box<[CachePadded<Lock<VecDeque<Job>>>]>,
    lobby: CachePadded<Lock<Lobby>>,
    /// Whether the lobby may hold a job, so that busy workers need not lock it to see.
    lobby_has_jobs: CachePadded<AtomicBool>,
    /// Whether [`Lobby::rouse`] may find someone, for the same reason.
    has_spare_worker: CachePadded<AtomicBool>,
}

/// Where work from outside the workers meets workers with nothing to do.
#[derive(Default)]
struct Lobby {
    jobs: VecDeque<Job>,
    sleepers: Vec<(usize, Waker)>,
    /// A worker has been woken and has yet to look for work, so no second one is needed yet.
    waking: bool,
    closed: bool,
    /// After closing, some thread is running the jobs in place of the workers.
    draining: bool,
}

impl Lobby {
    fn rouse(&mut self) -> Option<Waker> {
        if self.waking {
            return None;
        }
        let (_, waker) = self.sleepers.pop()?;
        self.waking = true;
        Some(waker)
    }
}

impl Scheduler {
    pub(crate) fn new(workers: usize) -> Self {
        Scheduler {
            queues: (0..workers).map(|_| CachePadded::default()).collect(),
            lobby: CachePadded::default(),
            lobby_has_jobs: CachePadded::default(),
            has_spare_worker: CachePadded::default(),
        }
    }

    pub(crate) fn workers(&self) -> usize {
        self.queues.len()
    }

    /// Tells this scheduler from any other that is alive.
    #[inline]
    pub(crate) fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Takes a job from a thread that is not one of the workers.
    pub(crate) fn inject(&self, job: Job) {
        let mut lobby = self.lobby.lock();
        lobby.jobs.push_back(job);
        if lobby.jobs.len() == 1 {
            self.lobby_has_jobs.store(true, Ordering::Relaxed);
        }
        let (sleeper, closed) = (lobby.rouse(), lobby.closed);
        drop(lobby);
        if let Some(sleeper) = sleeper {
            sleeper.wake();
        }
        if closed {
            self.drain();
        }
    }

    /// Ends the workers. From here on, whoever schedules an actor runs it.
    pub(crate) fn close(&self) {
        let mut lobby = self.lobby.lock();
        lobby.closed = true;
        let sleepers = mem::take(&mut lobby.sleepers);
        drop(lobby);
        sleepers.into_iter().for_each(|(_, sleeper)| sleeper.wake());
        self.drain();
    }

    #[cold]
    fn drain(&self) {
        let mut lobby = self.lobby.lock();
        if mem::replace(&mut lobby.draining, true) {
            return;
        }
        while let Some(job) = lobby.jobs.pop_front() {
            drop(lobby);
            let unfinished = job.run(&mut Meter::single_turn());
            lobby = self.lobby.lock();
            lobby.jobs.extend(unfinished);
        }
        lobby.draining = false;
    }
}
