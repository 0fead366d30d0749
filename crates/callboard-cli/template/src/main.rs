//! Runs one node, which hosts inboxes and takes WebSocket clients.

mod edge;
mod inbox;
#[cfg(test)]
mod simulation;

#[allow(dead_code, reason = "a service seldom uses all that is generated")]
mod contract {
    include!(concat!(env!("OUT_DIR"), "/contract.rs"));
}

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use callboard::cluster::{Cluster, Node, NodeState};
use clap::Parser;
use tokio::sync::Notify;

/// Nodes that give the same name to the same servers are one cluster.
const NAME: &str = env!("CARGO_PKG_NAME");

#[derive(Parser)]
struct Options {
    /// Where to take WebSocket clients
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7300")]
    listen: SocketAddr,
    /// Join a cluster on this NATS server, instead of running alone
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// Keep the cluster's directory in this Redis, instead of in JetStream
    #[arg(long, value_name = "URL", requires = "nats")]
    redis: Option<String>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();

    let cluster = match &options.nats {
        Some(nats) => Cluster::connect(NAME, nats, options.redis.as_deref()).await?,
        None => Cluster::embedded(),
    };
    let mut node = cluster.node(NAME);
    inbox::host(&mut node);
    let node = node.start().await?;

    // Leave even after an error, or the other nodes would wait for this one's lease to run out.
    let served = serve(&node, options.listen).await;
    ensure!(node.leave().await == NodeState::Left, "the node was fenced: start a new one");
    served
}

/// Takes clients until Ctrl-C, SIGTERM or the node's end.
async fn serve(node: &Node, address: SocketAddr) -> Result<()> {
    static STOP: Notify = Notify::const_new();
    ctrlc::set_handler(|| STOP.notify_one())?;

    let listener = edge::gateway(node).listen_on(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
    println!("listening on {}", listener.url());
    tokio::select! {
        () = STOP.notified() => Ok(()),
        _ = node.reached(NodeState::Left) => Ok(()),
    }
}
