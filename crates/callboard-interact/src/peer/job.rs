//! What a peer's handler is given, and how it fails.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use callboard_behavior::Request;
use callboard_cluster::Message;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

/// One attempt of one branch, as its peer sees it. It dereferences to its payload.
///
/// If the payload is a request or a cluster's message, so is the job.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Job<Q> {
    /// The request's payload.
    pub payload: Q,
    /// The operation. With `branch` it names the work, which may come more than once.
    pub operation: String,
    /// The branch.
    pub branch: String,
    /// Counts from 1. An anycast's attempt is a fence: a write from an earlier one is stale.
    pub attempt: u32,
    /// When the operation ends at the latest, in milliseconds since 1970.
    pub deadline: Option<u64>,
    /// The parameters of the subject on which it came, `peer` among them.
    pub parameters: BTreeMap<String, String>,
    /// What led to the operation.
    pub cause: Option<String>,
    /// The W3C trace context.
    pub traceparent: Option<String>,
    #[serde(skip)]
    pub(super) cancellation: CancellationToken,
    #[serde(skip)]
    pub(super) reply: Option<String>,
}

impl<Q> Job<Q> {
    /// A first attempt that belongs to no operation, for testing a handler.
    pub fn new(payload: Q) -> Self {
        Job {
            payload,
            operation: String::new(),
            branch: String::new(),
            attempt: 1,
            deadline: None,
            parameters: BTreeMap::new(),
            cause: None,
            traceparent: None,
            cancellation: CancellationToken::new(),
            reply: None,
        }
    }

    /// Whether the coordinator has cancelled it. A global actor's copy never says so.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Waits until [`Job::is_cancelled`].
    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }

    /// The message that would say that this job is cancelled.
    pub fn withdrawn(&self) -> Withdrawn {
        let Job { operation, branch, attempt, .. } = self;
        Withdrawn { operation: operation.clone(), branch: branch.clone(), attempt: *attempt }
    }

    pub(super) fn try_map<T, E>(self, read: impl FnOnce(Q) -> Result<T, E>) -> Result<Job<T>, E> {
        Ok(Job {
            payload: read(self.payload)?,
            operation: self.operation,
            branch: self.branch,
            attempt: self.attempt,
            deadline: self.deadline,
            parameters: self.parameters,
            cause: self.cause,
            traceparent: self.traceparent,
            cancellation: self.cancellation,
            reply: self.reply,
        })
    }
}

impl<Q> Deref for Job<Q> {
    type Target = Q;

    fn deref(&self) -> &Q {
        &self.payload
    }
}

/// Jobs are equal if they are the same attempt with the same payload.
impl<Q: PartialEq> PartialEq for Job<Q> {
    fn eq(&self, other: &Self) -> bool {
        self.payload == other.payload && self.withdrawn() == other.withdrawn()
    }
}

impl<Q: Request> Request for Job<Q> {
    type Reply = Result<Q::Reply, JobError>;
}

impl<Q: Message> Message for Job<Q> {
    const NAME: &'static str = Q::NAME;
}

/// Tells an actor that one of its jobs is cancelled. It equals that job's [`Job::withdrawn`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Withdrawn {
    /// The job's operation.
    pub operation: String,
    /// Its branch.
    pub branch: String,
    /// Its attempt.
    pub attempt: u32,
}

impl Message for Withdrawn {
    const NAME: &'static str = "callboard.Withdrawn";
}

/// Why a job has no result. Any error converts into a transient one, so `?` works in a handler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobError {
    /// As in HTTP: from 500 to 599 the branch is tried again, and otherwise it fails.
    pub code: u16,
    /// What the coordinator is told.
    pub message: String,
}

impl JobError {
    /// Code 400: another attempt would fare no better.
    pub fn permanent(message: impl fmt::Display) -> Self {
        JobError { code: 400, message: message.to_string() }
    }

    /// Code 500: another attempt may work.
    pub fn transient(message: impl fmt::Display) -> Self {
        JobError { code: 500, message: message.to_string() }
    }

    pub(super) fn is_transient(&self) -> bool {
        (500..600).contains(&self.code)
    }
}

impl<E: std::error::Error> From<E> for JobError {
    fn from(error: E) -> Self {
        JobError::transient(error)
    }
}

impl fmt::Display for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}
