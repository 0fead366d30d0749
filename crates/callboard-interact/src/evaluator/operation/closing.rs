//! How an operation ends: by its rule, at its deadline, or cancelled.

use serde_json::Value;

use super::{Operation, Phase};
use crate::evaluator::aggregate::aggregate;
use crate::evaluator::{Action, Goal, Reduction, Step, Stop};
use crate::outcome::Ending;
use crate::{BranchState, Outcome, Status, Why};

impl Operation {
    pub(super) fn judge(&mut self, step: &mut Step) {
        let ending = match self.phase {
            Phase::Open => self.verdict(),
            Phase::Stopping(_) if self.tally.open == 0 => Some(Ending::plain(Status::Cancelled)),
            _ => None,
        };
        if let Some(ending) = ending {
            self.end(ending, step);
        }
    }

    fn verdict(&self) -> Option<Ending> {
        let Self { rules, tally, audience, .. } = self;
        if rules.aborts_unsent && self.unsent > 0 {
            return Some(Ending::because(Status::Failed, Why::PartialDispatch));
        }
        Some(match tally.meets(rules.goal, audience.is_growing())? {
            true => Ending::plain(Status::Completed),
            false if rules.goal == Goal::Sent => {
                let status = if tally.succeeded > 0 { Status::Partial } else { Status::Failed };
                Ending::because(status, Why::PartialDispatch)
            }
            // Whoever proceeds with too few wants to hear from those few.
            false if audience.is_undersized && tally.open > 0 => return None,
            false if audience.is_undersized => self.falling_short(Why::Undersized),
            false if tally.branches == 0 => Ending::because(Status::Failed, Why::EmptyAudience),
            false => Ending::because(Status::Failed, Why::Impossible),
        })
    }

    fn falling_short(&self, why: Why) -> Ending {
        let status = if self.rules.settles_for_partial { Status::Partial } else { Status::Failed };
        Ending::because(status, why)
    }

    pub(super) fn time_out(&mut self, step: &mut Step) {
        // A live audience closes now at the latest, and the rule may have waited only for that.
        self.audience.close();
        let is_met = self.tally.meets(self.rules.goal, false) == Some(true);
        let ending = match self.verdict() {
            Some(ending)
                if self.phase == Phase::Open && (is_met || self.rules.goal == Goal::Sent) =>
            {
                ending
            }
            _ => self.falling_short(Why::Deadline),
        };
        self.end(ending, step);
    }

    pub(super) fn cancel(&mut self, step: &mut Step) {
        match (&self.phase, self.rules.stop) {
            (Phase::Open, Stop::Acknowledged(timeout)) => {
                self.phase = Phase::Stopping(step.now.saturating_add(timeout).min(self.deadline));
                self.each_open(|it, branch| {
                    if !it.tell_to_stop(branch, step) {
                        it.finish(branch, BranchState::Cancelled, step);
                    }
                });
            }
            (Phase::Listing(_) | Phase::Open, _) => {
                self.cancel_open_branches(step);
                self.end(Ending::plain(Status::Cancelled), step);
            }
            _ => {}
        }
    }

    fn cancel_open_branches(&mut self, step: &mut Step) {
        self.each_open(|it, branch| {
            it.tell_to_stop(branch, step);
            it.finish(branch, BranchState::Cancelled, step);
        });
    }

    pub(super) fn end(&mut self, ending: Ending, step: &mut Step) {
        if self.rules.cancels_remaining && self.phase == Phase::Open {
            self.cancel_open_branches(step);
        }
        self.audience.close();
        self.branches.iter_mut().for_each(|branch| branch.payload = None);
        let has_value = matches!(ending.status, Status::Completed | Status::Partial);
        if !has_value || self.rules.goal == Goal::Sent {
            self.close(ending, None, step);
        } else if self.rules.reduction == Reduction::Port {
            self.phase = Phase::Reducing(ending);
            step.push(Action::Reduce);
        } else {
            let first = self.first_success.and_then(|it| self.branches[it].result.as_ref());
            match aggregate(&self.rules.reduction, self.successes(), first) {
                Ok(value) => self.close(ending, Some(value), step),
                Err(why) => self.close(Ending::failed(Why::Aggregate, why), None, step),
            }
        }
    }

    /// Each successful branch's name and result, in the order of the branches.
    pub fn successes(&self) -> impl Iterator<Item = (&str, &Value)> {
        let succeeded = self.branches.iter().filter(|it| it.state == BranchState::Succeeded);
        succeeded.filter_map(|it| Some((&*it.name, it.result.as_ref()?)))
    }

    pub(super) fn reduced(&mut self, value: Result<Value, String>, step: &mut Step) {
        let Phase::Reducing(ending) = &self.phase else { return };
        match value {
            Ok(value) => self.close(ending.clone(), Some(value), step),
            Err(why) => self.close(Ending::failed(Why::Port, why), None, step),
        }
    }

    fn close(&mut self, ending: Ending, value: Option<Value>, step: &mut Step) {
        self.phase = Phase::Closed;
        step.close(Outcome { value, branches: self.reports().collect(), ..ending.of(step.id) });
    }
}
