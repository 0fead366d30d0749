//! What a fixed supervisor accepts and publishes.

use std::marker::PhantomData;

use derive_where::derive_where;

use crate::atomic::owner::includes;
use crate::atomic::{
    ImmediateActivation, Name, ProxyPhase, StartFailure, WorkerFactory, WorkerPreparationFailure,
    WorkerSource,
};
use crate::{Addr, Behavior, Call, Exit, Mail, Parcel, Request};

/// The mail of a fixed supervisor with roles `R`, whose workers take `M`.
///
/// Ask with [`QueryStatus`] or [`QueryCapability`], and tell it `FixedCommand::Shutdown`.
#[derive_where(Debug)]
pub enum FixedCommand<R: Name, M: Send + 'static> {
    /// See [`QueryStatus`].
    QueryStatus(Call<QueryStatus<R, M>>),
    /// See [`QueryCapability`].
    QueryCapability(Call<QueryCapability<R, M>>),
    /// Starts the drain.
    Shutdown,
}

includes! {
    impl [R: Name, M: Send + 'static] FixedCommand<R, M> {
        QueryStatus(Call<QueryStatus<R, M>>),
        QueryCapability(Call<QueryCapability<R, M>>),
    }
}

/// Asks for the status of every role, in order.
#[derive_where(Debug, Default, PartialEq)]
pub struct QueryStatus<R, M>(#[derive_where(skip)] PhantomData<fn(R, M)>);

impl<R, M> QueryStatus<R, M> {
    /// The request.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<R: Name, M: Send + 'static> Request for QueryStatus<R, M> {
    type Reply = Vec<(R, MemberStatus<M>)>;
}

/// Asks for the address of one role's worker.
#[derive_where(Debug, PartialEq; R)]
pub struct QueryCapability<R, M> {
    /// The role.
    pub role: R,
    #[derive_where(skip)]
    protocol: PhantomData<fn(M)>,
}

impl<R, M> QueryCapability<R, M> {
    /// The request.
    pub fn new(role: R) -> Self {
        QueryCapability { role, protocol: PhantomData }
    }
}

impl<R: Name, M: Send + 'static> Request for QueryCapability<R, M> {
    type Reply = CapabilityReply<M>;
}

/// The answer to [`QueryCapability`].
#[derive_where(Clone, Debug, PartialEq)]
pub enum CapabilityReply<M> {
    /// The role is ready.
    Ready {
        /// Its address, which stays the same across restarts.
        proxy: Addr<M>,
    },
    /// The role is not ready.
    Unavailable {
        /// What it is instead.
        status: MemberStatus<M>,
    },
    /// There is no such role.
    UnknownRole,
}

/// The state of one role of a fixed supervisor.
#[derive_where(Clone, Debug, PartialEq)]
pub enum MemberStatus<M> {
    /// Its proxy does not exist yet.
    CreatingProxy,
    /// Its first worker waits for an activation slot.
    WaitingForActivationAuthorization,
    /// Its proxy is starting a worker.
    AwaitingProxyOutcome,
    /// It takes commands.
    Ready {
        /// Its address, which stays the same across restarts.
        proxy: Addr<M>,
    },
    /// Its worker has exited, and the recovery policy does not cover that exit.
    Empty,
    /// A replacement is being decided, or waits for its delay or for a slot.
    Recovering,
    /// Its proxy has been asked to stop.
    Stopping,
    /// Its proxy is gone.
    Retired,
}

/// Whether a stopped worker gets a successor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecoveryAdmission {
    /// No: the recovery policy does not cover its exit.
    Ineligible,
    /// Yes.
    Admitted,
}

/// What a fixed supervisor publishes about roles `R`, whose workers take `M`.
#[derive(Debug, PartialEq)]
pub enum FixedLifecycle<R, M> {
    /// A role's first worker is ready.
    Started {
        /// The role.
        role: R,
        /// Its address, which stays the same across restarts.
        proxy: Addr<M>,
    },
    /// A replacement is ready.
    Restarted {
        /// The role.
        role: R,
        /// The same address as before.
        proxy: Addr<M>,
    },
    /// A worker that had been ready has exited. If its recovery fails, a diagnostic comes instead.
    WorkerStopped {
        /// The role.
        role: R,
        /// How the worker ended.
        exit: Exit,
        /// Whether it gets a successor.
        recovery: RecoveryAdmission,
    },
    /// A command reached a role that had no ready worker.
    Unavailable {
        /// The role.
        role: R,
        /// The command, which will not be delivered unless it is sent again.
        command: M,
        /// What the role's proxy was doing.
        phase: ProxyPhase,
    },
    /// A role has been given up, under [`FailureReaction::RetireMember`].
    ///
    /// [`FailureReaction::RetireMember`]: crate::atomic::FailureReaction::RetireMember
    MemberRetired {
        /// The role.
        role: R,
    },
}

/// What goes wrong in a fixed supervisor with roles `R`, workers `W`, plans `P` and source `S`.
#[derive_where(Debug; R)]
pub enum FixedDiagnostic<
    R,
    W: Behavior,
    P = ImmediateActivation,
    S: WorkerSource<R, W, P> = WorkerFactory<R, W, P>,
> {
    /// A worker did not become ready.
    StartFailed {
        /// Its role.
        role: R,
        /// Why not.
        failure: StartFailure,
    },
    /// The source did not give the workers for a recovery.
    WorkerPreparationFailed(WorkerPreparationFailure<R, W, P, S>),
    /// A recovery would have passed the restart limit.
    RecoveryDenied {
        /// The role that needed it.
        role: R,
        /// How its worker ended.
        exit: Exit,
    },
    /// A proxy died, could not be created, or refused an operation.
    ProxyFailed {
        /// Its role.
        role: R,
        /// How it ended.
        exit: Exit,
    },
    /// With no lifecycle route: see [`FixedLifecycle::Unavailable`]. It never stops the supervisor.
    Unavailable {
        /// The role.
        role: R,
        /// The command.
        #[derive_where(skip)]
        command: Mail<W>,
        /// What the role's proxy was doing.
        phase: ProxyPhase,
    },
    /// A duplicate, foreign or out-of-phase fact was ignored.
    UnexpectedInput(Parcel),
    /// The drain's deadline passed.
    ForcedRetirement {
        /// How many proxies were killed.
        children: usize,
    },
}
