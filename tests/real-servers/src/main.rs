//! A node that hosts witnesses: `real-servers CLUSTER DIARY NATS [REDIS]`.
//!
//! `LOG` is its log filter. With `ACCOUNTS` set, it hosts accounts too.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use callboard::cluster::NodeState;
use callboard::prelude::*;
use real_servers::{Diarist, Witness, account};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    tracing_subscriber::fmt()
        .with_env_filter(std::env::var("LOG")?)
        .with_writer(std::io::stderr)
        .init();
    let arguments: Vec<_> = std::env::args().collect();
    let [_, cluster, diary, nats, redis @ ..] = &arguments[..] else { bail!("too few arguments") };
    let diary = Arc::new(File::options().create(true).append(true).open(diary)?);
    let mut terminate = signal(SignalKind::terminate())?;

    let cluster = Cluster::connect(cluster, nats, redis.first().map(String::as_str)).await?;
    let mut node = cluster.node("host");
    node.host(Witness, move |Entry { id, incarnation, .. }| {
        Ok(Diarist { key: id.key().to_owned(), incarnation, diary: Arc::clone(&diary) })
    });
    if let (Some(url), Ok(_)) = (redis.first(), std::env::var("ACCOUNTS")) {
        account::host(
            &mut node,
            redis::Client::open(url.as_str())?.get_connection_manager().await?,
        );
    }
    let node = node.start().await?;
    println!("serving");

    let ended = tokio::select! {
        _ = terminate.recv() => node.leave().await,
        ended = node.reached(NodeState::Left) => ended,
    };
    ensure!(ended == NodeState::Left, "fenced");
    Ok(())
}
