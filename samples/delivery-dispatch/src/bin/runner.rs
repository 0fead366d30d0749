//! The smoke run: the six nodes as six processes, on a NATS and a Redis of the run's own.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use callboard::cluster::bus::NatsBus;
use callboard::cluster::store::{JetStreamStore, RedisStore, redis_client};
use callboard_servers::{Process, Program, Server, poll};
use clap::Parser;
use delivery_dispatch::server::embedded::LEAVING_ORDER;
use delivery_dispatch::shared::configuration::NodeName;
use delivery_dispatch::signals::stop_signal;
use delivery_dispatch::smoke::OFFER_DEADLINE;
use delivery_dispatch::smoke::rows::{self, LISTENING, Row};
use tempfile::TempDir;

const CLUSTER: &str = "smoke";
const LISTENERS: [&str; 3] = ["http", "courier", "customer"];

/// Runs the sample as six processes, and checks every line of its evidence.
#[derive(Parser)]
#[command(bin_name = "run.sh")]
struct Options {
    /// Use this delivery-dispatch executable, and build none
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Keep the directory in JetStream, and start no Redis
    #[arg(long)]
    jetstream: bool,
}

#[tokio::main]
async fn main() -> io::Result<ExitCode> {
    let (options, stop) = (Options::parse(), stop_signal()?);
    // All that a run starts ends when its future is dropped, whichever branch is taken.
    let outcome = tokio::select! {
        biased;
        () = stop => Err(anyhow!("interrupted")),
        outcome = smoke_run(options) => outcome,
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return Ok(ExitCode::FAILURE);
    }
    println!("deliverydispatch-placement=completed");
    Ok(ExitCode::SUCCESS)
}

async fn smoke_run(options: Options) -> Result<()> {
    let binary = options.binary.map_or_else(build, Ok)?;
    callboard_servers::install_missing()?;
    let nats = Server::start(Program::Nats)?;
    let redis = (!options.jetstream).then(|| Server::start(Program::Redis)).transpose()?;
    let mut servers = vec![format!("--cluster={CLUSTER}"), format!("--nats={}", nats.url())];
    match &redis {
        Some(redis) => {
            let client = redis_client::Client::open(redis.url())?;
            RedisStore::connect_with(client).await?.vouch_new(CLUSTER).await?;
            servers.push(format!("--redis={}", redis.url()));
        }
        None => {
            let bus = NatsBus::connect_with(&nats.url(), Default::default()).await?;
            JetStreamStore::vouch_new(&bus).await?;
        }
    }

    let directory = TempDir::with_prefix("delivery-dispatch-run-")?;
    let mut run = Run { binary, directory: directory.path(), processes: Vec::new() };
    let checked = run.check(&servers).await;
    if checked.is_err() {
        run.processes.iter().for_each(|(_, process)| process.show_errors());
    }
    checked
}

/// Builds as the wrappers built this runner, so that both share what is already compiled.
fn build() -> Result<PathBuf> {
    let cargo = std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let build = ["build", "--release", "--locked", "--features=runner", "--bin=delivery-dispatch"];
    let built = Command::new(cargo)
        .args(build)
        .arg("--message-format=json-render-diagnostics")
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| !describes_this_package(name)))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stderr(Stdio::inherit())
        .output()
        .context("running cargo")?;
    ensure!(built.status.success(), "the build failed");
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter().flatten();
    let executable = |message: serde_json::Value| Some(message["executable"].as_str()?.into());
    messages.filter_map(executable).last().context("cargo named no executable")
}

/// What `cargo run` sets. Some build scripts watch these, and would have everything built again.
fn describes_this_package(variable: &OsStr) -> bool {
    starts_with_any(variable, &["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"])
}

/// Settings for the user's own servers, which must not reach this run's.
fn is_server_setting(variable: &OsStr) -> bool {
    starts_with_any(variable, &["NATS_", "REDIS"])
}

fn starts_with_any(variable: &OsStr, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| variable.to_string_lossy().starts_with(prefix))
}

struct Run<'a> {
    binary: PathBuf,
    directory: &'a Path,
    /// Each node's, and then the client's, which has no name.
    processes: Vec<(Option<NodeName>, Process)>,
}

impl Run<'_> {
    async fn check(&mut self, servers: &[String]) -> Result<()> {
        for node in NodeName::ALL {
            let mut arguments = vec!["node".to_owned(), node.to_string()];
            arguments
                .push(format!("--offer-deadline={}", humantime::format_duration(OFFER_DEADLINE)));
            arguments.extend(LISTENERS.map(|kind| format!("--{kind}=127.0.0.1:0")));
            self.start(Some(node), &[&arguments, servers].concat())?;
            self.confirm(rows::readiness().filter(|row| row.writers == [node])).await?;
        }

        let mut arguments = vec!["client".to_owned()];
        for kind in LISTENERS {
            arguments.push(format!("--{kind}={}", self.url_of(kind)?));
        }
        self.start(None, &arguments)?;
        self.process(None).succeeded().await?;
        self.confirm(rows::outcomes()).await?;

        // Once the nodes have left, no line is still on its way, so the counts are final.
        for node in LEAVING_ORDER {
            self.process(Some(node)).stop().await?;
        }
        rows::check_counts(&self.lines(|_| true)?)
    }

    fn start(&mut self, node: Option<NodeName>, arguments: &[String]) -> Result<()> {
        let mut command = Command::new(&self.binary);
        command.args(arguments).arg("--evidence").arg(self.directory.join("evidence"));
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| !is_server_setting(name)));
        let name = node.map_or("client".to_owned(), |node| node.to_string());
        self.processes.push((node, Process::start(&name, &mut command, self.directory)?));
        Ok(())
    }

    fn process(&mut self, node: Option<NodeName>) -> &mut Process {
        &mut self.processes.iter_mut().find(|(of, _)| *of == node).expect("it was started").1
    }

    /// Waits for each row's line from one of its writers, and shows it.
    async fn confirm(&mut self, rows: impl Iterator<Item = Row>) -> Result<()> {
        for Row { line, writers } in rows {
            let is_writer = |node: Option<NodeName>| {
                node.map_or(writers.is_empty(), |it| writers.contains(&it))
            };
            let written = poll(async || {
                for (_, node) in self.processes.iter_mut().filter(|(node, _)| node.is_some()) {
                    node.check_running()?;
                }
                Ok(self.lines(is_writer)?.contains(&line).then_some(()))
            });
            written.await.with_context(|| format!("waiting for `{line}`"))?;
            println!("{line}");
        }
        Ok(())
    }

    fn lines(&self, of: impl Fn(Option<NodeName>) -> bool) -> Result<Vec<String>> {
        let outputs = self.processes.iter().filter(|(node, _)| of(*node)).map(|(_, it)| it.lines());
        Ok(outputs.collect::<io::Result<Vec<_>>>()?.concat())
    }

    fn url_of(&self, kind: &str) -> Result<String> {
        let prefix = format!("{LISTENING}kind={kind} url=");
        let url =
            self.lines(|_| true)?.iter().find_map(|it| Some(it.strip_prefix(&prefix)?.to_owned()));
        url.with_context(|| format!("no node said where it listens for {kind}"))
    }
}
