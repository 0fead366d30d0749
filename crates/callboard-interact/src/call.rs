//! What a caller asks for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use callboard_behavior::Task;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Coordinator, Halted, Outcome};

/// One call of an interaction or a pipeline.
///
/// Async code gives it to a [`Coordinator`]. It is also a [`Task`], so an actor whose resources
/// provide a coordinator returns `call.start()` as an effect, and gets the outcome in `Done<Interact>`.
#[derive(Clone, Debug, PartialEq)]
#[must_use = "give it to a coordinator, or return its `start()` from a handler"]
pub struct Interact {
    pub(crate) origin: Origin,
    pub(crate) payload: Result<Value, String>,
    pub(crate) deadline: Option<Duration>,
    pub(crate) branches: Vec<(String, String)>,
}

/// Who called what, as ports see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// The interaction or the pipeline.
    pub name: Arc<str>,
    /// The caller, unless it is anonymous.
    pub caller: Option<String>,
    /// The inputs, each within its domain.
    pub inputs: BTreeMap<String, String>,
    /// What led to the call. For a stage, that is its run.
    pub cause: Option<String>,
    /// The W3C trace context.
    pub traceparent: Option<String>,
}

impl Interact {
    /// An anonymous call with no inputs, whose payload is `null`.
    pub fn new(name: &str) -> Self {
        let (name, inputs) = (name.into(), BTreeMap::new());
        let origin = Origin { name, caller: None, inputs, cause: None, traceparent: None };
        Interact { origin, payload: Ok(Value::Null), deadline: None, branches: Vec::new() }
    }

    /// Gives one of the declared `inputs`.
    pub fn input(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.origin.inputs.insert(name.into(), value.into());
        self
    }

    /// Gives the payload, or a pipeline's input. One that has no JSON form rejects the call.
    pub fn payload(self, payload: impl Serialize) -> Self {
        Interact { payload: serde_json::to_value(payload).map_err(|it| it.to_string()), ..self }
    }

    /// Says who calls. The coordinator takes this on trust, and shows it to the policies.
    pub fn caller(mut self, caller: impl Into<String>) -> Self {
        self.origin.caller = Some(caller.into());
        self
    }

    /// Chooses a deadline within the contract's bounds.
    pub fn deadline(self, from_admission: Duration) -> Self {
        Interact { deadline: Some(from_admission), ..self }
    }

    /// Adds a branch to a gather. With none, each member of the audience gets one.
    pub fn branch(mut self, name: impl Into<String>, peer: impl Into<String>) -> Self {
        self.branches.push((name.into(), peer.into()));
        self
    }

    /// Says what led to the call. Peers get it as `Callboard-Cause`.
    pub fn cause(mut self, cause: impl Into<String>) -> Self {
        self.origin.cause = Some(cause.into());
        self
    }

    /// Gives the W3C trace context, which peers get as `traceparent`. The default is the caller's own.
    pub fn traceparent(mut self, traceparent: impl Into<String>) -> Self {
        self.origin.traceparent = Some(traceparent.into());
        self
    }
}

impl Task for Interact {
    type Uses = Coordinator;
    type Output = Result<Outcome, Halted>;

    async fn run(self, coordinator: Coordinator) -> Self::Output {
        coordinator.run(self).await
    }
}
