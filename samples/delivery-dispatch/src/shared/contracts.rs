//! The JSON contracts, generated from `asyncapi.yaml`. No message says where anything runs.
//!
//! What is written here by hand only passes between the sample's own actors.

#![expect(missing_docs, reason = "the fields are named for what they hold")]

use std::sync::Arc;

use callboard::prelude::*;

include!(concat!(env!("OUT_DIR"), "/contract.rs"));

impl From<&Name> for Arc<str> {
    fn from(name: &Name) -> Self {
        name.as_str().into()
    }
}

impl DeliveryStatus {
    /// Whether nothing follows it.
    pub fn is_terminal(self) -> bool {
        matches!(self, DeliveryStatus::Delivered | DeliveryStatus::Failed)
    }
}

/// An actor's id is not a [`Name`].
#[message]
pub struct InvalidName;

/// Asks whether this is the delivery that goes by its id.
#[message]
#[request(Admission)]
pub struct AdmitDeliveryReq(pub AssignDeliveryMsg);

/// The answer to [`AdmitDeliveryReq`].
#[message]
pub enum Admission {
    /// It is new, or the same again.
    Admitted,
    /// Another delivery has its id.
    Conflict,
    /// Its owner could not be created or reached.
    Unavailable,
}

/// Is answered once the customer's actor has handled all that the caller sent it before.
#[message]
#[request(())]
pub struct FlushReq;
