//! The sample's command line.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use callboard::cluster::NodeState;
use callboard::observe::Prometheus;
use clap::{Parser, Subcommand};
use delivery_dispatch::client::program::ClientOptions;
use delivery_dispatch::server::embedded::Embedded;
use delivery_dispatch::server::one_node::NodeOptions;
use delivery_dispatch::shared::configuration::ServerOptions;
use delivery_dispatch::shared::markers::Log;
use delivery_dispatch::signals::stop_signal;
use delivery_dispatch::smoke;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

/// Offers deliveries to couriers in turn, and pushes their status to customers.
///
/// With no command, it starts all six nodes in this process and checks them as a client would.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run all six nodes in this process, with a page to try them, until Ctrl-C or SIGTERM
    Serve(ServerOptions),
    /// Run one of the six nodes in a cluster on NATS, until Ctrl-C or SIGTERM
    Node(NodeOptions),
    /// Run the self-check against a server that has not seen it yet
    Client(ClientOptions),
}

#[tokio::main]
async fn main() -> ExitCode {
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::WARN.into());
    let allows_colour = std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    tracing_subscriber::fmt()
        .with_env_filter(filter.from_env_lossy())
        .with_ansi(allows_colour && io::stderr().is_terminal())
        .with_writer(io::stderr)
        .init();

    Prometheus::install().expect("there is no other recorder yet");

    let outcome = match Arguments::parse().command {
        None => smoke::run(Log::standard_output()).await,
        Some(Command::Serve(options)) => serve(options).await,
        Some(Command::Node(options)) => node(options).await,
        Some(Command::Client(options)) => options.run(&Log::standard_output()).await,
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

async fn serve(options: ServerOptions) -> Result<()> {
    let stop = stop_signal()?;
    let server = Embedded::start(options, Log::standard_output()).await?;
    eprintln!("The evidence is in {}", server.evidence().display());
    eprintln!("Open {}/ to play the customer and the couriers", server.open_page()?);
    tokio::select! {
        () = stop => server.shut_down().await,
        node = server.fenced() => bail!("{node} lost its lease"),
    }
}

async fn node(options: NodeOptions) -> Result<()> {
    let mut stop = pin!(stop_signal()?);
    let (node, _evidence) = tokio::select! {
        started = options.start(Log::standard_output()) => started?,
        () = &mut stop => return Ok(()),
    };
    let ended = tokio::select! {
        () = stop => node.leave().await,
        ended = node.reached(NodeState::Left) => ended,
    };
    ensure!(ended == NodeState::Left, "{} was fenced, and its actors are Lost", node.name());
    Ok(())
}
