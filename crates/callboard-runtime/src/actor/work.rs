//! An actor's outstanding tasks and asks, and what they do to its mail.

use std::collections::{BTreeMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use callboard_behavior::host::{Outcome, Pace, Responder};
use callboard_behavior::{Behavior, Fault, Parcel, Reason, Task};
use futures_util::FutureExt;
use tokio::task::AbortHandle;

use super::failure_of;
use crate::cell::{AnyCell, Cell};
use crate::lock::Lock;
use crate::signal::{Signal, TimerKey, WorkId};
use crate::waits::{HELD, Recorded};

/// Starts a task, and returns what cancels it if anything can.
type Launch = Box<dyn FnOnce() -> Option<AbortHandle> + Send>;

#[derive(Default)]
pub(super) struct Outstanding {
    all: BTreeMap<WorkId, Work>,
    serial: WorkId,
    holds: u32,
    concurrent: u32,
    /// The limit of the latest concurrent effect.
    limit: u32,
    holding_tasks: Lane,
    concurrent_tasks: Lane,
    /// How many pieces of work the actor's exit does not wait for.
    detached: usize,
}

#[derive(Default)]
struct Lane {
    running: u32,
    queued: VecDeque<(WorkId, Launch)>,
}

struct Work {
    pace: Pace,
    kind: Kind,
}

enum Kind {
    Task(Option<AbortHandle>),
    Answer(Arc<dyn Expire>, Option<TimerKey>),
}

impl Outstanding {
    #[inline]
    pub(super) fn holds_mail(&self) -> bool {
        self.holds > 0 || (self.concurrent > 0 && self.concurrent >= self.limit)
    }

    pub(super) fn has_holds(&self) -> bool {
        self.holds > 0
    }

    pub(super) fn delays_exit(&self) -> bool {
        self.all.len() > self.detached
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(super) fn next_id(&mut self) -> WorkId {
        self.serial += 1;
        self.serial
    }

    pub(super) fn add_answer(
        &mut self,
        id: WorkId,
        pace: Pace,
        answer: Arc<dyn Expire>,
        timeout: Option<TimerKey>,
    ) {
        self.add(id, pace, Kind::Answer(answer, timeout));
    }

    pub(super) fn add_task(&mut self, id: WorkId, pace: Pace, launch: Launch) {
        self.add(id, pace, Kind::Task(None));
        match self.lane(pace) {
            Some(lane) => lane.queued.push_back((id, launch)),
            None => drop(launch()),
        }
        self.launch_queued(pace);
    }

    fn add(&mut self, id: WorkId, pace: Pace, kind: Kind) {
        match pace {
            Pace::Hold => self.holds += 1,
            Pace::Concurrent(limit) => {
                self.concurrent += 1;
                self.limit = limit.get();
            }
            Pace::Background => self.detached += 1,
        }
        self.all.insert(id, Work { pace, kind });
    }

    /// Strikes off finished work, and starts what queued behind it. Returns its timeout, to cancel.
    pub(super) fn remove(&mut self, id: WorkId) -> Option<TimerKey> {
        let Work { pace, kind } = self.all.remove(&id)?;
        match pace {
            Pace::Hold => self.holds -= 1,
            Pace::Concurrent(_) => self.concurrent -= 1,
            Pace::Background => self.detached -= 1,
        }
        if let Kind::Answer(_, timeout) = kind {
            return timeout;
        }
        if let Some(lane) = self.lane(pace) {
            // A task that was cancelled in the queue never counted as running.
            lane.running = lane.running.saturating_sub(1);
        }
        self.launch_queued(pace);
        None
    }

    fn lane(&mut self, pace: Pace) -> Option<&mut Lane> {
        match pace {
            Pace::Hold => Some(&mut self.holding_tasks),
            Pace::Concurrent(_) => Some(&mut self.concurrent_tasks),
            Pace::Background => None,
        }
    }

    fn launch_queued(&mut self, pace: Pace) {
        let width = if pace == Pace::Hold { 1 } else { self.limit };
        while let Some(lane) = self.lane(pace).filter(|lane| lane.running < width)
            && let Some((id, launch)) = lane.queued.pop_front()
        {
            lane.running += 1;
            self.all.insert(id, Work { pace, kind: Kind::Task(launch()) });
        }
    }

    /// Ends one ask with `fault`, unless its answer is already on the way.
    pub(super) fn expire(&self, id: WorkId, fault: Fault) {
        if let Some(Work { kind: Kind::Answer(answer, _), .. }) = self.all.get(&id) {
            answer.expire(fault);
        }
    }

    pub(super) fn expire_all(&self, fault: Fault) {
        self.all.keys().for_each(|id| self.expire(*id, fault));
    }

    /// Cancels every task that can be. Each still settles, with what it carried.
    pub(super) fn cancel_tasks(&mut self) {
        self.holding_tasks.queued.clear();
        self.concurrent_tasks.queued.clear();
        for work in self.all.values() {
            if let Kind::Task(Some(task)) = &work.kind {
                task.abort();
            }
        }
    }
}

pub(super) trait Expire: Send + Sync {
    fn expire(&self, fault: Fault);
}

/// An answer that an actor waits for. The reply, a drop and the timeout race, and the first counts.
pub(super) struct Answer<B: Behavior, T> {
    actor: Arc<Cell<B>>,
    id: WorkId,
    open: Lock<Option<Open<B, T>>>,
}

type Open<B, T> = (Finish<B, T>, Option<Recorded>);
type Finish<B, T> = Box<dyn FnOnce(Result<T, Fault>) -> Settled<B> + Send>;
type Settled<B> = Outcome<<B as Behavior>::Fact, <B as Behavior>::Report>;

impl<B: Behavior, T> Answer<B, T> {
    pub(super) fn new(
        actor: Arc<Cell<B>>,
        id: WorkId,
        finish: Finish<B, T>,
        wait: Option<Recorded>,
    ) -> Arc<Self> {
        Arc::new(Answer { actor, id, open: Lock::new(Some((finish, wait))) })
    }
}

impl<B: Behavior, T> Responder<T> for Answer<B, T> {
    fn respond(&self, answer: Result<T, Fault>) -> Option<T> {
        let open = self.open.lock().take();
        let Some((finish, wait)) = open else { return answer.ok() };
        drop(wait);
        self.actor.post(Signal::Settled(self.id, finish(answer)));
        None
    }
}

impl<B: Behavior, T> Expire for Answer<B, T> {
    fn expire(&self, fault: Fault) {
        self.respond(Err(fault));
    }
}

/// A task's promise to settle exactly once, which it keeps even if it is dropped.
struct Settling<B: Behavior, C: Send + 'static> {
    actor: Arc<Cell<B>>,
    id: WorkId,
    carry: Option<C>,
}

impl<B: Behavior, C: Send + 'static> Drop for Settling<B, C> {
    fn drop(&mut self) {
        if let Some(carry) = self.carry.take() {
            let outcome = match size_of::<C>() {
                0 => Outcome::Nothing,
                _ => Outcome::Leftover(Reason::Interrupted, Parcel::new(carry)),
            };
            self.actor.post(Signal::Settled(self.id, outcome));
        }
    }
}

pub(super) fn launcher<B: Behavior, T: Task, C: Send + 'static>(
    actor: &Arc<Cell<B>>,
    (id, pace): (WorkId, Pace),
    (task, uses, carry): (T, T::Uses, C),
    finish: impl FnOnce(T::Output, C) -> Settled<B> + Send + 'static,
) -> Launch {
    let tokio = actor.system.tokio.clone();
    let held = (pace == Pace::Hold).then(|| actor.retain());
    let settling = Settling { actor: Arc::clone(actor), id, carry: Some(carry) };
    let run = async move {
        let mut settling = settling;
        let work = async move {
            match held {
                Some(held) => HELD.scope(held, task.run(uses)).await,
                None => task.run(uses).await,
            }
        };
        match AssertUnwindSafe(work).catch_unwind().await {
            Ok(output) => {
                let outcome = settling.carry.take().map(|carry| finish(output, carry));
                settling.actor.post(Signal::Settled(id, outcome.unwrap_or(Outcome::Nothing)));
            }
            Err(panic) => settling.actor.post(Signal::TaskPanicked(failure_of(panic))),
        }
    };
    Box::new(move || {
        if T::BLOCKS {
            tokio.clone().spawn_blocking(move || tokio.block_on(run));
            return None;
        }
        Some(tokio.spawn(run).abort_handle())
    })
}
