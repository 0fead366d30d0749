//! A worker, as it is handed to its owner.

use std::any::type_name;
use std::fmt::{self, Debug};

use crate::{Behavior, Failure, Never, Provides};

/// A behaviour that an owner can start many times from one set of resources.
///
/// Every behaviour is one if it has no resources, or if they are `Clone`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a worker",
    note = "a worker is a behaviour: put `#[behavior]` or `#[pool_worker]` on its `impl` block",
    note = "its resources, if it has any, must be `Clone`"
)]
pub trait Supervisable: Behavior<Resources: Provides<<Self as Behavior>::Resources>> {}

#[diagnostic::do_not_recommend]
impl<W: Behavior<Resources: Provides<<W as Behavior>::Resources>>> Supervisable for W {}

/// An application's name for a worker: a role or a key. Every type with these bounds is one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a role or a key",
    note = "add `#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]` to `{Self}`"
)]
pub trait Name: Clone + Debug + Ord + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Debug + Ord + Send + 'static> Name for T {}

/// Work that has to succeed, after a worker's first turn, before the worker is given anything.
///
/// The runtime runs a plan at most once, and never cancels it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an activation plan",
    note = "implement `ActivationPlan` for it, or use `WorkerSubmission::immediate`"
)]
pub trait ActivationPlan: Send + 'static {
    /// Whether there is nothing to run.
    #[doc(hidden)]
    const IMMEDIATE: bool = false;

    /// Does the work. An error or a panic fails the worker's start.
    fn activate(self) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// The plan of a worker that is ready as soon as it has started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImmediateActivation;

impl ActivationPlan for ImmediateActivation {
    const IMMEDIATE: bool = true;

    async fn activate(self) -> Result<(), Failure> {
        Ok(())
    }
}

/// A worker, and the plan that makes this one instance of it ready.
#[derive(PartialEq)]
pub struct WorkerSubmission<W, P = ImmediateActivation> {
    /// The worker.
    pub worker: W,
    /// Its activation.
    pub plan: P,
}

impl<W> WorkerSubmission<W> {
    /// A worker that is ready as soon as it has started.
    pub fn immediate(worker: W) -> Self {
        WorkerSubmission { worker, plan: ImmediateActivation }
    }
}

impl<W, P: ActivationPlan> WorkerSubmission<W, P> {
    /// A worker that is ready once it has started and `plan` has succeeded.
    pub fn activated(worker: W, plan: P) -> Self {
        WorkerSubmission { worker, plan }
    }
}

// Written by hand so that a worker need not be `Debug`.
impl<W, P> Debug for WorkerSubmission<W, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WorkerSubmission<{}>", type_name::<W>())
    }
}

/// What a factory returns: a [`WorkerSubmission`], or a `Result` of one.
#[diagnostic::on_unimplemented(
    message = "a worker factory returns a `WorkerSubmission`, not `{Self}`",
    note = "wrap the worker in `WorkerSubmission::immediate(..)` or `WorkerSubmission::activated(..)`"
)]
pub trait FactoryOutput<W, P, E> {
    /// The submission, or the factory's rejection.
    fn into_result(self) -> Result<WorkerSubmission<W, P>, E>;
}

#[diagnostic::do_not_recommend]
impl<W, P> FactoryOutput<W, P, Never> for WorkerSubmission<W, P> {
    fn into_result(self) -> Result<Self, Never> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<W, P, E> FactoryOutput<W, P, E> for Result<WorkerSubmission<W, P>, E> {
    fn into_result(self) -> Self {
        self
    }
}
