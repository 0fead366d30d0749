//! What a gateway tells operators about its sessions.

use std::sync::OnceLock;

use callboard_behavior::Fault;
use callboard_cluster::Node;
use metrics::{Gauge, counter, describe_counter, describe_gauge, gauge};

use crate::CloseCode;

const OPEN: &str = "callboard_sessions";
const CLOSED: &str = "callboard_sessions_closed_total";
const REFUSED: &str = "callboard_sessions_refused_total";

/// Makes a new gateway's node show no sessions, as opposed to nothing.
pub(crate) fn announce(node: &Node) {
    describe_gauge!(OPEN, "WebSocket clients that are connected");
    describe_counter!(CLOSED, "Sessions that have ended");
    describe_counter!(REFUSED, "Clients that were not let in");
    open_sessions(node).increment(0);
}

fn open_sessions(node: &Node) -> Gauge {
    gauge!(OPEN, "node" => node.name().to_owned())
}

pub(crate) fn note_denied(node: &Node) {
    note_refusal(node, "denied");
}

pub(crate) fn note_no_room(node: &Node, fault: Fault) {
    note_refusal(node, if fault == Fault::CapacityExceeded { "full" } else { "not_serving" });
}

fn note_refusal(node: &Node, reason: &'static str) {
    counter!(REFUSED, "node" => node.name().to_owned(), "reason" => reason).increment(1);
    tracing::debug!(node = node.name(), reason, "a client was refused");
}

/// Counts a session as open until it is dropped.
pub(crate) struct Counted {
    node: Node,
    open: Gauge,
    reason: OnceLock<&'static str>,
}

impl Counted {
    pub(crate) fn new(node: &Node) -> Self {
        tracing::debug!(node = node.name(), "a session opened");
        let open = open_sessions(node);
        open.increment(1);
        Counted { node: node.clone(), open, reason: OnceLock::new() }
    }

    /// A session for which this is never called, or that had no close at all, was lost.
    pub(crate) fn note_end(&self, by_client: bool, by_server: Option<CloseCode>) {
        let reason = match by_server {
            None if by_client => "client",
            None => return,
            Some(CloseCode::Normal) => "normal",
            Some(CloseCode::GoingAway) => "going_away",
            Some(CloseCode::Protocol | CloseCode::NotText) => "protocol",
            Some(CloseCode::TooLarge) => "too_large",
            Some(CloseCode::Superseded) => "superseded",
            Some(CloseCode::TooSlow) => "too_slow",
            Some(CloseCode::ActorGone) => "actor_gone",
        };
        self.reason.get_or_init(|| reason);
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let (node, reason) = (self.node.name(), self.reason.take().unwrap_or("lost"));
        counter!(CLOSED, "node" => node.to_owned(), "reason" => reason).increment(1);
        self.open.decrement(1);
        tracing::debug!(node, reason, "a session closed");
    }
}
