//! Orders a status's way: validate it, record it, pass it on, and only then acknowledge it.

use std::collections::{BTreeMap, BTreeSet};

use callboard::prelude::*;

use super::domain::may_follow;
use super::infrastructure::Services;
use crate::shared::configuration::{CALLS_AT_ONCE, RETENTION};
use crate::shared::contracts::{DeliveryStatusChangedReq, DeliveryStatusChangedRes, Name};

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
