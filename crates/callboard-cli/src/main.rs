//! The `callboard` command. Each subcommand is a module with an `Args` and its `run`.

mod bundle;
mod check;
mod cluster;
mod completions;
mod conversion;
mod diff;
mod docs;
mod examples;
mod explain;
mod generate;
mod mock;
mod new;
mod progress;
mod provision;
mod run;
mod schema;
mod terminal;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

/// A wrong call or an unreadable file. clap uses the same status.
const WRONG_CALL: u8 = 2;

/// Tools for services that coordinate work
#[derive(Parser)]
#[command(name = "callboard", version)]
enum Command {
    /// Write a small service, with its contract and tests, into a new folder
    New(new::Args),
    /// Check contracts, and report everything that is wrong
    Check(check::Args),
    /// Say in plain sentences what a contract's interactions do
    Explain(explain::Args),
    /// Write a contract's documentation, as HTML or Markdown
    Docs(docs::Args),
    /// Compare two versions of a contract; fail on a breaking change
    Diff(diff::Args),
    /// Put a contract's files into one document
    Bundle(bundle::Args),
    /// Generate types, subjects, calls and peers, in Rust or TypeScript
    Generate(generate::Args),
    /// Make the streams and consumers that a contract needs; never delete or shrink one
    Provision(provision::Args),
    /// Report where a NATS server, or the traffic on it, differs from a contract
    Verify(verify::Args),
    /// Run an interaction or a pipeline, and print its outcome
    Run(run::Args),
    /// Play a contract's peers on NATS, from its examples
    Mock(mock::Args),
    /// Print the interaction profile's JSON Schema, for editors
    Schema(schema::Args),
    /// Show and repair a running cluster
    Cluster(cluster::Args),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::New(args) => args.run(),
            Command::Check(args) => args.run(),
            Command::Explain(args) => args.run(),
            Command::Docs(args) => args.run(),
            Command::Diff(args) => args.run(),
            Command::Bundle(args) => args.run(),
            Command::Generate(args) => args.run(),
            Command::Provision(args) => block_on(args.run()),
            Command::Verify(args) => block_on(args.run()),
            Command::Run(args) => block_on(args.run()),
            Command::Mock(args) => block_on(args.run()),
            Command::Schema(args) => args.run(),
            Command::Cluster(args) => block_on(args.run()),
            Command::Completions(args) => args.run(),
        }
    }
}

fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}

fn main() -> ExitCode {
    let words = examples::added_to(Command::command()).get_matches();
    Command::from_arg_matches(&words)
        .map_or_else(|wrong| wrong.exit(), Command::run)
        .unwrap_or_else(|error| {
            if let Some(terminal::Refused(report, status)) = error.downcast_ref() {
                terminal::show(report);
                return *status;
            }
            eprintln!("error: {error:#}");
            ExitCode::from(WRONG_CALL)
        })
}
