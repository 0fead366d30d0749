//! Composes the nodes and their public endpoints.

use std::io;

use anyhow::{Context, Result};
use callboard::cluster::NodeBuilder;
use callboard::observe::Monitor;
use callboard::prelude::*;
use tempfile::TempDir;

use super::page::Page;
use super::{
    courier_actor_node, courier_session, customer_gateway, dispatch, monitoring, tracking,
};
use crate::shared::configuration::{NodeName, ServerOptions, Urls};
use crate::shared::evidence::Evidence;
use crate::shared::markers::{Log, Marker};

/// What a role needs to start its node.
pub struct Host {
    /// The cluster to join.
    pub cluster: Cluster,
    /// The command line.
    pub options: ServerOptions,
    /// The evidence store.
    pub evidence: Evidence,
    /// Watches every node that is started.
    pub monitor: Monitor,
    /// Where markers go.
    pub log: Log,
    /// The page, which only `serve` opens.
    pub page: Page,
}

impl Host {
    /// Also returns the evidence store if it is a temporary one, which lasts until that is dropped.
    pub(super) async fn new(
        cluster: Cluster,
        options: ServerOptions,
        log: Log,
    ) -> Result<(Host, Option<TempDir>)> {
        let (evidence, temporary) = match &options.evidence {
            Some(directory) => (directory.clone(), None),
            None => {
                let temporary = TempDir::with_prefix("delivery-dispatch-")?;
                (temporary.path().to_owned(), Some(temporary))
            }
        };
        let (evidence, monitor) = (Evidence::Directory(evidence), Monitor::new());
        if let Some(address) = options.monitor {
            monitoring::listen(&monitor, address, &log).await?;
        }
        Ok((Host { cluster, options, evidence, monitor, log, page: Page::default() }, temporary))
    }

    /// The rule for a browser's `Origin`: the page's own, and those of `--allow-origin`.
    pub fn origin_rule(&self) -> impl Fn(&str) -> bool + use<> {
        let (page, is_listed) = (self.page.clone(), self.options.origin_rule());
        move |origin| page.origin() == Some(origin) || is_listed(origin)
    }

    /// Starts one node, and notes in `urls` where it listens.
    pub async fn start(&self, name: NodeName, urls: &mut Urls) -> Result<Node> {
        let builder = self.cluster.node(&name.to_string());
        let node = builder.node().clone();
        self.monitor.watch_node(&node);
        let started = self.start_role(name, builder, urls).await;
        if started.is_err() {
            // It may have joined before it found its port taken.
            node.leave().await;
        }
        started
    }

    async fn start_role(&self, name: NodeName, node: NodeBuilder, urls: &mut Urls) -> Result<Node> {
        let listening = |kind, noted: &mut String, address, url: io::Result<String>| {
            *noted = url.with_context(|| format!("listening on {address}"))?;
            self.log.write(&Marker::Listening { kind, url: noted.clone() });
            anyhow::Ok(())
        };
        let ServerOptions { http, courier, customer, .. } = self.options;
        let node = match name {
            NodeName::Tracking => tracking::infrastructure::start(node, self).await?,
            NodeName::CourierNode1 | NodeName::CourierNode2 => {
                courier_actor_node::infrastructure::start(node, self).await?
            }
            NodeName::CustomerGateway => {
                let (node, gateway) = customer_gateway::infrastructure::start(node, self).await?;
                let url = gateway.listen_on(customer).await.map(|it| it.url());
                listening("customer", &mut urls.customer, customer, url).map(|()| node)?
            }
            NodeName::CourierSession => {
                let (node, gateway) = courier_session::infrastructure::start(node, self).await?;
                let url = gateway.listen_on(courier).await.map(|it| it.url());
                listening("courier", &mut urls.courier, courier, url).map(|()| node)?
            }
            NodeName::Dispatch => {
                let node = dispatch::infrastructure::start(node, self).await?;
                let monitoring = monitoring::routes(&self.monitor)?;
                let url =
                    dispatch::infrastructure::listen(&node, http, &self.page, monitoring).await;
                listening("http", &mut urls.http, http, url).map(|()| node)?
            }
        };
        self.log.write(&Marker::Route(name));
        Ok(node)
    }
}
