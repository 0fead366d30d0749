use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;

use super::{
    Aggregate, Audience, Authorize, Cancel, Completion, Count, Deadline, LateResults, OnTimeout,
    Remaining, Success,
};
use crate::schema::Schema;
use crate::subject::Domain;

/// One way in which a caller's payload reaches peers, and their results become an outcome.
#[derive(Clone, Debug, PartialEq)]
pub struct Interaction {
    /// Its description.
    pub description: Option<String>,
    /// The `send` operation. `None` if it only gathers.
    pub request: Option<String>,
    /// The `receive` operation. `None` if it is one-way.
    pub result: Option<String>,
    /// What the caller gives beside the payload.
    pub inputs: IndexMap<String, Arc<Domain>>,
    /// Who is asked.
    pub audience: Audience,
    /// Who says what is allowed.
    pub authorize: Option<Authorize>,
    /// How the work becomes branches.
    pub distribute: Distribution,
    /// What the caller's payload satisfies.
    pub payload: Schema,
    /// How requests and results travel.
    pub delivery: Delivery,
    /// What happens if only some requests can be sent.
    pub on_partial_dispatch: OnPartialDispatch,
    /// What makes a result a success. With `None`, any valid result is one.
    pub success: Option<Success>,
    /// When it is complete.
    pub complete: Completion,
    /// What that rule counts.
    pub count: Count,
    /// When it ends at the latest.
    pub deadline: Deadline,
    /// The outcome at the deadline.
    pub on_timeout: OnTimeout,
    /// What happens to results after closure.
    pub late_results: LateResults,
    /// How often a branch is tried.
    pub retry: Retry,
    /// How peers are told to stop.
    pub cancel: Option<Cancel>,
    /// What happens to open branches at closure.
    pub remaining: Remaining,
    /// How the results become one value.
    pub aggregate: Aggregate,
    /// A JSON Pointer to the key, in the caller's payload, that makes two calls one operation.
    pub dedupe: Option<String>,
    /// How long a closed operation is kept.
    pub retain: Duration,
    /// The port that does the business work.
    pub handler: Option<String>,
}

impl Interaction {
    /// How many branches it has, if the contract alone says so.
    pub(crate) fn fixed_branches(&self) -> Option<usize> {
        match &self.distribute {
            Distribution::One | Distribution::Any(_) => Some(1),
            Distribution::Each => self.audience.members.fixed_size(),
            Distribution::Branches(branches) => Some(branches.len()),
            Distribution::Split(_) | Distribution::None => None,
        }
    }
}

/// How the work becomes branches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// One, for the only peer.
    One,
    /// One for each peer.
    Each,
    /// One, which one peer at a time holds.
    Any(Anycast),
    /// These, by name.
    Branches(IndexMap<String, Branch>),
    /// One for each element of the array at this JSON Pointer, dealt round the audience.
    Split(String),
    /// Those that the caller gives. Nothing is sent.
    None,
}

/// How one peer comes to hold the work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anycast {
    /// How it is picked.
    pub select: Select,
    /// The policy that says who can be.
    pub eligible: Option<String>,
    /// How long its claim lasts unless it is renewed.
    pub claim: Duration,
    /// How often it renews its claim.
    pub renew: Duration,
}

/// How an anycast's peer is picked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Select {
    /// The first that is eligible.
    #[default]
    First,
    /// Each in turn.
    RoundRobin,
    /// By the selector of this name.
    Port(String),
}

/// A declared branch.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Branch {
    /// Who gets it.
    pub peer: String,
    /// A JSON Pointer to its part of the caller's payload.
    #[serde(default)]
    pub payload: String,
}

/// How requests and results travel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// On Core NATS, with the operation's state in memory.
    Core,
    /// Through a stream, with the operation's state stored.
    Stream {
        /// The stream's name.
        stream: String,
        /// How long a request waits for its peer.
        expire: Option<Duration>,
    },
}

/// How often a branch is tried.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retry {
    /// The most attempts, the first included.
    pub attempts: usize,
    /// How long one attempt may take. With `None`, until the deadline.
    pub timeout: Option<Duration>,
    /// The pause before the next attempt. With `None`, there is none.
    pub backoff: Option<Backoff>,
}

/// A growing pause between attempts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Backoff {
    /// The first pause.
    pub initial: Duration,
    /// What each pause is multiplied by.
    pub factor: f64,
    /// The longest pause. Unless it is declared, it is the longest deadline.
    pub max: Duration,
}

/// What happens if only some requests can be sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnPartialDispatch {
    /// The operation goes on with those.
    #[default]
    Continue,
    /// The operation fails.
    Abort,
}
