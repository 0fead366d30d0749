//! Runs one node, which hosts inboxes and takes WebSocket clients.

mod edge;
mod inbox;
#[cfg(test)]
mod simulation;

#[allow(dead_code, reason = "a service seldom uses all that is generated")]
mod contract {
    include!(concat!(env!("OUT_DIR"), "/contract.rs"));
}

use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::{env, mem, process};

use anyhow::{Context, Result, ensure};
use callboard::cluster::{Cluster, Node, NodeState};
use clap::Parser;
use tokio::sync::Notify;
use tracing_subscriber::EnvFilter;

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
    start_logging();

    let cluster = match &options.nats {
        Some(nats) => Cluster::connect(NAME, nats, options.redis.as_deref()).await?,
        None => Cluster::embedded(),
    };
    let mut node = cluster.node(&format!("port-{}", options.listen.port()));
    inbox::host(&mut node);
    let node = node.start().await?;

    // Leave even after an error, or the other nodes would wait for this one's lease to run out.
    let served = serve(&node, options.listen).await;
    ensure!(node.leave().await == NodeState::Left, "the node was fenced: start a new one");
    served
}

/// `RUST_LOG` chooses what is logged.
fn start_logging() {
    let filter =
        EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,async_nats=warn".into());
    let has_colour = io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none();
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_ansi(has_colour);
    log.with_writer(io::stderr).init();
}

/// Takes clients until Ctrl-C, SIGTERM or the node's end. A second signal ends the process at once.
async fn serve(node: &Node, address: SocketAddr) -> Result<()> {
    static STOP: Notify = Notify::const_new();
    let mut is_stopping = false;
    ctrlc::set_handler(move || {
        if mem::replace(&mut is_stopping, true) {
            process::exit(1);
        }
        STOP.notify_one();
    })?;

    let listener = edge::gateway(node).listen_on(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
    println!("listening on {}", listener.url());
    tokio::select! {
        () = STOP.notified() => Ok(()),
        _ = node.reached(NodeState::Left) => Ok(()),
    }
}
