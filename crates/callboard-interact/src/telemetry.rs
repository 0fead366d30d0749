//! What a coordinator tells operators about its operations.

use std::sync::Arc;
use std::time::Duration;

use metrics::{
    Gauge, Label, counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram,
};

use crate::executor::Context;
use crate::{Outcome, Status};

const HELD: &str = "callboard_operations";
const CLOSED: &str = "callboard_operations_total";
const DURATION: &str = "callboard_operation_seconds";

/// Shows how much of a coordinator's capacity is used, and none once it is dropped.
pub(crate) struct Load(Gauge);

impl Load {
    pub fn new(coordinator: &Arc<str>) -> Self {
        describe_gauge!(HELD, "Operations that are open, or are kept for their dedupe key");
        describe_counter!(CLOSED, "Operations that have ended, and calls that were rejected");
        describe_histogram!(DURATION, "The time from an operation's admission to its outcome");
        Load(gauge!(HELD, "coordinator" => Arc::clone(coordinator)))
    }

    pub fn set(&self, operations: usize) {
        self.0.set(operations as f64);
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl Context {
    /// `took` is `None` for a call that was never admitted.
    pub fn note_outcome(&self, name: &Arc<str>, outcome: &Outcome, took: Option<Duration>) {
        let Outcome { operation, status, reason, .. } = outcome;
        let coordinator = &*self.name;
        tracing::debug!(coordinator, name = &**name, %operation, %status, ?reason, "an operation closed");

        // A caller can make up any number of names.
        let name = match self.plans.has(name) {
            true => Label::new("name", Arc::clone(name)),
            false => Label::new("name", "(unknown)"),
        };
        let status = match status {
            Status::Completed => "completed",
            Status::Partial => "partial",
            Status::Failed => "failed",
            Status::Cancelled => "cancelled",
            Status::Rejected => "rejected",
        };
        let coordinator = Label::new("coordinator", Arc::clone(&self.name));
        if let Some(took) = took {
            histogram!(DURATION, vec![coordinator.clone(), name.clone()]).record(took);
        }
        counter!(CLOSED, vec![coordinator, name, Label::new("status", status)]).increment(1);
    }
}
