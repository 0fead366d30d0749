//! What is kept of any operation, be it an interaction or a run.

use std::sync::Arc;

use super::operation::Terms;
use super::run::{Run, Time};
use super::{Admission, Input, KeyClaim, Millis, Operation, Pace, Step, Task, Timer};
use crate::{Origin, Outcome, Progress, Status};

#[derive(Debug, PartialEq)]
pub(crate) struct Record {
    pub origin: Arc<Origin>,
    pub is_durable: bool,
    pub admitted: Millis,
    pub outcome: Option<Arc<Outcome>>,
    machine: Machine,
    retain: Millis,
    /// The time of its latest input. Its clock never runs backwards, even if a new process's does.
    now: Millis,
    pub(super) claim: Option<KeyClaim>,
    pub(super) lane: Option<u128>,
    pub(super) forget_at: Option<Millis>,
    /// What the evaluator's tables have of it.
    pub(super) filed_due: Option<Timer>,
    pub(super) filed_tickets: usize,
}

#[derive(Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
enum Machine {
    Operation(Operation),
    Run(Run),
}

impl Record {
    pub(super) fn admit(admission: Admission, step: &mut Step) -> Record {
        let Admission { origin, secret, timeout, retain, is_durable, claim, task } = admission;
        let deadline = step.now.saturating_add(timeout);
        let (machine, lane) = match task {
            Task::Interaction { rules, work, roster, turn } => {
                let terms = Terms { rules, secret, deadline, caller: origin.caller.clone(), turn };
                (Machine::Operation(Operation::admit(terms, work, roster, step)), None)
            }
            Task::Pipeline { flow, input, lane, is_patient } => {
                let time =
                    if is_patient { Time::Unstarted(timeout) } else { Time::Until(deadline) };
                (Machine::Run(Run::new(flow, input, secret, time)), lane)
            }
        };
        Record {
            origin,
            is_durable,
            admitted: step.now,
            outcome: None,
            machine,
            retain,
            now: step.now,
            claim,
            lane,
            forget_at: None,
            filed_due: None,
            filed_tickets: 0,
        }
    }

    pub(super) fn apply(&mut self, input: Input, step: &mut Step) {
        self.now = self.now.max(step.now);
        step.now = self.now;
        if input == Input::Keep
            && self.outcome.as_ref().is_some_and(|it| it.status != Status::Rejected)
        {
            self.forget_at = Some(self.now.saturating_add(self.retain));
        }
        match &mut self.machine {
            Machine::Operation(operation) => operation.apply(input, step),
            Machine::Run(run) => run.apply(input, step),
        }
    }

    pub(super) fn take_turn(&mut self, step: &mut Step) {
        if let Machine::Run(run) = &mut self.machine {
            run.advance(step);
        }
    }

    /// Returns whether it is kept, which it is only if someone may come back to it.
    pub(super) fn close(&mut self, outcome: Arc<Outcome>, now: Millis) -> bool {
        let has_use = self.claim.is_some()
            || self.is_durable
            || self.operation().is_some_and(Operation::cares_for_late);
        let is_kept = has_use && outcome.status != Status::Rejected;
        self.forget_at = Some(if is_kept { now.saturating_add(self.retain) } else { now });
        self.outcome = Some(outcome);
        is_kept
    }

    pub fn due(&self) -> Option<Timer> {
        let due = self.forget_at.or_else(|| match &self.machine {
            Machine::Operation(operation) => operation.due(),
            Machine::Run(run) => run.due(),
        });
        let is_stored = self.is_durable && self.outcome.is_none();
        Some((if is_stored { Pace::Stored } else { Pace::Free }, due?))
    }

    /// Only a stored message gives a run a key.
    pub(super) fn is_stored_run(&self) -> bool {
        self.run().is_some() && self.claim.is_some()
    }

    pub fn operation(&self) -> Option<&Operation> {
        if let Machine::Operation(operation) = &self.machine { Some(operation) } else { None }
    }

    pub fn run(&self) -> Option<&Run> {
        if let Machine::Run(run) = &self.machine { Some(run) } else { None }
    }

    /// The present state of one branch or stage.
    pub fn progress_of(&self, index: usize) -> Progress {
        match &self.machine {
            Machine::Operation(operation) => Progress::Branch(operation.report(index)),
            Machine::Run(run) => Progress::Stage(run.stages()[index].clone()),
        }
    }

    /// All that a new watcher has missed.
    pub fn progress(&self) -> Vec<Progress> {
        let closed = self.outcome.as_deref().cloned().map(Progress::Closed);
        match &self.machine {
            Machine::Operation(it) => {
                let late = it.late().iter().cloned().map(Progress::Late);
                it.reports().map(Progress::Branch).chain(closed).chain(late).collect()
            }
            Machine::Run(run) => {
                run.stages().iter().cloned().map(Progress::Stage).chain(closed).collect()
            }
        }
    }
}
