//! Composes the nodes and their public endpoints.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use callboard::cluster::{NodeBuilder, NodeState};
use callboard::observe::Monitor;
use callboard::prelude::*;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use futures_util::future::select_all;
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
    async fn new(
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

/// One node of a cluster on real servers.
#[derive(clap::Args)]
pub struct NodeOptions {
    /// Which node to be. Any of them can run more than once
    #[arg(value_parser = node_name())]
    name: NodeName,
    /// The NATS server. Credentials and TLS may also come from NATS_CREDS, NATS_CA and the like
    #[arg(long, value_name = "URL", env = "NATS_URL", hide_env_values = true)]
    nats: String,
    /// The Redis server. Without one, the store is JetStream
    #[arg(long, value_name = "URL", env = "REDIS_URL", hide_env_values = true)]
    redis: Option<String>,
    /// The cluster to join
    #[arg(long, value_name = "ID", env = "CALLBOARD_CLUSTER", default_value = "default")]
    cluster: String,
    #[command(flatten)]
    server: ServerOptions,
}

fn node_name() -> impl TypedValueParser<Value = NodeName> {
    let named = |text: String| NodeName::ALL.into_iter().find(|name| name.to_string() == text);
    PossibleValuesParser::new(NodeName::ALL.map(|name| name.to_string()))
        .try_map(move |text| named(text).ok_or("no such node"))
}

impl NodeOptions {
    /// Starts the node. From here on it is the same code that runs embedded.
    pub async fn start(self, log: Log) -> Result<(Node, Option<TempDir>)> {
        let cluster = Cluster::connect(&self.cluster, &self.nats, self.redis.as_deref()).await?;
        let (host, temporary_evidence) = Host::new(cluster, self.server, log).await?;
        Ok((host.start(self.name, &mut Urls::default()).await?, temporary_evidence))
    }
}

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
