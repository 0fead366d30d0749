use indexmap::IndexMap;
use serde::Deserialize;

use super::Deadline;
use crate::schema::Schema;

/// A graph of interactions and publications.
///
/// Its pointers start at `/input` or `/stages/NAME/value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline {
    /// Its description.
    pub description: Option<String>,
    /// What a run's input satisfies.
    pub input: Schema,
    /// When a run ends at the latest.
    pub deadline: Deadline,
    /// A pointer into `/input`. Runs with the same value there go one after another.
    pub order_by: Option<String>,
    /// A `receive` operation, each of whose messages starts a run.
    pub on: Option<String>,
    /// The stages, each after all that it waits for.
    pub stages: IndexMap<String, Stage>,
    /// Whether it runs interactions, and all of them go through a stream.
    pub durable: bool,
}

/// One step of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    /// What it does.
    pub work: Work,
    /// The stages that must have completed.
    pub after: Vec<String>,
    /// The stage that must have failed.
    pub on_failure_of: Option<String>,
    /// A pointer to each input or address parameter.
    pub with: IndexMap<String, String>,
    /// Its payload.
    pub payload: StagePayload,
}

impl Stage {
    /// The stages that it waits for, to complete or to fail.
    pub(crate) fn predecessors(&self) -> impl Iterator<Item = &String> {
        self.after.iter().chain(&self.on_failure_of)
    }
}

/// What a stage does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// Runs this interaction.
    Run(String),
    /// Publishes with this operation.
    Publish(String),
}

/// Where a stage's payload comes from.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
pub enum StagePayload {
    /// The value at this pointer.
    Pointer(String),
    /// An object with a pointer for each field.
    Object(IndexMap<String, String>),
}
