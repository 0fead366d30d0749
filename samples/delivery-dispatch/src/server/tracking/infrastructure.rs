//! Wires the status handler and the status store.

use std::io;

use anyhow::Result;
use callboard::cluster::{IdState, NodeBuilder, NodeState};
use callboard::prelude::*;
use tokio::time::{Instant, sleep};

use super::application::{Record, TrackingServer};
use crate::server::program::Host;
use crate::shared::configuration::{Customer, RETRY_FOR, RETRY_PAUSE, Tracking};
use crate::shared::contracts::{
    DeliveryStatus, DeliveryStatusChangedReq, DeliveryStatusUpdatedMsg, FlushReq,
};
use crate::shared::evidence::{EvidenceFile, STATUSES};
use crate::shared::markers::{Log, Marker};

/// Starts a Tracking node.
pub async fn start(mut builder: NodeBuilder, host: &Host) -> Result<Node> {
    let statuses = host.evidence.open(STATUSES)?;
    let services = Services { node: builder.node().clone(), statuses, log: host.log.clone() };
    builder.serve_with(Tracking, services, TrackingServer::default);
    Ok(builder.start().await?)
}

/// What the tracking server uses.
#[derive(Clone)]
pub struct Services {
    node: Node,
    statuses: EvidenceFile,
    log: Log,
}

#[task]
impl Record {
    async fn run(self, services: Services) -> io::Result<()> {
        let written = services.statuses.append(&[&self.0]).await;
        written.inspect_err(|error| tracing::error!(%error, "a status could not be recorded"))?;
        if self.0.status == DeliveryStatus::Delivered {
            services.log.write(&Marker::TrackedDelivered(self.0.delivery_id.clone()));
        }
        if let Err(error) = pass_on(&services.node, &self.0).await {
            let DeliveryStatusChangedReq { delivery_id, customer_id, status, .. } = &self.0;
            tracing::error!(?delivery_id, ?customer_id, ?status, %error, "a status did not reach its customer");
        }
        Ok(())
    }
}

/// Waits for a CustomerGateway that is away. It gives up on a Lost customer, so the delivery goes on.
async fn pass_on(node: &Node, recorded: &DeliveryStatusChangedReq) -> Result<()> {
    let (customer, give_up) = (Customer::id(&recorded.customer_id), Instant::now() + RETRY_FOR / 2);
    loop {
        let Err(error) = tell_customer(node, recorded.clone()).await else { return Ok(()) };
        let is_lost = node.state_of(&customer).await == Ok(IdState::Lost);
        if is_lost || Instant::now() >= give_up || node.state() != NodeState::Serving {
            return Err(error);
        }
        sleep(RETRY_PAUSE).await;
    }
}

async fn tell_customer(node: &Node, recorded: DeliveryStatusChangedReq) -> Result<()> {
    let DeliveryStatusChangedReq {
        delivery_id,
        customer_id,
        status,
        courier_id,
        occurred_at_unix_ms,
    } = recorded;
    // A message never creates an actor, and this customer may have yet to connect.
    let customer = Customer::id(&customer_id);
    node.get_or_create(&customer, ()).await?;
    let update = DeliveryStatusUpdatedMsg {
        delivery_id,
        customer_id,
        status,
        courier_id,
        occurred_at_unix_ms,
    };
    node.tell(&customer, update).await?;
    // The next status may come through another Tracking node, and sends have no order across nodes.
    Ok(node.ask(&customer, FlushReq).await?)
}
