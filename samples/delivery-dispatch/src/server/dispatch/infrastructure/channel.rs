//! The dispatch channel. Any Dispatch node serves it, by finding or making the delivery's owner.

use callboard::prelude::*;

use crate::shared::configuration::{CALLS_AT_ONCE, Delivery};
use crate::shared::contracts::{Admission, AdmitDeliveryReq, AssignDeliveryMsg};

pub(super) struct DispatchServer;

#[behavior(effects = ReplyAfter<Admit>, resources = Node)]
impl DispatchServer {
    fn admit(&mut self, call: Call<AdmitDeliveryReq>) -> Acted<Self> {
        let admit = Admit(call.0.clone());
        send(call.reply_after(admit).concurrent(CALLS_AT_ONCE))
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
