//! Wires the HTTP API, the dispatch channel, the deliveries' owners and the evidence store.

mod channel;
mod http;
mod publish;

use std::collections::BTreeSet;

use anyhow::Result;
use callboard::cluster::{NodeBuilder, NodeState};
use callboard::prelude::*;

pub use http::listen;
pub use publish::Services;

use self::channel::DispatchServer;
use super::application::DispatchWorker;
use crate::server::program::Host;
use crate::shared::configuration::{Courier, Delivery, Dispatch, ServerOptions};
use crate::shared::evidence::ATTEMPTS;
use crate::shared::markers::{Log, Marker};

/// Starts a Dispatch node. [`listen`] then gives it its HTTP API.
pub async fn start(mut builder: NodeBuilder, host: &Host) -> Result<Node> {
    let attempts = host.evidence.open(ATTEMPTS)?;
    let services = Services { node: builder.node().clone(), attempts, log: host.log.clone() };
    let ServerOptions { couriers, offer_deadline, .. } = host.options.clone();

    builder.serve_with(Dispatch, builder.node().clone(), || DispatchServer);
    builder
        .host_with(Delivery, services, move |entry| {
            Ok(DispatchWorker::new(entry.input, couriers.clone(), offer_deadline))
        })
        // Deadlines and couriers' decisions bring no trace, and belong to the delivery's all the same.
        .keep_trace();
    let node = builder.start().await?;

    tokio::spawn(announce_courier_nodes(node.clone(), host.log.clone()));
    Ok(node)
}

/// Readiness is passive: this watches what the node already knows, and sends nothing.
async fn announce_courier_nodes(node: Node, log: Log) {
    let (mut peers, mut announced) = (node.peers(), BTreeSet::new());
    while node.state() == NodeState::Serving {
        for peer in peers.borrow_and_update().clone().iter().filter(|peer| peer.hosts(Courier)) {
            if announced.insert(peer.name().to_owned()) {
                log.write(&Marker::ActorRoute(peer.name().to_owned()));
            }
        }
        let _ = peers.changed().await;
    }
}
