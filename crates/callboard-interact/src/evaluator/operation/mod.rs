//! One interaction, from its admission to its outcome. Every pattern is this machine.

mod attempts;
mod audience;
mod closing;
mod tally;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use self::audience::Audience;
use self::tally::Tally;
use super::{Action, Candidate, Input, Millis, Name, Rules, Step, Work};
use crate::id::{Secret, Ticket};
use crate::json::Json;
use crate::outcome::Ending;
use crate::{BranchReport, BranchState, Status, Why};

#[derive(Debug, PartialEq)]
pub(crate) struct Operation {
    rules: Arc<Rules>,
    secret: Secret,
    pub deadline: Millis,
    phase: Phase,
    audience: Audience,
    branches: Vec<Branch>,
    attempts: Vec<Attempt>,
    /// When each branch that waits for a time is due.
    timers: BTreeSet<(Millis, usize)>,
    tally: Tally,
    first_success: Option<usize>,
    unsent: usize,
    late: Vec<BranchReport>,
}

#[derive(Debug, PartialEq)]
enum Phase {
    /// The audience has not been listed yet.
    Listing(Work),
    Open,
    /// It is cancelled, and waits until then for its peers to say that they have stopped.
    Stopping(Millis),
    /// It has ended, and waits for its value.
    Reducing(Ending),
    Closed,
}

#[derive(Debug, PartialEq)]
struct Branch {
    name: Name,
    peer: Name,
    payload: Option<Json>,
    voter: usize,
    state: BranchState,
    wait: Wait,
    /// Its latest attempt, or the one that gave its result.
    attempt: Option<usize>,
    /// The attempts that count against the limit.
    spent: usize,
    /// The attempts that its peer may still be working on.
    unfinished: usize,
    /// Whether its peer has said its last word, in time or late.
    is_answered: bool,
    result: Option<Value>,
    error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Wait {
    Nothing,
    Selection,
    /// For the latest attempt: until it ends, or until its peer has been silent for too long.
    Answer {
        ends: Option<Millis>,
        silence: Option<Millis>,
    },
    /// Until the next attempt.
    Pause(Millis),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Attempt {
    branch: usize,
    pub peer: Name,
    /// Counts from 1 in its branch.
    pub number: u32,
    pub ticket: Ticket,
    has_receipt: bool,
    is_finished: bool,
}

impl Wait {
    fn due(self) -> Option<Millis> {
        match self {
            Wait::Nothing | Wait::Selection => None,
            Wait::Answer { ends, silence } => ends.into_iter().chain(silence).min(),
            Wait::Pause(until) => Some(until),
        }
    }
}

/// What an operation is made from.
pub(super) struct Terms {
    pub rules: Arc<Rules>,
    pub secret: Secret,
    pub deadline: Millis,
    pub caller: Option<String>,
    pub turn: usize,
}

impl Operation {
    pub(super) fn admit(
        Terms { rules, secret, deadline, caller, turn }: Terms,
        work: Work,
        roster: Option<Vec<Candidate>>,
        step: &mut Step,
    ) -> Operation {
        let mut operation = Operation {
            audience: Audience::new(&rules, caller, turn, step.now),
            rules,
            secret,
            deadline,
            phase: Phase::Listing(work),
            branches: Vec::new(),
            attempts: Vec::new(),
            timers: BTreeSet::new(),
            tally: Tally::default(),
            first_success: None,
            unsent: 0,
            late: Vec::new(),
        };
        match roster {
            Some(roster) => operation.surveyed(Ok(roster), step),
            None => step.push(Action::Survey),
        }
        operation
    }

    pub(super) fn apply(&mut self, input: Input, step: &mut Step) {
        self.catch_up(step);
        match input {
            Input::Resume => self.resume(step),
            Input::Cancel => self.cancel(step),
            Input::Revoke(peer) => self.revoke(|it| *it == peer, step),
            Input::Surveyed(roster) => self.surveyed(roster, step),
            Input::Selected(peer) => self.selected(peer, step),
            Input::Reduced(value) => self.reduced(value, step),
            Input::Dispatched { attempt, receipt } => self.dispatched(attempt, receipt, step),
            Input::Heard { ticket, peer, signal } => {
                let issued = step.attempt.filter(|it| self.attempts[*it].ticket == ticket);
                if let Some(attempt) = issued.filter(|it| self.attempts[*it].peer == peer) {
                    self.heard(attempt, signal, step);
                }
            }
            Input::Tick
            | Input::Begin
            | Input::Keep
            | Input::Admit(_)
            | Input::StageEnded { .. } => {}
        }
        self.judge(step);
    }

    /// When it next has something to do without being told anything.
    pub(super) fn due(&self) -> Option<Millis> {
        match self.phase {
            Phase::Listing(_) => Some(self.deadline),
            Phase::Open => {
                let branch = self.timers.first().map(|(due, _)| *due);
                branch.into_iter().chain(self.audience.due()).chain([self.deadline]).min()
            }
            Phase::Stopping(until) => Some(until),
            Phase::Reducing(_) | Phase::Closed => None,
        }
    }

    /// Does, in order, all that was due. So an input never gets ahead of a timer that it missed.
    fn catch_up(&mut self, step: &mut Step) {
        while let Some(due) = self.due().filter(|due| *due <= step.now) {
            match (&self.phase, self.timers.first()) {
                (Phase::Stopping(_), _) => {
                    self.end(Ending::because(Status::Cancelled, Why::Unacknowledged), step);
                }
                _ if due == self.deadline => self.time_out(step),
                (_, Some(&(at, branch))) if at == due => self.branch_is_due(branch, step),
                _ => self.audience.pass(due, step),
            }
            self.judge(step);
        }
    }

    fn resume(&mut self, step: &mut Step) {
        match self.phase {
            Phase::Listing(_) => step.push(Action::Survey),
            Phase::Open => {
                self.audience.resume(step);
                (0..self.branches.len()).for_each(|branch| self.resume_branch(branch, step));
            }
            Phase::Stopping(_) => self.each_open(|it, branch| _ = it.tell_to_stop(branch, step)),
            Phase::Reducing(_) => step.push(Action::Reduce),
            Phase::Closed => {}
        }
    }

    fn each_open(&mut self, mut visit: impl FnMut(&mut Self, usize)) {
        for branch in 0..self.branches.len() {
            if self.branches[branch].state == BranchState::Open {
                visit(self, branch);
            }
        }
    }

    fn set_wait(&mut self, branch: usize, wait: Wait) {
        if let Some(due) = std::mem::replace(&mut self.branches[branch].wait, wait).due() {
            self.timers.remove(&(due, branch));
        }
        self.timers.extend(wait.due().map(|due| (due, branch)));
    }

    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }

    pub fn branch_of(&self, attempt: usize) -> &str {
        &self.branches[self.attempts[attempt].branch].name
    }

    /// The payload of an attempt, while there is still a point in sending it.
    pub fn payload_to_send(&self, attempt: usize) -> Option<&Json> {
        let branch = &self.branches[self.attempts[attempt].branch];
        branch.payload.as_ref().filter(|_| self.phase == Phase::Open && self.is_awaited(attempt))
    }

    pub fn report(&self, branch: usize) -> BranchReport {
        let branch = &self.branches[branch];
        BranchReport {
            branch: branch.name.to_string(),
            peer: branch.peer.to_string(),
            attempt: branch.attempt.map_or(0, |it| self.attempts[it].number),
            state: branch.state,
            result: branch.result.clone(),
            error: branch.error.clone(),
        }
    }

    pub fn reports(&self) -> impl Iterator<Item = BranchReport> {
        (0..self.branches.len()).map(|branch| self.report(branch))
    }

    pub fn late(&self) -> &[BranchReport] {
        &self.late
    }

    /// Whether it has recorded a late result, or still might.
    pub(super) fn cares_for_late(&self) -> bool {
        self.rules.records_late
            && (!self.late.is_empty() || self.branches.iter().any(|it| !it.is_answered))
    }
}
