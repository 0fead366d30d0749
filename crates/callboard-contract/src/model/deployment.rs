use std::time::Duration;

use serde::Deserialize;

use crate::schema::Schema;
use crate::subject::Subject;

/// Something that the deployment supplies.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// What it does.
    pub kind: PortKind,
    /// The version of its interface.
    pub version: String,
    /// Its description.
    pub description: Option<String>,
    /// What a handler takes, or one of the results that a reducer takes.
    pub input: Schema,
    /// What a handler or a reducer gives.
    pub output: Schema,
    /// What a handler may do, in prose.
    pub effects: Vec<String>,
    /// A handler's preconditions, in prose.
    pub requires: Vec<String>,
    /// A handler's postconditions, in prose.
    pub ensures: Vec<String>,
}

/// What a port does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PortKind {
    /// Lists the members of a group or a scope.
    Resolver,
    /// Allows or denies.
    Policy,
    /// Picks an anycast's peer.
    Selector,
    /// Makes one value of the results.
    Reducer,
    /// Does the business work.
    Handler,
}

impl PortKind {
    /// Its name in a contract.
    pub fn name(self) -> &'static str {
        ["resolver", "policy", "selector", "reducer", "handler"][self as usize]
    }
}

/// A JetStream stream that is expected to exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    /// What it stores.
    pub subjects: Vec<Subject>,
    /// When it lets a message go.
    pub retention: Retention,
    /// Where it keeps messages.
    pub storage: Storage,
    /// How many servers hold it.
    pub replicas: usize,
    /// How long it keeps a message. `None` is for ever.
    pub max_age: Option<Duration>,
    /// How long its consumers wait for an acknowledgement.
    pub ack_wait: Duration,
    /// How often its consumers deliver a message. `None` has no limit.
    pub max_deliver: Option<usize>,
}

/// When a stream lets a message go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Retention {
    /// At its limits.
    #[default]
    Limits,
    /// Once every consumer has it.
    Interest,
    /// Once one consumer has it.
    Workqueue,
}

/// Where a stream keeps messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Storage {
    /// On disk.
    #[default]
    File,
    /// In memory.
    Memory,
}
