//! The lines that a passing run writes, each exactly once.

use anyhow::{Result, ensure};

use crate::client::scenario::{COURIER_A, COURIER_B, EXHAUSTED, REASSIGN, SUCCESS};
use crate::shared::configuration::DEFAULT_CUSTOMER;
use crate::shared::configuration::NodeName::{
    self, CourierNode1, CourierNode2, CourierSession, CustomerGateway, Dispatch, Tracking,
};
use crate::shared::contracts::Name;
use crate::shared::markers::Marker;

/// How the lines start that say where a node listens. They are not evidence.
pub const LISTENING: &str = "deliverydispatch-listening ";

/// One line of evidence.
pub struct Row {
    /// The line, whole.
    pub line: String,
    /// The nodes of which one writes it. For the client's lines there are none.
    pub writers: Vec<NodeName>,
}

fn row(writers: &[NodeName], marker: Marker) -> Row {
    Row { line: marker.to_string(), writers: writers.to_vec() }
}

/// What the nodes write before the client starts.
pub fn readiness() -> impl Iterator<Item = Row> {
    let actor_route = |target: NodeName| row(&[Dispatch], Marker::ActorRoute(target.to_string()));
    let routes = NodeName::ALL.map(|node| row(&[node], Marker::Route(node)));
    routes.into_iter().chain([CourierNode1, CourierNode2].map(actor_route))
}

/// What the nodes and the client write during the self-check.
pub fn outcomes() -> impl Iterator<Item = Row> {
    let name = |text: &str| -> Name { text.parse().expect("the scenario's ids are valid") };
    let stale =
        Marker::StaleDecision { delivery: name(REASSIGN), courier: name(COURIER_A), attempt: 1 };
    let couriers = [COURIER_A, COURIER_B].map(name).map(|courier| {
        [
            row(&[CourierSession], Marker::CourierBound(courier.clone())),
            row(&[CourierNode1, CourierNode2], Marker::BindRelayed(courier)),
        ]
    });
    let deliveries = [SUCCESS, REASSIGN].map(name).map(|delivery| {
        [
            row(&[Tracking], Marker::TrackedDelivered(delivery.clone())),
            row(&[CustomerGateway], Marker::PushedDelivered(delivery)),
        ]
    });
    couriers.into_iter().chain(deliveries).flatten().chain([
        row(&[CustomerGateway], Marker::CustomerBound(name(DEFAULT_CUSTOMER))),
        row(&[Dispatch], stale),
        row(&[Dispatch], Marker::CandidatesExhausted(name(EXHAUSTED))),
        row(&[], Marker::ReassignmentCompleted),
        row(&[], Marker::EvidenceCompleted),
        row(&[], Marker::Completed),
    ])
}

/// Fails unless `written` has each row once, and no other evidence.
pub fn check_counts(written: &[String]) -> Result<()> {
    let rows: Vec<_> = readiness().chain(outcomes()).map(|row| row.line).collect();
    for row in &rows {
        let count = written.iter().filter(|line| *line == row).count();
        ensure!(count == 1, "`{row}` was written {count} times, not once");
    }
    for line in written.iter().filter(|line| !line.starts_with(LISTENING)) {
        ensure!(rows.contains(line), "`{line}` was written, and is in no row");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_doubled_or_stray_line_fails_the_check() {
        let all: Vec<_> = readiness().chain(outcomes()).map(|row| row.line).collect();
        let with = |line: &str| [&all[..], &[line.to_owned()]].concat();
        assert!(check_counts(&all).is_ok());
        assert!(check_counts(&all[1..]).is_err());
        assert!(check_counts(&with(&all[0])).is_err());
        assert!(check_counts(&with("deliverydispatch-customer bound customer=other")).is_err());
    }
}
