//! Validates offers, and lets through one decision on each.

use super::domain::{OpenOffer, OpenOffers};
use crate::shared::contracts::{
    CourierDecisionMsg, CourierUnavailableMsg, Name, OfferDeliveryMsg, OfferDeliveryNotify,
    OfferDeliveryResultMsg,
};

/// One courier's side of dispatching.
#[derive(Debug)]
pub struct CourierDesk {
    courier: Name,
    offers: OpenOffers,
}

impl CourierDesk {
    /// A courier with no offers.
    pub fn new(courier: Name) -> Self {
        CourierDesk { courier, offers: OpenOffers::default() }
    }

    /// Who it is.
    pub fn courier(&self) -> &Name {
        &self.courier
    }

    /// What to show the courier, or what to tell Dispatch if the offer cannot be taken.
    pub fn offer(
        &mut self,
        offer: OfferDeliveryMsg,
    ) -> Result<(OpenOffer, OfferDeliveryNotify), CourierUnavailableMsg> {
        let OfferDeliveryMsg { delivery_id, courier_id, attempt, pickup_address, dropoff_address } =
            offer;
        let opened = (courier_id == self.courier).then(|| self.offers.open(&delivery_id, attempt));
        match opened.flatten() {
            Some(open) => Ok((
                open,
                OfferDeliveryNotify { courier_id, delivery_id, pickup_address, dropoff_address },
            )),
            None => Err(CourierUnavailableMsg { delivery_id, attempt }),
        }
    }

    /// What to tell Dispatch. A decision on nothing, a second one or a long-forgotten one gives `None`.
    pub fn decide(
        &mut self,
        decision: CourierDecisionMsg,
    ) -> Option<(OpenOffer, OfferDeliveryResultMsg)> {
        let CourierDecisionMsg { delivery_id, accepted, reason, .. } = decision;
        let open = self.offers.close(&delivery_id)?;
        let (courier_id, attempt) = (self.courier.clone(), open.attempt);
        Some((open, OfferDeliveryResultMsg { delivery_id, courier_id, attempt, accepted, reason }))
    }

    /// Drops an offer that will not be answered, and says what Dispatch could be told.
    pub fn withdraw(&mut self, delivery_id: Name) -> Option<(OpenOffer, CourierUnavailableMsg)> {
        let open = self.offers.close(&delivery_id)?;
        Some((open, CourierUnavailableMsg { delivery_id, attempt: open.attempt }))
    }

    /// Drops every offer, and says what to tell Dispatch of each.
    pub fn withdraw_all(&mut self) -> impl Iterator<Item = CourierUnavailableMsg> {
        let refusal = |(delivery_id, OpenOffer { attempt, .. })| CourierUnavailableMsg {
            delivery_id,
            attempt,
        };
        self.offers.close_all().map(refusal)
    }
}
