//! Orders a status's way: validate it, record it, pass it on, and only then acknowledge it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use anyhow::Result;
use callboard::cluster::{IdState, NodeState};
use callboard::prelude::*;
use tokio::time::{Instant, sleep};

use super::domain::may_follow;
use crate::shared::configuration::{CALLS_AT_ONCE, Customer, RETENTION, RETRY_FOR, RETRY_PAUSE};
use crate::shared::contracts::{
    DeliveryStatus, DeliveryStatusChangedReq, DeliveryStatusChangedRes, DeliveryStatusUpdatedMsg,
    FlushReq, Name,
};
use crate::shared::evidence::EvidenceFile;
use crate::shared::markers::{Log, Marker};

/// The server of the tracking channel.
///
/// It works on many deliveries at once. Each one's statuses stay in order because Dispatch waits for
/// every acknowledgement.
#[derive(Debug, Default)]
pub struct TrackingServer {
    /// Each delivery's latest status, and the label of the timer that forgets it.
    latest: BTreeMap<Name, (DeliveryStatusChangedReq, u64)>,
    recording: BTreeSet<Name>,
    labels: u64,
}

/// The task that writes a status to the evidence store, and sends it to the customer's actor.
#[derive(Debug, PartialEq)]
pub struct Record(pub DeliveryStatusChangedReq);

/// The timer after which a delivery is forgotten. Each of its statuses sets it anew.
#[derive(Debug, PartialEq)]
pub struct Forget(Name);

/// What a [`TrackingServer`] does.
#[effects]
#[expect(missing_docs, reason = "each variant holds its own description")]
pub enum TrackingEffect {
    Record(Run<Record, Call<DeliveryStatusChangedReq>>),
    Forget(Timer<Forget>),
    Reply(Reply<DeliveryStatusChangedReq>),
}

// A call that is dropped fails at once, and Dispatch tries it again.
#[behavior(effects = TrackingEffect, resources = Services)]
impl TrackingServer {
    fn changed(&mut self, call: Call<DeliveryStatusChangedReq>) -> Acted<Self> {
        if let Some((latest, _)) = self.latest.get(&call.delivery_id)
            && (*latest == call.body || !may_follow(latest.status, call.status))
        {
            return send(call.reply(acknowledgement(latest)));
        }
        if !self.recording.insert(call.delivery_id.clone()) {
            return Ok(Actions::cont());
        }
        send(Record(call.body.clone()).start().carrying(call).concurrent(CALLS_AT_ONCE))
    }

    fn recorded(
        &mut self,
        Done(written, call): Done<Record, Call<DeliveryStatusChangedReq>>,
    ) -> Acted<Self> {
        self.recording.remove(&call.delivery_id);
        if written.is_err() {
            return Ok(Actions::cont());
        }
        let (delivery, status) = (call.delivery_id.clone(), call.body.clone());
        self.labels += 1;
        let label = self.latest.get(&delivery).map_or(self.labels, |(_, label)| *label);
        let reply = call.reply(acknowledgement(&status));
        self.latest.insert(delivery.clone(), (status, label));
        let forget = Timer::labelled(label, RETENTION, Forget(delivery));
        Ok(Actions::cont().with_send(reply).with_send(forget))
    }

    fn forget(&mut self, Fired(Forget(delivery)): Fired<Forget>) {
        self.latest.remove(&delivery);
    }
}

fn acknowledgement(recorded: &DeliveryStatusChangedReq) -> DeliveryStatusChangedRes {
    DeliveryStatusChangedRes { delivery_id: recorded.delivery_id.clone(), status: recorded.status }
}

/// What the tracking server uses.
#[derive(Clone)]
pub struct Services {
    pub(super) node: Node,
    pub(super) statuses: EvidenceFile,
    pub(super) log: Log,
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
