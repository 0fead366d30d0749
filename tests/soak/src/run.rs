//! Starts the servers and the nodes, lets the crowd loose, and collects the evidence.

use std::convert::Infallible;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use callboard::cluster::Inspector;
use callboard::cluster::store::RedisStore;
use callboard_servers::{Process, Program, Server, poll};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::time::{Instant, sleep};

use crate::crowd::{Crowd, Tally};
use crate::plan::Plan;
use crate::service::{CLUSTER, Part, Role, SERVING, Vitals};
use crate::verdict::{Evidence, Remains, mebibytes};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(30);

struct Service {
    edge: Process,
    host: Process,
    directory: Inspector,
}

pub async fn run(plan: Plan) -> Result<Evidence> {
    let (nats, redis) = (Server::start(Program::Nats)?, Server::start(Program::Redis)?);
    let store = RedisStore::connect(&redis.url()).await?;
    store.vouch_new(CLUSTER).await?;
    let files = TempDir::with_prefix("soak-")?;
    let ledger = files.path().join("ledger");
    let role =
        |part| Role { part, plan, nats: nats.url(), redis: redis.url(), ledger: ledger.clone() };
    let mut service = Service {
        edge: start_node(&role(Part::Edge), files.path())?,
        host: start_node(&role(Part::Host), files.path())?,
        directory: Inspector::new(CLUSTER, store)?,
    };
    let evidence = service.endure(&plan, &ledger).await;
    service.edge.show_errors();
    service.host.show_errors();
    evidence
}

fn start_node(role: &Role, logs: &Path) -> Result<Process> {
    let mut command = Command::new(std::env::current_exe()?);
    command.env_clear().arg("--role").arg(serde_json::to_string(role)?);
    Process::start(&format!("{:?}", role.part).to_lowercase(), &mut command, logs)
}

impl Service {
    async fn endure(&mut self, plan: &Plan, ledger: &Path) -> Result<Evidence> {
        self.host.line_after(SERVING).await?;
        let edge = self.edge.line_after(SERVING).await?.parse()?;
        let tally = Mutex::new(Tally::default());
        let crowd = Crowd::gather(plan, edge, &tally).await.context("connecting the clients")?;

        let before = [vitals(&self.edge)?.len(), vitals(&self.host)?.len()];
        tokio::select! {
            biased;
            () = crowd.press() => {}
            failed = self.show_progress(&tally) => match failed? {},
        }
        let [edge, host] = [(&self.edge, before[0]), (&self.host, before[1])]
            .map(|(node, before)| anyhow::Ok(vitals(node)?.split_off(before)));
        let remains = self.remains().await?;
        let done = std::fs::read_to_string(ledger)?;
        let done = done.lines().map(str::parse).collect::<Result<_, _>>()?;
        Ok(Evidence { tally: tally.into_inner(), done, edge: edge?, host: host?, remains })
    }

    /// Ends only if a node does.
    async fn show_progress(&mut self, tally: &Mutex<Tally>) -> Result<Infallible> {
        let start = Instant::now();
        loop {
            sleep(PROGRESS_INTERVAL).await;
            let [edge, host] = self.latest_vitals()?;
            eprintln!(
                "{:>4} s: {} jobs offered, {} sessions, {} desks; edge {:.1} MiB, host {:.1} MiB",
                start.elapsed().as_secs(),
                tally.lock().jobs.len(),
                edge.sessions,
                host.actors,
                mebibytes(edge.resident_bytes),
                mebibytes(host.resident_bytes),
            );
        }
    }

    fn latest_vitals(&mut self) -> Result<[Vitals; 2]> {
        let latest = |node: &mut Process| {
            node.check_running()?;
            vitals(node)?.pop().context("a node has said nothing")
        };
        Ok([latest(&mut self.edge)?, latest(&mut self.host)?])
    }

    /// What the service still holds, once it has had time to let go of everything.
    async fn remains(&mut self) -> Result<Remains> {
        let mut last = None;
        let emptied = poll(async || {
            last = None;
            let [edge, host] = self.latest_vitals()?;
            let remains = Remains {
                sessions: edge.sessions,
                open_calls: edge.open_calls + host.open_calls,
                actors: host.actors,
                records: self.directory.actors().await?.len(),
                bad_frames: edge.bad_frames + host.bad_frames,
            };
            last = Some(remains);
            Ok((remains == Remains::default()).then_some(remains))
        })
        .await;
        emptied.or_else(|error| last.ok_or(error))
    }
}

/// The last line may be half written, and the first is none.
fn vitals(node: &Process) -> Result<Vec<Vitals>> {
    Ok(node.lines()?.iter().filter_map(|line| serde_json::from_str(line).ok()).collect())
}
