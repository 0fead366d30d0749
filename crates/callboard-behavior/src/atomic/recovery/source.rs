//! Where replacement workers come from.

use std::fmt::Debug;

use derive_where::derive_where;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sync_wrapper::SyncWrapper;

use crate::atomic::{FactoryOutput, ImmediateActivation, WorkerSubmission};
use crate::{Failure, Never};

/// Names the ways in which a source of workers `W`, with plans `P`, for roles `R` can refuse.
///
/// It has no methods, because a behaviour never calls its source: the runtime does, through
/// [`SupplyWorkers`]. Most applications use a [`WorkerFactory`] and implement neither.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a source of `{W}` workers for `{R}` roles",
    note = "make one from a closure with `WorkerFactory::new` or `WorkerFactory::from_async`"
)]
pub trait WorkerSource<R, W, P = ImmediateActivation>: Send + 'static {
    /// Why there is no worker for one role.
    type WorkerRejection: Debug + Send + 'static;
    /// Why there are no workers at all.
    type SourceRejection: Debug + Send + 'static;
}

/// What the source `S` answers for one role.
pub type Supplied<S, R, W, P = ImmediateActivation> = Result<
    WorkerSubmission<W, P>,
    WorkerPreparationFailureReason<
        <S as WorkerSource<R, W, P>>::WorkerRejection,
        <S as WorkerSource<R, W, P>>::SourceRejection,
    >,
>;

/// How the runtime gets workers from a [`WorkerSource`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not supply `{W}` workers for `{R}` roles",
    note = "make a source from a closure with `WorkerFactory::new` or `WorkerFactory::from_async`"
)]
pub trait SupplyWorkers<R, W, P = ImmediateActivation>: WorkerSource<R, W, P> {
    /// Makes a worker. This runs as a task that is never cancelled, and that the system waits for.
    fn supply(&mut self, role: R) -> impl Future<Output = Supplied<Self, R, W, P>> + Send;

    /// Makes a worker without a task, if that can be done without waiting or blocking.
    fn supply_now(&mut self, role: &R) -> Option<Supplied<Self, R, W, P>> {
        let _ = role;
        None
    }
}

/// Why a source gave no worker.
#[derive(Debug, PartialEq)]
pub enum WorkerPreparationFailureReason<WorkerRejection, SourceRejection> {
    /// It has none for this role.
    WorkerRejected(WorkerRejection),
    /// It has none at all.
    SourceRejected(SourceRejection),
    /// It panicked.
    Panicked(Failure),
}

/// A recovery for which the source `S` did not give every worker. It cost no budget.
#[derive_where(Debug; R)]
pub struct WorkerPreparationFailure<R, W, P, S: WorkerSource<R, W, P>> {
    pub(super) role: R,
    pub(super) prepared: Vec<(R, WorkerSubmission<W, P>)>,
    pub(super) remaining: Vec<R>,
    pub(super) reason: WorkerPreparationFailureReason<S::WorkerRejection, S::SourceRejection>,
}

impl<R, W, P, S: WorkerSource<R, W, P>> WorkerPreparationFailure<R, W, P, S> {
    /// The role that the source refused.
    pub fn role(&self) -> &R {
        &self.role
    }

    /// The workers that it gave before that. None was started.
    pub fn prepared(&self) -> &[(R, WorkerSubmission<W, P>)] {
        &self.prepared
    }

    /// Takes those workers.
    pub fn into_prepared(self) -> Vec<(R, WorkerSubmission<W, P>)> {
        self.prepared
    }

    /// The roles for which it was not asked.
    pub fn remaining_roles(&self) -> &[R] {
        &self.remaining
    }

    /// What it said.
    pub fn reason(
        &self,
    ) -> &WorkerPreparationFailureReason<S::WorkerRejection, S::SourceRejection> {
        &self.reason
    }
}

/// The source of an owner that replaces no worker. There is no such value.
#[derive(Debug)]
pub enum NoSource {}

impl<R, W, P> WorkerSource<R, W, P> for NoSource {
    type WorkerRejection = Never;
    type SourceRejection = Never;
}

impl<R: Send, W, P> SupplyWorkers<R, W, P> for NoSource {
    async fn supply(&mut self, _: R) -> Supplied<Self, R, W, P> {
        match *self {}
    }
}

/// A source made from a closure or an async function, which refuses with `E`.
pub struct WorkerFactory<R, W, P = ImmediateActivation, E = Never>(
    // A refused pool gives this back in its error, which `anyhow` needs to be `Sync`.
    SyncWrapper<Make<R, Made<W, P, E>>>,
);

type Made<W, P, E> = Result<WorkerSubmission<W, P>, E>;

enum Make<R, Made> {
    Now(Box<dyn FnMut(&R) -> Made + Send>),
    Later(Box<dyn FnMut(R) -> BoxFuture<'static, Made> + Send>),
}

impl<R, W, P, E> WorkerFactory<R, W, P, E> {
    /// A source from a function like the one that makes the first workers. It must not block.
    pub fn new<Out: FactoryOutput<W, P, E>>(
        mut make: impl FnMut(&R) -> Out + Send + 'static,
    ) -> Self {
        WorkerFactory(SyncWrapper::new(Make::Now(Box::new(move |role| make(role).into_result()))))
    }

    /// A source from an async function.
    pub fn from_async<Making>(mut make: impl FnMut(R) -> Making + Send + 'static) -> Self
    where
        Making: Future<Output: FactoryOutput<W, P, E>> + Send + 'static,
    {
        WorkerFactory(SyncWrapper::new(Make::Later(Box::new(move |role| {
            let making = make(role);
            async move { making.await.into_result() }.boxed()
        }))))
    }
}

impl<R: 'static, W: 'static, P: 'static, E: Debug + Send + 'static> WorkerSource<R, W, P>
    for WorkerFactory<R, W, P, E>
{
    type WorkerRejection = E;
    type SourceRejection = Never;
}

impl<R: Send + 'static, W: 'static, P: 'static, E: Debug + Send + 'static> SupplyWorkers<R, W, P>
    for WorkerFactory<R, W, P, E>
{
    async fn supply(&mut self, role: R) -> Supplied<Self, R, W, P> {
        let made = match self.0.get_mut() {
            Make::Now(make) => make(&role),
            Make::Later(make) => make(role).await,
        };
        made.map_err(WorkerPreparationFailureReason::WorkerRejected)
    }

    fn supply_now(&mut self, role: &R) -> Option<Supplied<Self, R, W, P>> {
        let Make::Now(make) = self.0.get_mut() else { return None };
        Some(make(role).map_err(WorkerPreparationFailureReason::WorkerRejected))
    }
}
