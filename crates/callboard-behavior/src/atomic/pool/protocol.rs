//! What both pools say to their customers.

use std::marker::PhantomData;

use derive_where::derive_where;

use crate::atomic::{
    BindingGeneration, ImmediateActivation, StartFailure, WorkerFactory, WorkerPreparationFailure,
    WorkerSource,
};
use crate::{Exit, Never, Parcel, Request};

/// A pool's name for an accepted job. Ids sort in the order of admission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(pub(super) u64);

/// What a pool does with a job whose worker exits before completing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// Returns it to its customer. It may have run, in part or in full.
    Fail,
    /// Queues it again in its old place, so it can run more than once. Its third interruption
    /// returns it.
    Retry,
}

/// The one end of an accepted job `J`, run by roles `R` for a result `O`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobOutcome<R, J, O> {
    /// A worker completed it.
    Completed {
        /// The job.
        job: JobId,
        /// That worker's role.
        role: R,
        /// The result.
        result: O,
    },
    /// It never went to a worker.
    ReturnedQueued {
        /// The job.
        job: JobId,
        /// What was submitted.
        payload: J,
        /// Why it is back.
        reason: ReturnReason,
    },
    /// It went to a worker, and may have run.
    ReturnedAssigned {
        /// The job.
        job: JobId,
        /// The role that had it last.
        role: R,
        /// What was submitted.
        payload: J,
        /// Why it is back.
        reason: ReturnReason,
    },
}

/// Why an accepted job came back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReturnReason {
    /// Its worker exited, under [`Interruption::Fail`] or during the drain.
    #[error("its worker stopped")]
    WorkerStopped,
    /// Three workers in turn exited with it.
    #[error("it was interrupted three times")]
    RetriesExhausted,
    /// Every role of a FIFO pool has retired.
    #[error("the pool has no workers left")]
    NoRecoverableWorkers,
    /// Its role in a keyed pool has retired.
    #[error("its role has retired")]
    RoleUnavailable,
    /// The pool is shutting down.
    #[error("the pool is shutting down")]
    PoolShutdown,
}

/// Why a pool refused a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SubmitRefusal {
    /// The pool is draining.
    #[error("the pool is shutting down")]
    ShuttingDown,
    /// FIFO: every role has retired.
    #[error("the pool has no workers left")]
    NoRecoverableWorkers,
    /// FIFO: no worker is idle, and the backlog is at its capacity.
    #[error("the backlog is full")]
    BacklogFull,
    /// Keyed: the selector gave a role that the pool does not have.
    #[error("the selector gave an unknown role")]
    UnknownSelectedRole,
    /// Keyed: the key is new, and the bindings are at their capacity.
    #[error("there is no room for another binding")]
    BindingCapacityReached,
    /// Keyed: the key's role will never serve again.
    #[error("the key's role has retired")]
    RoleUnavailable,
    /// Keyed: the key's role is not idle, and its backlog is at its capacity.
    #[error("the backlog of the key's role is full")]
    RoleBacklogFull,
}

/// Submits a job as a request, for a caller that only wants to wait for its result.
///
/// The job goes on if the caller stops waiting, and its result then goes to custody.
#[derive_where(Debug, PartialEq; J, K)]
pub struct Execute<J, O, K = ()> {
    /// Its key, in a keyed pool.
    pub key: K,
    /// The job.
    pub payload: J,
    #[derive_where(skip)]
    result: PhantomData<fn() -> O>,
}

impl<J, O> Execute<J, O> {
    /// A job for a FIFO pool.
    pub fn new(payload: J) -> Self {
        Execute::keyed((), payload)
    }
}

impl<J, O, K> Execute<J, O, K> {
    /// A job for a keyed pool.
    pub fn keyed(key: K, payload: J) -> Self {
        Execute { key, payload, result: PhantomData }
    }
}

impl<J: Send + 'static, O: Send + 'static, K: Send + 'static> Request for Execute<J, O, K> {
    type Reply = Result<O, Unfinished<J, K>>;
}

/// An [`Execute`] that has no result.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[derive_where(Debug)]
pub enum Unfinished<J, K = ()> {
    /// It was refused, and never ran.
    #[error("the job was refused: {reason}")]
    Rejected {
        /// Its key.
        #[derive_where(skip)]
        key: K,
        /// The job.
        #[derive_where(skip)]
        payload: J,
        /// Why.
        reason: SubmitRefusal,
    },
    /// It was accepted, and came back.
    #[error("the job came back: {reason}")]
    Returned {
        /// The job.
        #[derive_where(skip)]
        payload: J,
        /// Why.
        reason: ReturnReason,
        /// Whether it went to a worker.
        may_have_run: bool,
    },
}

/// What goes wrong in a pool with roles `R`, workers `W`, plans `P`, source `S` and keys `K`.
#[derive_where(Debug; R, K)]
pub enum PoolDiagnostic<
    R,
    W,
    P = ImmediateActivation,
    S: WorkerSource<R, W, P> = WorkerFactory<R, W, P>,
    K = Never,
> {
    /// A worker did not become ready.
    StartFailed {
        /// Its role.
        role: R,
        /// Why not.
        failure: StartFailure,
    },
    /// The source did not give a replacement.
    WorkerPreparationFailed(WorkerPreparationFailure<R, W, P, S>),
    /// A recovery would have passed the restart limit.
    RecoveryDenied {
        /// The role that needed it.
        role: R,
        /// How its worker ended.
        exit: Exit,
    },
    /// Keyed: a key was unbound because its role retired. It never stops the pool.
    BindingRemoved {
        /// The key.
        key: K,
        /// The binding that it had.
        generation: BindingGeneration,
    },
    /// A duplicate, foreign or out-of-phase fact was ignored.
    UnexpectedInput(Parcel),
    /// The drain's deadline passed.
    ForcedRetirement {
        /// How many workers were killed.
        children: usize,
    },
}
