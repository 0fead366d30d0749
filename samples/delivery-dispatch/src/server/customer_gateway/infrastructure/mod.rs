//! Takes the customer stream, and binds each session to its Customer Actor.

pub mod customer_actor;

use anyhow::Result;
use axum::extract::Query;
use axum::http::request::Parts;
use callboard::cluster::NodeBuilder;
use callboard::gateway::{ClientError, ErrorCode, Gateway, Session};
use callboard::prelude::*;
use serde::Deserialize;

use self::customer_actor::CustomerActor;
use crate::server::program::Host;
use crate::shared::configuration::{Customer, DEFAULT_CUSTOMER, RETENTION};
use crate::shared::contracts::{
    FollowDeliveryReq, Name, SubscribeDeliveryReq, SubscribeDeliveryRes,
};
use crate::shared::markers::{Log, Marker};

/// Starts a CustomerGateway node, and returns it with its gateway, which has yet to listen.
pub async fn start(mut builder: NodeBuilder, host: &Host) -> Result<(Node, Gateway<Name>)> {
    let (log, idle_time) = (host.log.clone(), host.options.idle_time());
    builder
        .host_with(Customer, log.clone(), move |_| Ok(CustomerActor::new(idle_time)))
        .idle_after(RETENTION);
    let node = builder.start().await?;

    let gateway = Gateway::authenticated(&node, identify)
        .on_request(move |session, request| subscribe(session, request, log.clone()))
        .allow_origins(host.origin_rule())
        .share_traces()
        .build();
    Ok((node, gateway))
}

/// The sample has no accounts: a customer names itself in `?customerId=`.
async fn identify(request: Parts) -> Result<Name, ClientError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Parameters {
        customer_id: Option<String>,
    }

    let Query(Parameters { customer_id }) =
        Query::try_from_uri(&request.uri).map_err(ClientError::rejected)?;
    let customer = customer_id.as_deref().unwrap_or(DEFAULT_CUSTOMER).parse();
    customer.map_err(|invalid| ClientError::rejected(format_args!("customerId: {invalid}")))
}

async fn subscribe(
    session: Session<Name>,
    SubscribeDeliveryReq { delivery_id }: SubscribeDeliveryReq,
    log: Log,
) -> Result<SubscribeDeliveryRes, ClientError> {
    let id = Customer::id(session.identity());
    if session.bound(Customer).is_empty() {
        let customer = session.node().get_or_create(&id, ()).await?;
        session.bind(&customer.actor).await?;
        log.write(&Marker::CustomerBound(session.identity().clone()));
    }
    if !session.ask(&id, FollowDeliveryReq { delivery_id: delivery_id.clone() }).await? {
        return Err(ClientError::new(ErrorCode::CapacityExceeded, "too many subscriptions"));
    }
    Ok(SubscribeDeliveryRes { delivery_id })
}
