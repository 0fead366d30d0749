//! Supervisors and pools: behaviours that own workers.
//!
//! | To | Use |
//! |---|---|
//! | keep a known set of services running | [`fixed`] |
//! | start and stop workers under keys, on request | [`dynamic`] |
//! | spread jobs over interchangeable workers | [`fifo`] |
//! | run the jobs of one key in order, on one worker | [`keyed`] |
//! | swap the worker behind one address, by your own rules | [`StableProxy`] |

pub use callboard_behavior::atomic::{
    ActivationPlan, ActivationPolicy, ActorDrainPolicy, Assignment, BacklogCapacity, Binding,
    BindingCapacity, BindingCommand, BindingExpectation, BindingGeneration, BindingRefusal,
    BindingReply, Cancel, CancelAuthority, CancellationReceipt, CapabilityReply, CompleteAfter,
    Completion, ConstructionRejected, DiagnosticDisposition, DuplicateRole, DynamicCommand,
    DynamicDiagnostic, DynamicLifecycle, DynamicSupervisor, EntryCapacity, EntryEvent,
    EntryGeneration, EntryPhase, Execute, FactoryOutput, FailureReaction, FifoCommand,
    FifoConstructionRejected, FifoPool, FifoReply, FixedBuilder, FixedCommand,
    FixedConstructionRejected, FixedDiagnostic, FixedLifecycle, FixedPolicy, FixedSupervisor,
    ImmediateActivation, InitialWorkerRejection, Interruption, InvalidRelease, InvalidRoles, JobId,
    JobOutcome, KeyedCommand, KeyedConstructionRejected, KeyedPolicy, KeyedPool, KeyedReply,
    LateActivation, MemberStatus, Name, NoSource, OrderedRoles, Payload, PoolDiagnostic,
    PoolFailureReaction, PoolPolicy, PoolRecovery, PoolWorker, ProxyControl, ProxyMail,
    ProxyOutcome, ProxyPhase, ProxyReport, Query, QueryCapability, QueryReply, QueryStatus,
    Recovery, RecoveryAdmission, Replace, ReplaceRefusal, RestartLimit, RestartRelease,
    RetirementCause, ReturnReason, Selector, StableProxy, Start, StartFailure, StartRefusal, Stop,
    StopRefusal, StopRejection, Strategy, SubmitRefusal, Supervisable, Supplied, SupplyWorkers,
    UnexpectedExit, Unfinished, WorkerChangeReceipt, WorkerChangeRejection, WorkerFactory,
    WorkerPreparationFailure, WorkerPreparationFailureReason, WorkerSource, WorkerSubmission,
    ZeroCapacity, dynamic, fifo, fixed, keyed,
};
pub use callboard_macros::pool_worker;
