//! A branch's attempts: their tickets, claims, retries and answers.

use serde_json::Value;

use super::{Attempt, Operation, Phase, Wait};
use crate::evaluator::{Action, Goal, Millis, Name, Receipt, Signal, Step, Stop};
use crate::{BranchReport, BranchState};

impl Operation {
    /// A peer `needs_clearance` from the dispatch policy unless it has only just been listed.
    pub(super) fn next_attempt(&mut self, branch: usize, needs_clearance: bool, step: &mut Step) {
        let peer = match (self.rules.anycast, self.audience.candidates.first()) {
            (None, _) => &self.branches[branch].peer,
            (Some(_), None) => return self.finish(branch, BranchState::Revoked, step),
            (Some(anycast), Some(_)) if anycast.asks_selector => {
                self.set_wait(branch, Wait::Selection);
                return step.push(Action::Select(self.choices()));
            }
            (Some(_), Some(next)) => next,
        };
        self.issue(branch, peer.clone(), needs_clearance, step);
    }

    /// Those who have not been tried, or everyone once all have been.
    fn choices(&self) -> Vec<Name> {
        let mut untried = self.audience.candidates.clone();
        untried.retain(|peer| self.attempts.iter().all(|it| it.peer != *peer));
        if untried.is_empty() { self.audience.candidates.clone() } else { untried }
    }

    pub(super) fn selected(&mut self, choice: Result<Name, String>, step: &mut Step) {
        if self.phase != Phase::Open || self.branches[0].wait != Wait::Selection {
            return;
        }
        match choice {
            Ok(peer) if self.audience.candidates.contains(&peer) => {
                self.issue(0, peer, !self.attempts.is_empty(), step);
            }
            // The peer left while it was being chosen.
            Ok(_) => self.next_attempt(0, true, step),
            Err(why) => {
                self.branches[0].spent += 1;
                self.retry(0, BranchState::Unreachable, why, step);
            }
        }
    }

    fn issue(&mut self, index: usize, peer: Name, needs_clearance: bool, step: &mut Step) {
        let candidates = &mut self.audience.candidates;
        if let Some(place) = candidates.iter().position(|it| *it == peer) {
            candidates[place..].rotate_left(1);
        }
        let (branch, attempt) = (&mut self.branches[index], self.attempts.len());
        let number = branch.attempt.map_or(0, |it| self.attempts[it].number) + 1;
        (branch.peer, branch.attempt) = (peer.clone(), Some(attempt));
        branch.spent += 1;
        branch.unfinished += 1;
        let ticket = self.secret.ticket(attempt, self.rules.ticket_digits);
        self.attempts.push(Attempt {
            branch: index,
            peer,
            number,
            ticket,
            has_receipt: false,
            is_finished: false,
        });
        let unhurried = Wait::Answer { ends: None, silence: None };
        self.set_wait(index, if self.rules.is_stored { unhurried } else { self.clocks(step.now) });
        step.push(Action::Changed(index));
        step.push(Action::Send { attempt, needs_clearance });
    }

    fn clocks(&self, now: Millis) -> Wait {
        let claim = self.rules.anycast.map(|it| it.claim).filter(|_| self.rules.goal != Goal::Sent);
        let after = |span: Option<Millis>| span.map(|span| now.saturating_add(span));
        let silence = after(claim.into_iter().chain(self.rules.expire).min());
        Wait::Answer { ends: after(self.rules.retry.timeout), silence }
    }

    /// Whether this is its branch's latest attempt, and has not been given up.
    pub(super) fn is_awaited(&self, attempt: usize) -> bool {
        let branch = &self.branches[self.attempts[attempt].branch];
        branch.attempt == Some(attempt) && matches!(branch.wait, Wait::Answer { .. })
    }

    pub(super) fn resume_branch(&mut self, branch: usize, step: &mut Step) {
        match (self.branches[branch].wait, self.branches[branch].attempt) {
            (Wait::Selection, _) => step.push(Action::Select(self.choices())),
            (Wait::Answer { .. }, Some(attempt)) if !self.attempts[attempt].has_receipt => {
                step.push(Action::Send { attempt, needs_clearance: true });
            }
            _ => {}
        }
    }

    pub(super) fn dispatched(&mut self, attempt: usize, receipt: Receipt, step: &mut Step) {
        let is_news = self.attempts.get(attempt).is_some_and(|it| !it.has_receipt);
        if !is_news || self.phase != Phase::Open || !self.is_awaited(attempt) {
            return;
        }
        let branch = self.attempts[attempt].branch;
        match receipt {
            Receipt::Confirmed if self.rules.goal == Goal::Sent => {
                self.finish(branch, BranchState::Sent, step);
            }
            Receipt::Confirmed => self.confirm(attempt, step.now),
            Receipt::Failed(why) => self.retry(branch, BranchState::Unreachable, why, step),
            // It is sent nothing more, but may still answer what it has.
            Receipt::Denied if self.keeps_earlier_attempt(attempt) => {
                self.branches[branch].spent = self.rules.retry.attempts;
                self.confirm(attempt, step.now);
            }
            Receipt::Denied => self.dismiss(branch, step),
        }
    }

    fn keeps_earlier_attempt(&self, attempt: usize) -> bool {
        let Self { rules, attempts, .. } = self;
        let can_answer = rules.anycast.is_none() && rules.goal != Goal::Sent;
        rules.keeps_revoked && can_answer && attempts[attempt].number > 1
    }

    fn confirm(&mut self, attempt: usize, now: Millis) {
        if !std::mem::replace(&mut self.attempts[attempt].has_receipt, true) && self.rules.is_stored
        {
            self.set_wait(self.attempts[attempt].branch, self.clocks(now));
        }
    }

    pub(super) fn branch_is_due(&mut self, branch: usize, step: &mut Step) {
        let Wait::Answer { ends, .. } = self.branches[branch].wait else {
            return self.next_attempt(branch, true, step);
        };
        let why = match (ends == self.branches[branch].wait.due(), self.rules.anycast) {
            (true, _) => "the attempt timed out",
            (false, Some(_)) => "the claim ran out",
            (false, None) => "the request expired",
        };
        if self.rules.anycast.is_some() {
            self.tell_to_stop(branch, step);
        }
        self.retry(branch, BranchState::Expired, why.to_owned(), step);
    }

    /// Gives up the latest attempt. If that was the last, the branch ends in the state `otherwise`.
    fn retry(&mut self, branch: usize, otherwise: BranchState, why: String, step: &mut Step) {
        self.branches[branch].error = Some(why);
        let spent = self.branches[branch].spent;
        if spent >= self.rules.retry.attempts || self.phase != Phase::Open {
            return self.finish(branch, otherwise, step);
        }
        match self.rules.retry.pause_after(spent) {
            0 if step.now < self.deadline => self.next_attempt(branch, true, step),
            pause => self.set_wait(branch, Wait::Pause(step.now.saturating_add(pause))),
        }
    }

    pub(super) fn heard(&mut self, attempt: usize, signal: Signal, step: &mut Step) {
        let (branch, is_awaited) = (self.attempts[attempt].branch, self.is_awaited(attempt));
        let is_stale = self.rules.anycast.is_some() && !is_awaited;
        if is_stale || self.branches[branch].is_answered {
            return;
        }
        let is_stopping = matches!(self.phase, Phase::Stopping(_));
        if self.branches[branch].state != BranchState::Open
            || !(is_stopping || self.phase == Phase::Open)
        {
            return self.heard_late(attempt, signal, step);
        }
        let is_refused = signal == Signal::NoResponders && !is_stopping;
        if (is_refused || matches!(signal, Signal::Error { .. }))
            && !std::mem::replace(&mut self.attempts[attempt].is_finished, true)
        {
            self.branches[branch].unfinished -= 1;
        }
        match signal {
            Signal::Result(result) => self.take_result(attempt, result, step),
            Signal::Error { message, is_transient: false } => {
                self.branches[branch].error = Some(message);
                self.answered_by(attempt, BranchState::Failed, step);
            }
            Signal::Error { message, .. } if is_awaited => {
                self.retry(branch, BranchState::Failed, message, step);
            }
            Signal::Stopped | Signal::Denied if is_stopping => {
                self.finish(branch, BranchState::Cancelled, step);
            }
            Signal::Denied => self.dismiss(branch, step),
            // While stopping, this is about the cancellation, and the peer may still be at work.
            Signal::NoResponders if is_awaited && !is_stopping => {
                self.retry(branch, BranchState::Unreachable, "no responders".to_owned(), step);
            }
            // The time that the policy takes is not the peer's.
            Signal::Arrived if is_awaited => {
                self.attempts[attempt].has_receipt = true;
                self.set_wait(branch, Wait::Answer { ends: None, silence: None });
            }
            Signal::Working if is_awaited => self.renew(attempt, step.now),
            _ => {}
        }
    }

    fn renew(&mut self, attempt: usize, now: Millis) {
        self.confirm(attempt, now);
        let branch = self.attempts[attempt].branch;
        if let Wait::Answer { ends, .. } = self.branches[branch].wait {
            let silence = self.rules.anycast.map(|it| now.saturating_add(it.claim));
            self.set_wait(branch, Wait::Answer { ends, silence });
        }
    }

    fn state_for(&self, result: &Value) -> BranchState {
        if self.rules.is_success(result) { BranchState::Succeeded } else { BranchState::Failed }
    }

    fn take_result(&mut self, attempt: usize, result: Value, step: &mut Step) {
        let (index, state) = (self.attempts[attempt].branch, self.state_for(&result));
        if state == BranchState::Succeeded {
            self.first_success.get_or_insert(index);
        }
        (self.branches[index].result, self.branches[index].error) = (Some(result), None);
        self.answered_by(attempt, state, step);
    }

    fn answered_by(&mut self, attempt: usize, state: BranchState, step: &mut Step) {
        let index = self.attempts[attempt].branch;
        (self.branches[index].attempt, self.branches[index].is_answered) = (Some(attempt), true);
        self.finish(index, state, step);
    }

    fn heard_late(&mut self, attempt: usize, signal: Signal, step: &mut Step) {
        let Attempt { branch, number, .. } = self.attempts[attempt];
        let is_wanted =
            self.rules.records_late && self.branches[branch].state != BranchState::Revoked;
        let (Signal::Result(result), true) = (signal, is_wanted) else { return };
        self.branches[branch].is_answered = true;
        let (state, result) = (self.state_for(&result), Some(result));
        step.push(Action::Late(self.late.len()));
        let report = self.report(branch);
        self.late.push(BranchReport { attempt: number, state, result, error: None, ..report });
    }

    pub(super) fn finish(&mut self, index: usize, state: BranchState, step: &mut Step) {
        self.set_wait(index, Wait::Nothing);
        let branch = &mut self.branches[index];
        (branch.state, branch.payload) = (state, None);
        let is_success = matches!(state, BranchState::Succeeded | BranchState::Sent);
        self.tally.end_branch(branch.voter, is_success);
        self.unsent += usize::from(state == BranchState::Unreachable);
        step.push(Action::Changed(index));
    }

    /// Tells whoever may be at work on a branch, if peers are ever told. Returns whether there is one.
    pub(super) fn tell_to_stop(&self, branch: usize, step: &mut Step) -> bool {
        let is_held = |it: &usize| match self.rules.anycast {
            Some(_) => self.is_awaited(*it),
            None => self.branches[branch].unfinished > 0,
        };
        let held = self.branches[branch].attempt.filter(is_held);
        let told = held.filter(|_| self.rules.stop != Stop::Untold);
        told.inspect(|attempt| step.push(Action::Stop(*attempt))).is_some()
    }
}
