//! Takes the courier stream, binds each session to its courier's actor, and relays decisions.

use anyhow::Result;
use callboard::cluster::NodeBuilder;
use callboard::gateway::{Bind, ClientError, Gateway, Session};
use callboard::prelude::*;

use crate::server::program::Host;
use crate::shared::configuration::Courier;
use crate::shared::contracts::{BindCourierSessionReq, BindCourierSessionRes, CourierDecisionMsg};
use crate::shared::markers::{Log, Marker};

/// Starts a CourierSession node, and returns it with its gateway, which has yet to listen.
pub async fn start(builder: NodeBuilder, host: &Host) -> Result<(Node, Gateway)> {
    let (node, log) = (builder.start().await?, host.log.clone());
    // The sample has no accounts: a courier names itself in its bind.
    let gateway = Gateway::anonymous(&node)
        .on_request(move |session, request| bind(session, request, log.clone()))
        .on_send(decide)
        .allow_origins(host.origin_rule())
        .share_traces()
        .build();
    Ok((node, gateway))
}

async fn bind(
    session: Session,
    BindCourierSessionReq { courier_id }: BindCourierSessionReq,
    log: Log,
) -> Result<BindCourierSessionRes, ClientError> {
    let courier = session.node().get_or_create(&Courier::id(&courier_id), ()).await?;
    if session.bind(&courier.actor).await? == Bind::New {
        log.write(&Marker::CourierBound(courier_id.clone()));
    }
    Ok(BindCourierSessionRes { courier_id })
}

async fn decide(session: Session, decision: CourierDecisionMsg) -> Result<(), ClientError> {
    let (courier, bound) = (Courier::id(&decision.courier_id), session.bound(Courier));
    if !bound.is_empty() && !bound.contains(&courier) {
        return Err(ClientError::forbidden(
            "`courierId` is not the courier that this session bound",
        ));
    }
    Ok(session.tell(&courier, decision).await?)
}
