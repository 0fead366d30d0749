//! The service as real processes, which must hold the conversation in its README.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use callboard::cluster::bus::NatsBus;
use callboard::cluster::store::JetStreamStore;
use callboard_servers::{Process, Program, Server};
use futures_util::{SinkExt, StreamExt};
use tokio::time::timeout;

const README: &str = include_str!("../../../crates/callboard-cli/template/README.md");

fn start(name: &str, arguments: &[&str], logs: &Path) -> Result<Process> {
    Process::start(name, Command::new(env!("CARGO_BIN_EXE_new-service")).args(arguments), logs)
}

/// The first of the README's two requests goes to `poster`, and the second to `reader`.
async fn converse(poster: &str, reader: &str) -> Result<()> {
    let exchanges: Vec<_> = README.split("\n> ").skip(1).collect();
    assert_eq!(exchanges.len(), 2);
    for (exchange, url) in exchanges.into_iter().zip([poster, reader]) {
        let (mut socket, _) = tokio_tungstenite::connect_async(url).await?;
        let mut lines = exchange.lines();
        socket.send(lines.next().context("no request")?.into()).await?;
        for expected in lines.map_while(|line| line.strip_prefix("< ")) {
            let frame = timeout(Duration::from_secs(30), socket.next()).await?;
            assert_eq!(frame.context("the connection ended")??.to_text()?, expected);
        }
    }
    Ok(())
}

#[tokio::test]
async fn it_runs_with_no_servers_and_says_when_its_address_is_taken() -> Result<()> {
    let logs = tempfile::tempdir()?;
    let mut node = start("node", &["--listen", "127.0.0.1:0"], logs.path())?;
    let url = node.line_after("listening on ").await?;
    converse(&url, &url).await?;

    let address = url.trim_start_matches("ws://").trim_end_matches('/');
    let mut late = start("late", &["--listen", address], logs.path())?;
    assert_eq!(late.ended().await?.code(), Some(1));
    assert!(late.errors().contains(&format!("cannot listen on {address}")));
    assert!(!late.errors().contains('\x1b'), "a log in a file has no colour");
    node.stop().await
}

#[tokio::test]
async fn on_nats_a_note_that_is_posted_on_one_node_is_read_on_another() -> Result<()> {
    let (nats, logs) = (Server::start(Program::Nats)?, tempfile::tempdir()?);
    JetStreamStore::vouch_new(&NatsBus::connect(&nats.url()).await?).await?;
    let arguments = ["--listen", "127.0.0.1:0", "--nats", &nats.url()];
    let mut one = start("one", &arguments, logs.path())?;
    let mut two = start("two", &arguments, logs.path())?;
    let poster = one.line_after("listening on ").await?;
    converse(&poster, &two.line_after("listening on ").await?).await?;
    one.stop().await?;
    two.stop().await
}
