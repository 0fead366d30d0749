//! Counts that decide a completion rule in constant time, however many branches there are.

use crate::evaluator::Goal;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Tally {
    pub branches: usize,
    pub open: usize,
    pub succeeded: usize,
    /// A peer, or a branch, as `count` says.
    ballots: Vec<Ballot>,
    pub voters: usize,
    votes: usize,
    /// Voters that have not voted, and still can.
    undecided: usize,
}

#[derive(Debug, Default, PartialEq)]
struct Ballot {
    open: usize,
    has_voted: bool,
}

impl Tally {
    pub fn add_voter(&mut self) -> usize {
        self.ballots.push(Ballot::default());
        self.voters += 1;
        self.undecided += 1;
        self.ballots.len() - 1
    }

    pub fn add_branch(&mut self, voter: usize) {
        self.ballots[voter].open += 1;
        self.branches += 1;
        self.open += 1;
    }

    pub fn end_branch(&mut self, voter: usize, is_success: bool) {
        let ballot = &mut self.ballots[voter];
        ballot.open -= 1;
        self.open -= 1;
        self.succeeded += usize::from(is_success);
        if !ballot.has_voted && (is_success || ballot.open == 0) {
            ballot.has_voted = is_success;
            self.votes += usize::from(is_success);
            self.undecided -= 1;
        }
    }

    /// Takes out a voter whose only branch has ended without success.
    pub fn strike_one(&mut self) {
        self.branches -= 1;
        self.voters -= 1;
    }

    /// Whether the goal is met, once that is certain. More may join an audience that `is_growing`.
    pub fn meets(&self, goal: Goal, is_growing: bool) -> Option<bool> {
        if let Some(quorum) = goal.quorum(self.voters) {
            let is_fixed = !is_growing || matches!(goal, Goal::Count(_));
            return if is_fixed && self.votes >= quorum {
                Some(true)
            } else {
                (!is_growing && self.votes + self.undecided < quorum).then_some(false)
            };
        }
        let has_failure = self.open + self.succeeded < self.branches;
        if goal == Goal::AllSuccessful && has_failure {
            return Some(false);
        }
        let is_met = self.branches > 0 && (goal == Goal::AllTerminal || !has_failure);
        (!is_growing && self.open == 0).then_some(is_met)
    }
}
