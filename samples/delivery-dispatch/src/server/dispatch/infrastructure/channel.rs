//! The dispatch channel. Any Dispatch node serves it, by passing each call to the delivery's owner.

use callboard::prelude::*;

use crate::shared::configuration::{CALLS_AT_ONCE, Delivery};
use crate::shared::contracts::{
    Admission, AdmitDeliveryReq, AssignDeliveryMsg, CourierUnavailableMsg, OfferDeliveryResultMsg,
};

pub(super) struct DispatchServer;

#[effects]
pub(super) enum DispatchServerEffect {
    Admit(ReplyAfter<Admit>),
    Result(RemoteTell<Id<Delivery>, OfferDeliveryResultMsg>),
    Unavailable(RemoteTell<Id<Delivery>, CourierUnavailableMsg>),
}

#[behavior(effects = DispatchServerEffect, resources = Node)]
impl DispatchServer {
    fn admit(&mut self, call: Call<AdmitDeliveryReq>) -> Acted<Self> {
        let admit = Admit(call.0.clone());
        send(call.reply_after(admit).concurrent(CALLS_AT_ONCE))
    }

    fn result(&mut self, result: OfferDeliveryResultMsg) -> Acted<Self> {
        send(Delivery::id(&result.delivery_id).tell(result))
    }

    fn unavailable(&mut self, message: CourierUnavailableMsg) -> Acted<Self> {
        send(Delivery::id(&message.delivery_id).tell(message))
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct Admit(AssignDeliveryMsg);

#[task]
impl Admit {
    /// Of callers that race with one id, one creates the owner. The others ask it.
    async fn run(self, node: Node) -> Admission {
        let id = Delivery::id(&self.0.delivery_id);
        match node.get_or_create(&id, self.0.clone()).await {
            Ok(owner) if owner.created => Admission::Admitted,
            Ok(_) => {
                node.ask(&id, AdmitDeliveryReq(self.0)).await.unwrap_or(Admission::Unavailable)
            }
            Err(_) => Admission::Unavailable,
        }
    }
}
