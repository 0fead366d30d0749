//! The `callboard` command. Each subcommand is a module with an `Args` and its `run`.

mod cluster;

use std::process::ExitCode;

use clap::Parser;

/// A wrong call or an unreadable file. clap uses the same status.
const WRONG_CALL: u8 = 2;

/// Tools for services that coordinate work
#[derive(Parser)]
#[command(name = "callboard", version)]
enum Command {
    /// Show and repair a running cluster
    Cluster(cluster::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::Cluster(args) => args.run(),
        }
    }
}

fn main() -> ExitCode {
    Command::try_parse().map_or_else(|wrong| wrong.exit(), Command::run).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(WRONG_CALL)
    })
}
