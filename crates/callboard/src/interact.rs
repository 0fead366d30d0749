//! Runs a contract's interactions and pipelines, in one process or on NATS.

pub use callboard_interact::{
    Allowed, BranchReport, BranchState, Broker, BrokerError, CallError, CancelError, Choice,
    Coordinator, CoordinatorBuilder, Directory, Drift, Halted, Handler, Interact, Job, JobError,
    Journal, Lookup, Member, MemoryJournal, Operation, OperationId, Origin, Outcome, Progress,
    Provisioned, Question, ReplySubject, Responder, Serving, SetupError, Sighting, StageReport,
    StageState, StandIns, Status, Typed, TypedOperation, Why, Withdrawn,
};
