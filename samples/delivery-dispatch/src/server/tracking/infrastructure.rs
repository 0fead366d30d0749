//! Wires the status handler and the status store.

use anyhow::Result;
use callboard::cluster::NodeBuilder;
use callboard::prelude::*;

use super::application::{Services, TrackingServer};
use crate::server::program::Host;
use crate::shared::configuration::Tracking;
use crate::shared::evidence::STATUSES;

/// Starts a Tracking node.
pub async fn start(mut builder: NodeBuilder, host: &Host) -> Result<Node> {
    let statuses = host.evidence.open(STATUSES)?;
    let services = Services { node: builder.node().clone(), statuses, log: host.log.clone() };
    builder.serve_with(Tracking, services, TrackingServer::default);
    Ok(builder.start().await?)
}
