//! All that a worker sees of its pool.

use crate::atomic::Supervisable;
use crate::host::{Host, Outcome, Pace, Scope};
use crate::{Behavior, Effect, Provides, Report, Task};

/// A job in a worker's hands. Only a pool makes one, and it can be completed once.
#[derive(Debug, PartialEq)]
#[must_use = "the pool gives this worker nothing more until the assignment is completed"]
pub struct Assignment<J> {
    token: u64,
    payload: J,
}

/// For a pool and for the testkit: the assignment that only a completion with `token` completes.
pub fn assignment<J>(token: u64, payload: J) -> Assignment<J> {
    Assignment { token, payload }
}

impl<J> Assignment<J> {
    /// The job.
    #[inline]
    pub fn payload(&self) -> &J {
        &self.payload
    }

    /// The effect that gives the pool the job's result.
    #[inline]
    pub fn complete<O>(self, result: O) -> Completion<O> {
        Completion { token: self.token, result }
    }

    /// The effect that makes a task of the job, runs it, and gives the pool its output.
    pub fn complete_after<T: Task>(self, task: impl FnOnce(J) -> T) -> CompleteAfter<T> {
        CompleteAfter { token: self.token, task: task(self.payload) }
    }

    pub(super) fn token(&self) -> u64 {
        self.token
    }
}

/// The effect that completes an [`Assignment`].
#[derive(Debug, PartialEq)]
#[must_use = "return this effect from the handler"]
pub struct Completion<O> {
    pub(super) token: u64,
    result: O,
}

impl<O> Completion<O> {
    /// The result. A completion that comes after its pool gave the job up is found in custody.
    pub fn into_result(self) -> O {
        self.result
    }
}

impl<B: Behavior<Report = Self>, O: Send + 'static> Effect<B> for Completion<O> {
    #[inline]
    fn perform(self, scope: &mut impl Scope<B>) {
        Report(self).perform(scope);
    }
}

/// The effect that completes an [`Assignment`] with the output of a task.
#[derive(Debug, PartialEq)]
#[must_use = "return this effect from the handler"]
pub struct CompleteAfter<T> {
    token: u64,
    /// The task.
    pub task: T,
}

impl<B, T: Task> Effect<B> for CompleteAfter<T>
where
    B: Behavior<Report = Completion<T::Output>, Resources: Provides<T::Uses>>,
{
    fn perform(self, scope: &mut impl Scope<B>) {
        let (uses, token) = (scope.provide(), self.token);
        let finish = move |result, ()| Outcome::Report(Completion { token, result });
        scope.host().run(self.task, uses, Pace::Hold, (), finish);
    }
}

/// A behaviour that takes assignments of `J` and completes them with `O`.
///
/// Nobody implements it: `#[pool_worker]` makes such a behaviour, and wrappers and sums keep it one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a pool worker",
    label = "its mail has to be an `Assignment<Job>`",
    note = "put `#[pool_worker(result = ..)]` on an `impl {Self}` block with a `transition` method"
)]
pub trait PoolWorker<J, O>: Supervisable<Mail = Assignment<J>, Report = Completion<O>> {}

#[diagnostic::do_not_recommend]
impl<J, O, W> PoolWorker<J, O> for W
where
    W: Supervisable<Mail: Is<Assignment<J>>>,
    W: Supervisable<Mail = Assignment<J>, Report = Completion<O>>,
{
}

/// Equality as a bound, which fails with the message of the trait that it guards.
pub trait Is<T> {}

impl<T> Is<T> for T {}

/// A job that a pool can keep while a worker has a copy. Every `Clone + Send` type is one.
#[diagnostic::on_unimplemented(
    message = "the job `{Self}` has to be `Clone`",
    note = "a pool keeps each job, to retry or return it, and gives the worker a copy"
)]
pub trait Payload: Clone + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<J: Clone + Send + 'static> Payload for J {}
