//! How an operation ended, and what is seen of it on the way.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{OperationId, json};

/// The one end of an operation, with a value `V` made of results `R`. Nothing ever changes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome<V = Value, R = Value> {
    /// The operation.
    pub operation: OperationId,
    /// How it ended.
    pub status: Status,
    /// Why, unless it completed or was cancelled without incident.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Why>,
    /// The particulars of that reason, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The aggregate, if it is completed or partial and has results. For a pipeline, an object with
    /// the value of each stage that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<V>,
    /// Its branches as they were at that moment, in the order in which they were made.
    pub branches: Vec<BranchReport<R>>,
    /// A pipeline's stages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<StageReport>,
}

/// How an operation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Its completion rule was met.
    Completed,
    /// It has only some of what the rule asks for.
    Partial,
    /// The rule was not met.
    Failed,
    /// It was cancelled.
    Cancelled,
    /// It was refused, and nothing was sent.
    Rejected,
}

/// Why an operation did not complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Why {
    /// The coordinator runs nothing of that name.
    UnknownName,
    /// An input, a deadline or a gather's branch is missing, undeclared or out of bounds.
    InvalidInput,
    /// The payload, or a part of it, breaks its schema or is too large.
    InvalidPayload,
    /// The policy denied the caller.
    Unauthorized,
    /// Nobody is left in the audience.
    EmptyAudience,
    /// The audience is too small for the rule.
    Undersized,
    /// The `dedupe` key belongs to a call with other inputs or another payload.
    Conflict,
    /// The coordinator is at a limit.
    Capacity,
    /// A port failed, or took too long.
    Port,
    /// The deadline passed.
    Deadline,
    /// Too many branches ended without success for the rule to be met.
    Impossible,
    /// Some requests could not be sent.
    PartialDispatch,
    /// A peer did not acknowledge the cancellation in time.
    Unacknowledged,
    /// The results have no aggregate, as when a sum overflows.
    Aggregate,
    /// A stage of the pipeline did not complete.
    Stage,
}

/// One branch of an operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchReport<R = Value> {
    /// Its name.
    pub branch: String,
    /// Who has it, or had it last.
    pub peer: String,
    /// The attempt that gave the result, or else the latest. It is 0 before the first.
    pub attempt: u32,
    /// How far it has come.
    pub state: BranchState,
    /// Its valid result, whether or not that is a success.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<R>,
    /// What went wrong with its latest attempt that went wrong, unless it then had a result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// How far a branch has come. All but `Open` are final.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BranchState {
    /// It waits for a result or a receipt.
    Open,
    /// Its one-way request has a receipt.
    Sent,
    /// Its result is a success.
    Succeeded,
    /// Its peer gave an error, or a result that is invalid or no success.
    Failed,
    /// Its last request could not be sent, or had no listener.
    Unreachable,
    /// Its last attempt ran out of time.
    Expired,
    /// Its peer lost its membership or its rights.
    Revoked,
    /// It was cancelled.
    Cancelled,
}

/// One stage of a pipeline's run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageReport {
    /// Its name.
    pub stage: String,
    /// How far it has come.
    pub state: StageState,
    /// How its work ended, without the branches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
}

/// How far a stage has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StageState {
    /// It waits for other stages, or for an earlier run.
    Waiting,
    /// Its work has begun.
    Running,
    /// Its work completed.
    Completed,
    /// Its work had any other outcome.
    Failed,
    /// It will never run.
    Skipped,
    /// The run ended while it was running.
    Cancelled,
}

/// What a watcher sees of an operation.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// A branch is new, has a new attempt or has ended.
    Branch(BranchReport),
    /// A stage has changed its state.
    Stage(StageReport),
    /// The operation has ended.
    Closed(Outcome),
    /// A result came too late to count, and `lateResults` is `record`.
    Late(BranchReport),
}

impl<V, R> Outcome<V, R> {
    /// Whether the completion rule was met.
    pub fn is_completed(&self) -> bool {
        self.status == Status::Completed
    }

    /// The branch of this name.
    pub fn branch(&self, name: &str) -> Option<&BranchReport<R>> {
        self.branches.iter().find(|it| it.branch == name)
    }
}

impl Outcome {
    /// The same outcome, with its value and its results read as Rust types. A `null` value is `None`.
    pub fn typed<V, R>(&self) -> Result<Outcome<V, R>, serde_json::Error>
    where
        V: DeserializeOwned,
        R: DeserializeOwned,
    {
        let typed = |it: &BranchReport| {
            let (branch, peer, error) = (it.branch.clone(), it.peer.clone(), it.error.clone());
            let result = it.result.as_ref().map(json::typed).transpose()?;
            Ok(BranchReport { branch, peer, attempt: it.attempt, state: it.state, result, error })
        };
        Ok(Outcome {
            operation: self.operation,
            status: self.status,
            reason: self.reason,
            detail: self.detail.clone(),
            value: self.value.as_ref().filter(|it| !it.is_null()).map(json::typed).transpose()?,
            branches: self.branches.iter().map(typed).collect::<serde_json::Result<_>>()?,
            stages: self.stages.clone(),
        })
    }
}

/// An outcome's verdict, before it has its particulars.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ending {
    pub status: Status,
    pub reason: Option<Why>,
    pub detail: Option<String>,
}

impl Ending {
    pub fn plain(status: Status) -> Ending {
        Ending { status, reason: None, detail: None }
    }

    pub fn because(status: Status, reason: Why) -> Ending {
        Ending { status, reason: Some(reason), detail: None }
    }

    pub fn failed(reason: Why, detail: impl fmt::Display) -> Ending {
        Ending { detail: Some(detail.to_string()), ..Ending::because(Status::Failed, reason) }
    }

    pub fn rejected(reason: Why, detail: impl fmt::Display) -> Ending {
        Ending { status: Status::Rejected, ..Ending::failed(reason, detail) }
    }

    pub fn of(self, operation: OperationId) -> Outcome {
        let Ending { status, reason, detail } = self;
        let (branches, stages) = (Vec::new(), Vec::new());
        Outcome { operation, status, reason, detail, value: None, branches, stages }
    }
}

macro_rules! displayed_as_in_json {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

displayed_as_in_json!(Status, Why, BranchState, StageState);
