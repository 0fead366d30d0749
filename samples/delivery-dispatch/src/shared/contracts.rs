//! The JSON contracts. No message says where anything runs.

#![expect(missing_docs, reason = "the fields are named for what they hold")]

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use callboard::prelude::*;
use serde::{Deserialize, Serialize};

const MAX_NAME: usize = 128;

/// The id of a delivery, a courier or a customer: 1 to 128 characters, none a control character.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(Arc<str>);

/// Text that cannot be a [`Name`].
#[message]
#[derive(thiserror::Error)]
#[error("an id has 1 to {MAX_NAME} characters, and no control character")]
pub struct InvalidName;

impl FromStr for Name {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Name, InvalidName> {
        let fits = (1..=MAX_NAME).contains(&text.chars().count());
        if fits && !text.contains(char::is_control) {
            Ok(Name(text.into()))
        } else {
            Err(InvalidName)
        }
    }
}

impl TryFrom<String> for Name {
    type Error = InvalidName;

    fn try_from(text: String) -> Result<Name, InvalidName> {
        text.parse()
    }
}

impl From<&Name> for Arc<str> {
    fn from(name: &Name) -> Self {
        Arc::clone(&name.0)
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The body of `POST /deliveries`.
#[message]
#[serde(rename_all = "camelCase")]
pub struct CreateDeliveryReq {
    pub delivery_id: Name,
    pub customer_id: Name,
    pub pickup_address: String,
    pub dropoff_address: String,
}

/// The delivery has an owner, which will offer it to the couriers.
#[message]
#[serde(rename_all = "camelCase")]
pub struct CreateDeliveryRes {
    pub delivery_id: Name,
}

/// A customer asks to be pushed a delivery's statuses.
#[message]
#[request(SubscribeDeliveryRes)]
#[serde(rename_all = "camelCase")]
pub struct SubscribeDeliveryReq {
    pub delivery_id: Name,
}

/// The customer is subscribed.
#[message]
#[serde(rename_all = "camelCase")]
pub struct SubscribeDeliveryRes {
    pub delivery_id: Name,
}

/// A courier names itself.
#[message]
#[request(BindCourierSessionRes)]
#[serde(rename_all = "camelCase")]
pub struct BindCourierSessionReq {
    pub courier_id: Name,
}

/// Offers for the courier now come to this connection.
#[message]
#[serde(rename_all = "camelCase")]
pub struct BindCourierSessionRes {
    pub courier_id: Name,
}

/// An offer, as the courier sees it.
#[message]
#[serde(rename_all = "camelCase")]
pub struct OfferDeliveryNotify {
    pub courier_id: Name,
    pub delivery_id: Name,
    pub pickup_address: String,
    pub dropoff_address: String,
}

/// A courier's answer to an offer.
#[message]
#[serde(rename_all = "camelCase")]
pub struct CourierDecisionMsg {
    pub delivery_id: Name,
    pub courier_id: Name,
    pub accepted: bool,
    pub reason: Option<String>,
}

/// A status, as the customer sees it.
#[message]
#[serde(rename_all = "camelCase")]
pub struct DeliveryStatusNotify {
    pub delivery_id: Name,
    pub status: DeliveryStatus,
    pub courier_id: Option<Name>,
    pub occurred_at_unix_ms: i64,
}

/// Where a delivery stands, in the order in which it gets there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DeliveryStatus {
    Created,
    Assigned,
    Reassigned,
    Accepted,
    PickedUp,
    Delivered,
    Failed,
}

impl DeliveryStatus {
    /// Whether nothing follows it.
    pub fn is_terminal(self) -> bool {
        matches!(self, DeliveryStatus::Delivered | DeliveryStatus::Failed)
    }
}

/// Gives a delivery to its owner, which is created from it.
#[message]
#[serde(rename_all = "camelCase")]
pub struct AssignDeliveryMsg {
    pub delivery_id: Name,
    pub customer_id: Name,
    pub pickup_address: String,
    pub dropoff_address: String,
}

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

/// An offer, from a delivery's owner to a courier's actor.
#[message]
#[serde(rename_all = "camelCase")]
pub struct OfferDeliveryMsg {
    pub delivery_id: Name,
    pub courier_id: Name,
    pub attempt: i32,
    pub pickup_address: String,
    pub dropoff_address: String,
}

/// A courier's decision, with the attempt that it answers.
#[message]
#[serde(rename_all = "camelCase")]
pub struct OfferDeliveryResultMsg {
    pub delivery_id: Name,
    pub courier_id: Name,
    pub attempt: i32,
    pub accepted: bool,
    pub reason: Option<String>,
}

/// An offer could not be shown to its courier.
#[message]
#[serde(rename_all = "camelCase")]
pub struct CourierUnavailableMsg {
    pub delivery_id: Name,
    pub attempt: i32,
}

/// A status, for Tracking to record.
#[message]
#[request(DeliveryStatusChangedRes)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryStatusChangedReq {
    pub delivery_id: Name,
    pub customer_id: Name,
    pub status: DeliveryStatus,
    pub courier_id: Option<Name>,
    pub occurred_at_unix_ms: i64,
}

/// The delivery's status as Tracking has now recorded it.
#[message]
#[serde(rename_all = "camelCase")]
pub struct DeliveryStatusChangedRes {
    pub delivery_id: Name,
    pub status: DeliveryStatus,
}

/// A recorded status, for the customer's actor.
#[message]
#[serde(rename_all = "camelCase")]
pub struct DeliveryStatusUpdatedMsg {
    pub delivery_id: Name,
    pub customer_id: Name,
    pub status: DeliveryStatus,
    pub courier_id: Option<Name>,
    pub occurred_at_unix_ms: i64,
}

/// Is answered once the customer's actor has handled all that the caller sent it before.
#[message]
#[request(())]
pub struct FlushReq;

/// Subscribes a customer's actor to a delivery. The reply is `false` if it follows too many.
#[message]
#[request(bool)]
#[serde(rename_all = "camelCase")]
pub struct FollowDeliveryReq {
    pub delivery_id: Name,
}
