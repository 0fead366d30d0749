//! One request for replacements, on its way to the runtime and back.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use futures_util::FutureExt;

use super::{Supplied, SupplyWorkers, WorkerPreparationFailure, WorkerPreparationFailureReason};
use crate::Failure;
use crate::atomic::WorkerSubmission;
use crate::atomic::family::Family;

pub(in crate::atomic) type Submission<F> =
    WorkerSubmission<<F as Family>::Worker, <F as Family>::Plan>;

pub(in crate::atomic) type Unprepared<F> = WorkerPreparationFailure<
    <F as Family>::Role,
    <F as Family>::Worker,
    <F as Family>::Plan,
    <F as Family>::Source,
>;

type Answer<F> = Supplied<
    <F as Family>::Source,
    <F as Family>::Role,
    <F as Family>::Worker,
    <F as Family>::Plan,
>;

/// An owner's source, with the roles that it is asked for and its answers so far.
///
/// The source travels with the request, so an owner cannot have two requests outstanding.
pub struct Preparation<F: Family> {
    source: F::Source,
    pub(super) roles: Vec<F::Role>,
    /// Only the last can be a rejection.
    answers: Vec<Answer<F>>,
}

impl<F: Family> Preparation<F> {
    pub(super) fn new(source: F::Source) -> Box<Self> {
        Box::new(Preparation { source, roles: Vec::new(), answers: Vec::new() })
    }

    /// The roles that need workers, in order.
    pub fn roles(&self) -> &[F::Role] {
        &self.roles
    }

    /// Asks the source for as long as it needs no waiting. Returns whether that was enough.
    pub fn run_now(&mut self) -> bool {
        while !self.is_done() {
            let role = &self.roles[self.answers.len()];
            match catch_unwind(AssertUnwindSafe(|| self.source.supply_now(role))).transpose() {
                Some(answer) => self.note(answer),
                None => return false,
            }
        }
        true
    }

    /// Asks the source for the rest.
    pub async fn run(&mut self) {
        while !self.is_done() {
            let (source, role) = (&mut self.source, self.roles[self.answers.len()].clone());
            let supplying = AssertUnwindSafe(async move { source.supply(role).await });
            let answer = supplying.catch_unwind().await;
            self.note(answer);
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.answers.len() == self.roles.len() || matches!(self.answers.last(), Some(Err(_)))
    }

    fn note(&mut self, answer: thread::Result<Answer<F>>) {
        let panicked = |panic| WorkerPreparationFailureReason::Panicked(Failure::from_panic(panic));
        self.answers.push(answer.map_err(panicked).flatten());
    }

    /// Empties it for the next request, and gives a worker for each role or the reason why not.
    pub(super) fn take(&mut self) -> Result<impl Iterator<Item = Submission<F>>, Unprepared<F>> {
        let mut roles = self.roles.drain(..);
        let refusal = self.answers.pop_if(|last| last.is_err()).and_then(Result::err);
        let submissions = self.answers.drain(..).flatten();
        let Some(reason) = refusal else { return Ok(submissions) };
        let prepared = submissions.zip(&mut roles).map(|(worker, role)| (role, worker)).collect();
        let role = roles.next().expect("each answer is for a role");
        Err(WorkerPreparationFailure { role, prepared, remaining: roles.collect(), reason })
    }

    pub(in crate::atomic) fn into_submissions(self) -> Vec<Submission<F>> {
        self.answers.into_iter().flatten().collect()
    }
}
