//! An actor's outstanding tasks and asks, and what they do to its mail.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use callboard_behavior::Fault;
use callboard_behavior::host::Pace;
use tokio::task::AbortHandle;

use super::ending::survive;
use super::settling::{Expire, Launch};
use crate::mailbox::free_if_empty;
use crate::signal::{TimerKey, WorkId};

#[derive(Default)]
pub(super) struct Outstanding {
    all: BTreeMap<WorkId, Work>,
    serial: WorkId,
    holds: u32,
    concurrent: u32,
    /// The limit of the latest concurrent effect.
    limit: u32,
    was_at_limit: bool,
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
        self.holds > 0 || self.is_at_limit()
    }

    #[inline]
    fn is_at_limit(&self) -> bool {
        self.concurrent > 0 && self.concurrent >= self.limit
    }

    /// Whether concurrent work is at its limit, if that has changed since this was last asked.
    pub(super) fn crossed_limit(&mut self) -> Option<bool> {
        let at_limit = self.is_at_limit();
        (std::mem::replace(&mut self.was_at_limit, at_limit) != at_limit).then_some(at_limit)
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
            lane.running -= 1;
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
        if let Some(lane) = self.lane(pace).filter(|lane| lane.running == 0) {
            free_if_empty(&mut lane.queued);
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
        for lane in [&mut self.holding_tasks, &mut self.concurrent_tasks] {
            for (_, launch) in std::mem::take(&mut lane.queued) {
                // It settles as if it had run.
                lane.running += 1;
                survive(|| drop(launch));
            }
        }
        for work in self.all.values() {
            if let Kind::Task(Some(task)) = &work.kind {
                task.abort();
            }
        }
    }
}
