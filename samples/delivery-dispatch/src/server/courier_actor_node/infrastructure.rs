//! Wires the Courier Entry Spot, the Courier Actor and its typed handlers.

use std::time::Duration;

use anyhow::Result;
use callboard::cluster::NodeBuilder;
use callboard::prelude::*;

use super::application::CourierDesk;
use crate::server::program::Host;
use crate::shared::configuration::{Courier, Delivery, RETENTION};
use crate::shared::contracts::{
    CourierDecisionMsg, CourierUnavailableMsg, InvalidName, Name, OfferDeliveryMsg,
    OfferDeliveryNotify, OfferDeliveryResultMsg,
};
use crate::shared::markers::{Log, Marker};

/// Starts a node that hosts couriers.
pub async fn start(mut builder: NodeBuilder, host: &Host) -> Result<Node> {
    let keep_offers = host.options.idle_time();
    builder
        .host_with(Courier, host.log.clone(), move |entry| courier_entry_spot(entry, keep_offers))
        .idle_after(RETENTION);
    Ok(builder.start().await?)
}

fn courier_entry_spot(
    entry: Entry<Courier>,
    keep_offers: Duration,
) -> Result<CourierActor, InvalidName> {
    Ok(CourierActor::new(entry.id.key().parse().map_err(|_| InvalidName)?, keep_offers))
}

/// One courier, whether or not it is connected.
pub struct CourierActor {
    desk: CourierDesk,
    keep_offers: Duration,
}

/// The timer after which an unanswered offer is dropped.
#[derive(Debug, PartialEq)]
pub struct ForgetOffer(Name);

/// What a [`CourierActor`] does.
#[effects]
#[expect(missing_docs, reason = "each variant holds its own description")]
pub enum CourierEffect {
    Show(Push<OfferDeliveryNotify>),
    Result(RemoteTell<Id<Delivery>, OfferDeliveryResultMsg>),
    Unavailable(RemoteTell<Id<Delivery>, CourierUnavailableMsg>),
    Forget(Timer<ForgetOffer>),
    Log(Exec<Marker>),
}

#[behavior(effects = CourierEffect, resources = Log)]
impl CourierActor {
    fn bound(&mut self, _: Bound) -> Acted<Self> {
        send(Marker::BindRelayed(self.desk.courier().clone()).exec())
    }

    fn offered(&mut self, offer: OfferDeliveryMsg) -> Acted<Self> {
        match self.desk.offer(offer) {
            Ok((open, notify)) => {
                let forget = ForgetOffer(notify.delivery_id.clone());
                let forget = Timer::labelled(open.number, self.keep_offers, forget);
                Ok(Actions::cont().with_send(forget).with_send(Push(notify)))
            }
            Err(refusal) => send(Delivery::id(&refusal.delivery_id).tell(refusal)),
        }
    }

    fn decided(&mut self, decision: CourierDecisionMsg) -> Acted<Self> {
        let Some((open, result)) = self.desk.decide(decision) else { return Ok(Actions::cont()) };
        let result = Delivery::id(&result.delivery_id).tell(result);
        Ok(Actions::cont().with_send(Timer::Cancel(open.number)).with_send(result))
    }

    fn not_connected(&mut self, bounced: Bounced<OfferDeliveryNotify, Client>) -> Acted<Self> {
        let withdrawn = self.desk.withdraw(bounced.message.delivery_id);
        let Some((open, refusal)) = withdrawn else { return Ok(Actions::cont()) };
        let refusal = Delivery::id(&refusal.delivery_id).tell(refusal);
        Ok(Actions::cont().with_send(Timer::Cancel(open.number)).with_send(refusal))
    }

    fn forget(&mut self, Fired(ForgetOffer(delivery)): Fired<ForgetOffer>) {
        self.desk.withdraw(delivery);
    }

    /// The courier's next life will know nothing of these offers, so their deliveries move on now.
    #[on_stop]
    fn stop(&mut self) -> Acted<Self> {
        let refusals = self.desk.withdraw_all().map(|it| Delivery::id(&it.delivery_id).tell(it));
        Ok(Actions::cont().with_sends(refusals))
    }
}

impl CourierActor {
    /// A courier that forgets an unanswered offer after `keep_offers`.
    pub fn new(courier: Name, keep_offers: Duration) -> Self {
        CourierActor { desk: CourierDesk::new(courier), keep_offers }
    }
}
