//! Five behaviours that own workers: a stable proxy, two supervisors and two pools.
//!
//! They share one worker lifecycle, one restart budget and one drain, and need nothing from a
//! runtime that any other behaviour could not ask for.

mod dynamic;
mod family;
mod fixed;
mod owner;
mod policy;
mod pool;
mod proxy;
mod recovery;
mod roles;
mod slots;
mod submission;
mod worker;

pub use self::dynamic::{
    Cancel, CancelAuthority, CancellationReceipt, DynamicCommand, DynamicDiagnostic,
    DynamicLifecycle, DynamicSupervisor, EntryEvent, EntryGeneration, EntryPhase, Query,
    QueryReply, Replace, ReplaceRefusal, RetirementCause, Start, StartRefusal, Stop, StopRefusal,
    StopRejection, UnexpectedExit, WorkerChangeReceipt, WorkerChangeRejection, dynamic,
};
pub use self::family::LateActivation;
pub use self::fixed::{
    CapabilityReply, FailureReaction, FixedBuilder, FixedCommand, FixedConstructionRejected,
    FixedDiagnostic, FixedLifecycle, FixedPolicy, FixedSupervisor, MemberStatus, QueryCapability,
    QueryStatus, RecoveryAdmission, fixed,
};
pub use self::policy::{
    ActivationPolicy, ActorDrainPolicy, BacklogCapacity, BindingCapacity, DiagnosticDisposition,
    EntryCapacity, ZeroCapacity,
};
pub use self::pool::{
    Assignment, Binding, BindingCommand, BindingExpectation, BindingGeneration, BindingRefusal,
    BindingReply, CompleteAfter, Completion, Execute, FifoCommand, FifoConstructionRejected,
    FifoPool, FifoReply, Interruption, JobId, JobOutcome, KeyedCommand, KeyedConstructionRejected,
    KeyedPolicy, KeyedPool, KeyedReply, Payload, PoolDiagnostic, PoolPolicy, PoolWorker,
    ReturnReason, Selector, SubmitRefusal, Unfinished, fifo, keyed,
};
pub use self::proxy::{
    ProxyControl, ProxyMail, ProxyOutcome, ProxyPhase, ProxyReport, StableProxy,
};
pub use self::recovery::{
    InvalidRelease, NoSource, PoolFailureReaction, PoolRecovery, Recovery, RestartLimit,
    RestartRelease, Strategy, Supplied, SupplyWorkers, WorkerFactory, WorkerPreparationFailure,
    WorkerPreparationFailureReason, WorkerSource,
};
pub use self::roles::{
    ConstructionRejected, DuplicateRole, InitialWorkerRejection, InvalidRoles, OrderedRoles,
};
pub use self::submission::{
    ActivationPlan, FactoryOutput, ImmediateActivation, Name, Supervisable, WorkerSubmission,
};
pub use self::worker::StartFailure;

/// The facts and effects that pass between a family and its runtime. Only tests name them.
#[doc(hidden)]
pub mod plumbing {
    pub use super::dynamic::DynamicOutput;
    pub use super::family::{Alarm, Attempt, Family, FamilyEffect, FamilyFact};
    pub use super::fixed::FixedOutput;
    pub use super::pool::{Pool, PoolOutput, assignment};
    pub use super::proxy::{ProxyInput, ProxyOutput};
    pub use super::recovery::Preparation;

    /// What is in a proxy's mail.
    pub fn proxy_input<M, S>(mail: super::ProxyMail<M, S>) -> ProxyInput<M, S> {
        mail.0
    }
}
