//! The whole sample in one process: start the nodes, run the client, and count the evidence lines.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::sync::watch;

use crate::client::program::ClientOptions;
use crate::client::scenario::{COURIER_A, COURIER_B, EXHAUSTED, REASSIGN, SUCCESS};
use crate::server::program::Embedded;
use crate::shared::configuration::{DEFAULT_CUSTOMER, NodeName, ServerOptions};
use crate::shared::contracts::Name;
use crate::shared::markers::{Log, Marker};

/// Long enough for a courier that answers at once, and short enough to sit through.
const OFFER_DEADLINE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(30);

/// How many times each line has been written.
type Tally = BTreeMap<String, usize>;

/// Fails unless the self-check passes and every expected line is written exactly once.
pub async fn run(output: Log) -> Result<()> {
    let (tally, mut tallied) = watch::channel(Tally::new());
    let log = Log::new(move |marker| {
        output.write(marker);
        tally.send_modify(|tally| *tally.entry(marker.to_string()).or_default() += 1);
    });
    let options =
        ServerOptions { offer_deadline: OFFER_DEADLINE, ..ServerOptions::on_free_ports() };
    let server = Embedded::start(options, log.clone()).await?;

    let checked = async {
        let ready = tallied.wait_for(|tally| check(tally, readiness()).is_ok());
        drop(
            tokio::time::timeout(PATIENCE, ready)
                .await
                .context("the nodes did not get ready")??,
        );
        ClientOptions::for_server(server.urls(), server.evidence()).run(&log).await
    };
    let checked = checked.await;
    // Once the nodes have left, no line is still on its way, so the counts are final.
    let left = server.shut_down().await;
    checked.and(left)?;
    check(&tallied.borrow(), readiness().chain(outcomes()?))
}

fn readiness() -> impl Iterator<Item = Marker> {
    let couriers = [NodeName::CourierNode1, NodeName::CourierNode2];
    let actor_routes = couriers.map(|target| Marker::ActorRoute(target.to_string()));
    NodeName::ALL.map(Marker::Route).into_iter().chain(actor_routes)
}

fn outcomes() -> Result<Vec<Marker>> {
    let mut lines = vec![
        Marker::CustomerBound(DEFAULT_CUSTOMER.parse()?),
        Marker::StaleDecision {
            delivery: REASSIGN.parse()?,
            courier: COURIER_A.parse()?,
            attempt: 1,
        },
        Marker::CandidatesExhausted(EXHAUSTED.parse()?),
        Marker::ReassignmentCompleted,
        Marker::EvidenceCompleted,
        Marker::Completed,
    ];
    for (courier, delivery) in [(COURIER_A, SUCCESS), (COURIER_B, REASSIGN)] {
        let (courier, delivery): (Name, Name) = (courier.parse()?, delivery.parse()?);
        lines.extend([Marker::CourierBound(courier.clone()), Marker::BindRelayed(courier)]);
        lines.extend([
            Marker::TrackedDelivered(delivery.clone()),
            Marker::PushedDelivered(delivery),
        ]);
    }
    Ok(lines)
}

fn check(tally: &Tally, expected: impl Iterator<Item = Marker>) -> Result<()> {
    for line in expected.map(|marker| marker.to_string()) {
        let count = tally.get(&line).copied().unwrap_or(0);
        ensure!(count == 1, "`{line}` was written {count} times, not once");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_or_doubled_line_fails_the_check() {
        let written = |count| Tally::from([(Marker::Completed.to_string(), count)]);
        let passes = |count| check(&written(count), [Marker::Completed].into_iter()).is_ok();
        assert_eq!([0, 1, 2].map(passes), [false, true, false]);
    }
}
