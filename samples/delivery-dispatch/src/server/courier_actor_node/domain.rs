//! The rules for the offers that a courier holds.

use std::collections::BTreeMap;

use crate::shared::configuration::MAX_PER_ACTOR;
use crate::shared::contracts::Name;

/// The offers that a courier has been shown and has not answered.
///
/// It knows no deadlines. Whether an answer came in time is for Dispatch to say.
#[derive(Debug, Default)]
pub struct OpenOffers {
    by_delivery: BTreeMap<Name, OpenOffer>,
    opened: u64,
}

/// One of [`OpenOffers`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OpenOffer {
    /// Dispatch's number for it.
    pub attempt: i32,
    /// The courier's own number for the delivery.
    pub number: u64,
}

impl OpenOffers {
    /// Takes an offer, in place of any earlier one of that delivery, unless there are too many.
    pub fn open(&mut self, delivery: &Name, attempt: i32) -> Option<OpenOffer> {
        if self.by_delivery.len() >= MAX_PER_ACTOR {
            return None;
        }
        self.opened += 1;
        let fresh = OpenOffer { attempt, number: self.opened };
        let offer = self.by_delivery.entry(delivery.clone()).or_insert(fresh);
        offer.attempt = attempt;
        Some(*offer)
    }

    /// Ends an offer. Only the first call finds it.
    pub fn close(&mut self, delivery: &Name) -> Option<OpenOffer> {
        self.by_delivery.remove(delivery)
    }

    /// Ends every offer.
    pub fn close_all(&mut self) -> impl Iterator<Item = (Name, OpenOffer)> {
        std::mem::take(&mut self.by_delivery).into_iter()
    }
}
