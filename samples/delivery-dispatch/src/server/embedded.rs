//! A process that is the whole cluster.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use callboard::cluster::NodeState;
use callboard::prelude::*;
use futures_util::future::select_all;
use tempfile::TempDir;

use super::program::Host;
use crate::shared::configuration::{NodeName, ServerOptions, Urls};
use crate::shared::evidence::Evidence;
use crate::shared::markers::Log;

/// Each leaves before those that it still needs, and couriers hear of the shutdown before they
/// would hear that their actors are gone.
pub const LEAVING_ORDER: [NodeName; 6] = [
    NodeName::Dispatch,
    NodeName::CourierSession,
    NodeName::CourierNode1,
    NodeName::CourierNode2,
    NodeName::Tracking,
    NodeName::CustomerGateway,
];

/// All six nodes in this process.
pub struct Embedded {
    host: Host,
    nodes: Vec<(NodeName, Node)>,
    urls: Urls,
    _temporary_evidence: Option<TempDir>,
}

impl Embedded {
    /// Starts the nodes, in order.
    pub async fn start(options: ServerOptions, log: Log) -> Result<Self> {
        let (host, _temporary_evidence) = Host::new(Cluster::embedded(), options, log).await?;
        let (mut nodes, mut urls) = (Vec::new(), Urls::default());
        for name in NodeName::ALL {
            let node = host.start(name, &mut urls).await;
            nodes.push((name, node.with_context(|| format!("starting {name}"))?));
        }
        Ok(Embedded { host, nodes, urls, _temporary_evidence })
    }

    /// What the nodes were started with, from which more can be started.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// One of the six.
    pub fn node(&self, name: NodeName) -> &Node {
        &self.nodes.iter().find(|(started, _)| *started == name).expect("all six started").1
    }

    /// Where the listeners are.
    pub fn urls(&self) -> &Urls {
        &self.urls
    }

    /// Serves the page from now on, and returns its address.
    pub fn open_page(&self) -> Result<&str> {
        self.host.page.open(&self.urls, &self.host.options)
    }

    /// The evidence store.
    pub fn evidence(&self) -> &Path {
        let Evidence::Directory(directory) = &self.host.evidence else {
            unreachable!("only a simulation has no directory");
        };
        directory
    }

    /// Waits until a node has ended by itself, and returns its name.
    pub async fn fenced(&self) -> NodeName {
        let ends = self.nodes.iter().map(|(_, node)| Box::pin(node.reached(NodeState::Left)));
        self.nodes[select_all(ends).await.1].0
    }

    /// Makes every node leave. Fails if one could not do so in good order.
    pub async fn shut_down(&self) -> Result<()> {
        let mut fenced = Vec::new();
        for name in LEAVING_ORDER {
            if self.node(name).leave().await != NodeState::Left {
                fenced.push(name.to_string());
            }
        }
        ensure!(fenced.is_empty(), "{} did not leave in good order", fenced.join(" and "));
        Ok(())
    }
}
