//! Executes a contract's interactions and pipelines, in one process or on NATS.
//!
//! A [`Broker`] makes a [`Coordinator`], which takes an [`Interact`] to its [`Outcome`], and
//! [`Responder`]s, which answer its requests. Every decision between the two is made by one pure
//! evaluator, and a [`Journal`] of that evaluator's inputs is what makes an operation durable.

mod broker;
mod call;
mod coordinator;
mod deployment;
mod directory;
mod error;
mod evaluator;
mod executor;
mod id;
mod journal;
mod json;
mod limits;
mod outcome;
mod peer;
mod plan;
mod ports;
mod telemetry;
mod typed;
mod wire;

pub use broker::Broker;
#[doc(hidden)]
pub use broker::simulated;
pub use call::{Interact, Origin};
pub use coordinator::{Coordinator, CoordinatorBuilder, Operation, ReplySubject};
pub use deployment::{Drift, Provisioned, Sighting};
pub use directory::{Allowed, Directory};
pub use error::{BrokerError, CancelError, Halted, SetupError};
pub use id::OperationId;
pub use journal::{Journal, MemoryJournal};
pub use outcome::{
    BranchReport, BranchState, Outcome, Progress, StageReport, StageState, Status, Why,
};
pub use peer::{Handler, Job, JobError, Responder, Serving, StandIns, Withdrawn};
pub use ports::{Choice, Lookup, Member, Question};
pub use typed::{CallError, Typed, TypedOperation};
