//! Every decision about every operation, as one pure state machine.
//!
//! It is fed [`Entry`]s and answers with [`Action`]s. The same entries always give the same state,
//! which is all that durability needs: a journal keeps them, and a new process feeds them again.

mod aggregate;
mod input;
mod operation;
mod record;
mod rules;
mod run;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;

pub(crate) use self::input::{
    Admission, Candidate, Entry, Input, KeyClaim, Millis, Name, Part, Receipt, Signal, Task, Work,
};
pub(crate) use self::operation::Operation;
pub(crate) use self::record::Record;
pub(crate) use self::rules::{Flow, Goal, Reduction, Rules, Stop, millis};
use crate::id::Ticket;
use crate::limits::MAX_UNKEYED;
use crate::{OperationId, Outcome, Status};

/// What the executor is to do for an operation. Numbers index its attempts, branches or stages.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    /// List the audience, and answer with [`Input::Surveyed`].
    Survey,
    /// Have one of these picked, and answer with [`Input::Selected`].
    Select(Vec<Name>),
    /// Have the results reduced, and answer with [`Input::Reduced`].
    Reduce,
    /// Send a request. A failure, and a receipt where one matters, is [`Input::Dispatched`].
    Send {
        attempt: usize,
        needs_clearance: bool,
    },
    /// Send a cancellation.
    Stop(usize),
    /// It is a patient run's turn. Answer with [`Input::Begin`].
    Begin,
    /// Do a stage's work, and answer with [`Input::StageEnded`].
    StartStage(usize),
    CancelStage(usize),
    /// A branch or a stage has changed.
    Changed(usize),
    /// This late result has been recorded.
    Late(usize),
    Closed(Arc<Outcome>),
    Forgotten,
}

pub(crate) type Actions = Vec<(OperationId, Action)>;

/// When an operation is next due, on one of two clocks.
pub(crate) type Timer = (Pace, Millis);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pace {
    Free,
    /// That of an open durable operation, which must not get ahead of its stored results.
    Stored,
}

/// One input's turn at one operation.
struct Step<'a> {
    id: OperationId,
    now: Millis,
    /// The attempt that the input's ticket stands for.
    attempt: Option<usize>,
    actions: &'a mut Actions,
    outcome: Option<Arc<Outcome>>,
}

impl Step<'_> {
    fn push(&mut self, action: Action) {
        self.actions.push((self.id, action));
    }

    fn close(&mut self, outcome: Outcome) {
        let outcome = Arc::clone(self.outcome.insert(Arc::new(outcome)));
        self.push(Action::Closed(outcome));
    }
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Evaluator {
    records: HashMap<OperationId, Box<Record>>,
    tickets: HashMap<Ticket, (OperationId, usize)>,
    timers: BTreeSet<(Timer, OperationId)>,
    keys: HashMap<u128, OperationId>,
    /// The open runs that share an `orderBy` value. Only the first is running.
    lanes: HashMap<u128, VecDeque<OperationId>>,
    /// Closed operations that are kept though they have no key, oldest first.
    unkeyed: VecDeque<OperationId>,
    /// Operations that are open, or hold a key.
    load: usize,
    /// Open runs that a stored message started.
    stored_runs: usize,
}

impl Evaluator {
    /// An input for an operation that is unknown, or is forgotten, changes nothing.
    pub fn apply(&mut self, Entry { at, id, input }: Entry, actions: &mut Actions) {
        let mut step = Step { id, now: at, attempt: None, actions, outcome: None };
        match input {
            Input::Admit(admission) => self.admit(*admission, &mut step),
            input => {
                let Some(record) = self.records.get_mut(&id) else { return };
                if input == Input::Tick && record.forget_at.is_some_and(|due| due <= at) {
                    return self.forget(id, step.actions);
                }
                if let Input::Heard { ticket, .. } = &input {
                    step.attempt = self.tickets.get(ticket).filter(|it| it.0 == id).map(|it| it.1);
                }
                record.apply(input, &mut step);
            }
        }
        let mut next = self.file(step);
        while let Some((id, now)) = next {
            let mut step = Step { id, now, attempt: None, actions, outcome: None };
            self.records.get_mut(&id).expect("a lane has only open runs").take_turn(&mut step);
            next = self.file(step);
        }
    }

    fn admit(&mut self, admission: Admission, step: &mut Step) {
        if self.records.contains_key(&step.id) {
            return;
        }
        let mut record = Box::new(Record::admit(admission, step));
        self.keys.extend(record.claim.map(|claim| (claim.key, step.id)));
        let is_first = record.lane.is_none_or(|lane| {
            let waiting = self.lanes.entry(lane).or_default();
            waiting.push_back(step.id);
            waiting.len() == 1
        });
        if is_first {
            record.take_turn(step);
        }
        self.stored_runs += usize::from(record.is_stored_run());
        self.records.insert(step.id, record);
        self.load += 1;
    }

    /// Brings the tables up to date after a step. Returns the run whose turn it now is, if any.
    fn file(&mut self, step: Step) -> Option<(OperationId, Millis)> {
        let (id, record) = (step.id, self.records.get_mut(&step.id)?);
        let issued = record.operation().map_or(&[][..], Operation::attempts);
        let new = issued.iter().enumerate().skip(record.filed_tickets);
        self.tickets.extend(new.map(|(attempt, it)| (it.ticket, (id, attempt))));
        record.filed_tickets = issued.len();

        let (mut next, mut is_unkeyed) = (None, false);
        if let Some(outcome) = step.outcome {
            self.stored_runs -= usize::from(record.is_stored_run());
            // A call that was rejected may be made again, once its cause is mended.
            if let Some(claim) = record.claim.take_if(|_| outcome.status == Status::Rejected) {
                release(&mut self.keys, claim, id);
            }
            is_unkeyed = record.close(outcome, step.now) && record.claim.is_none();
            self.load -= usize::from(record.claim.is_none());
            next = record.lane.and_then(|lane| leave_lane(&mut self.lanes, lane, id));
        }
        let due = record.due();
        if due != record.filed_due {
            if let Some(old) = std::mem::replace(&mut record.filed_due, due) {
                self.timers.remove(&(old, id));
            }
            self.timers.extend(due.map(|due| (due, id)));
        }
        if is_unkeyed {
            self.unkeyed.push_back(id);
            if self.unkeyed.len() > MAX_UNKEYED
                && let Some(oldest) = self.unkeyed.pop_front()
            {
                self.forget(oldest, step.actions);
            }
        }
        next.map(|next| (next, step.now))
    }

    fn forget(&mut self, id: OperationId, actions: &mut Actions) {
        let Some(record) = self.records.remove(&id) else { return };
        for attempt in record.operation().into_iter().flat_map(Operation::attempts) {
            self.tickets.remove(&attempt.ticket);
        }
        if let Some(due) = record.filed_due {
            self.timers.remove(&(due, id));
        }
        if let Some(claim) = record.claim {
            release(&mut self.keys, claim, id);
            self.load -= 1;
        }
        actions.push((id, Action::Forgotten));
    }

    /// The operation of this pace that is next to need a [`Input::Tick`], and when.
    pub fn next_due(&self, pace: Pace) -> Option<(Millis, OperationId)> {
        let &((first, due), id) = self.timers.range(((pace, 0), OperationId(0))..).next()?;
        (first == pace).then_some((due, id))
    }

    pub fn record(&self, id: OperationId) -> Option<&Record> {
        self.records.get(&id).map(Box::as_ref)
    }

    /// The operation that holds a key, and whether it is the same call.
    pub fn holder(&self, claim: KeyClaim) -> Option<(OperationId, bool)> {
        let id = *self.keys.get(&claim.key)?;
        Some((id, self.records[&id].claim == Some(claim)))
    }

    /// The operation in which this ticket was issued to this peer, with the peer's name from there.
    pub fn issuer(&self, ticket: Ticket, peer: &str) -> Option<(OperationId, &Record, &Name)> {
        let (id, attempt) = *self.tickets.get(&ticket)?;
        let record = self.record(id)?;
        let issued_to = &record.operation()?.attempts()[attempt].peer;
        (**issued_to == *peer).then_some((id, record, issued_to))
    }

    pub fn stored_runs(&self) -> usize {
        self.stored_runs
    }

    pub fn load(&self) -> usize {
        self.load
    }
}

fn release(keys: &mut HashMap<u128, OperationId>, claim: KeyClaim, id: OperationId) {
    if keys.get(&claim.key) == Some(&id) {
        keys.remove(&claim.key);
    }
}

/// Returns the run that is now first, if the one that leaves was.
fn leave_lane(
    lanes: &mut HashMap<u128, VecDeque<OperationId>>,
    lane: u128,
    id: OperationId,
) -> Option<OperationId> {
    let waiting = lanes.get_mut(&lane)?;
    let place = waiting.iter().position(|it| *it == id)?;
    waiting.remove(place);
    let first = waiting.front().copied();
    if first.is_none() {
        lanes.remove(&lane);
    }
    first.filter(|_| place == 0)
}
