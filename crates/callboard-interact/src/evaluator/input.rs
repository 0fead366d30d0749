//! All that the evaluator is ever told. These types are the journal's format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Flow, Rules};
use crate::id::{Secret, Ticket};
use crate::json::Json;
use crate::{OperationId, Origin, Outcome};

/// A moment since 1970, or a span, in milliseconds.
pub(crate) type Millis = u64;
pub(crate) type Name = Arc<str>;

/// One input to one operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub at: Millis,
    pub id: OperationId,
    pub input: Input,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Input {
    Admit(Box<Admission>),
    /// Time has passed.
    Tick,
    /// A new process has taken over, so whatever was under way is asked for again.
    Resume,
    /// A patient run's time starts. A replay cannot work out when, once earlier runs are trimmed.
    Begin,
    /// It closed at an earlier time than it was known to, and is retained from now.
    Keep,
    Cancel,
    Revoke(Name),
    Surveyed(Result<Vec<Candidate>, String>),
    Selected(Result<Name, String>),
    Reduced(Result<Value, String>),
    Dispatched {
        attempt: usize,
        receipt: Receipt,
    },
    Heard {
        ticket: Ticket,
        peer: Name,
        signal: Signal,
    },
    StageEnded {
        stage: usize,
        outcome: Box<Outcome>,
    },
}

/// A call that has passed the checks that need no audience.
///
/// It carries its rules, so an operation ends under those that it began with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Admission {
    pub origin: Arc<Origin>,
    pub secret: Secret,
    pub timeout: Millis,
    pub retain: Millis,
    pub is_durable: bool,
    pub claim: Option<KeyClaim>,
    pub task: Task,
}

/// A `dedupe` key with its interaction and its caller, and the rest of the call, each as a digest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct KeyClaim {
    pub key: u128,
    pub call: u128,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Task {
    Interaction {
        rules: Arc<Rules>,
        work: Work,
        /// `None` if the audience is listed at dispatch.
        roster: Option<Vec<Candidate>>,
        /// Where in the audience a round-robin starts.
        turn: usize,
    },
    Pipeline {
        flow: Arc<Flow>,
        input: Value,
        /// Runs in one lane go one after another.
        lane: Option<u128>,
        /// Whether its time runs from its turn in that lane, as nobody waits for it meanwhile.
        #[serde(default)]
        is_patient: bool,
    },
}

/// What becomes branches once the audience is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Work {
    /// One for each peer. A gather's payloads are `null`, and are never sent.
    Each(Json),
    /// One, which one peer at a time holds.
    Any(Json),
    /// One for each payload, dealt round the audience.
    Split(Vec<Json>),
    Named(Vec<Part>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub name: Name,
    pub peer: Name,
    pub payload: Json,
}

/// A member whom the policies allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Candidate {
    pub peer: Name,
    pub is_online: bool,
}

/// What became of a request on its way out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Receipt {
    Confirmed,
    Failed(String),
    Denied,
}

/// What came on a reply subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Signal {
    /// A result that fits its schema.
    Result(Value),
    Error {
        message: String,
        is_transient: bool,
    },
    /// A result has come, and is before the policy.
    Arrived,
    /// A result from a peer whom the policy no longer allows.
    Denied,
    NoResponders,
    Working,
    Stopped,
}
