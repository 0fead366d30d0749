//! `callboard cluster`: shows and repairs a running cluster, through its store.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use callboard_cluster::bus::NatsBus;
use callboard_cluster::store::{JetStreamStore, RedisStore};
use callboard_cluster::{ActorListing, IdState, Inspector};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use tabwriter::TabWriter;

/// How many ids are released at once.
const LANES: usize = 64;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The NATS server of a cluster whose store is JetStream
    #[arg(long, global = true, value_name = "URL", env = "NATS_URL", hide_env_values = true)]
    nats: Option<String>,
    /// The Redis server of a cluster whose store is Redis
    #[arg(long, global = true, value_name = "URL", env = "REDIS_URL", hide_env_values = true)]
    redis: Option<String>,
    /// The cluster's name
    #[arg(
        long,
        global = true,
        value_name = "ID",
        env = "CALLBOARD_CLUSTER",
        default_value = "default"
    )]
    cluster: String,
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value = "table")]
    format: Format,
    /// The same as --format json
    #[arg(long, global = true, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the nodes that hold a lease
    Nodes,
    /// List the global actors
    Actors {
        /// Only those of this kind
        kind: Option<String>,
        /// Only those whose owner is dead
        #[arg(long)]
        lost: bool,
    },
    /// Make Lost ids Missing, so that they can be created afresh. Exits with 1 for any other
    Release {
        /// The kind's name
        #[arg(required_unless_present = "lost")]
        kind: Option<String>,
        /// The actor's key
        #[arg(required_unless_present = "lost", conflicts_with = "lost")]
        key: Option<String>,
        /// Every Lost id, or every one of KIND
        #[arg(long)]
        lost: bool,
    },
}

#[derive(Serialize)]
struct Release {
    kind: String,
    key: String,
    was: IdState,
    released: bool,
}

impl Args {
    pub async fn run(&self) -> Result<ExitCode> {
        let inspector = self.connect().await?;
        match &self.action {
            Action::Nodes => {
                let header = ["NAME", "STATE", "RUN", "KINDS", "CHANNELS"];
                let nodes = inspector.nodes().await?;
                if nodes.is_empty() {
                    eprintln!(
                        "note: no node of the cluster {:?} is running on this store",
                        self.cluster
                    );
                }
                self.print(&nodes, header, |node| {
                    let (kinds, channels) = (node.kinds.join(","), node.channels.join(","));
                    [node.name.clone(), node.state.to_owned(), node.run.clone(), kinds, channels]
                })?;
            }
            Action::Actors { kind, lost } => {
                let header = ["KIND", "KEY", "STATE", "NODE", "RUN", "INCARNATION"];
                self.print(&actors(&inspector, kind.as_deref(), *lost).await?, header, |actor| {
                    let ActorListing { kind, key, state, node, run, incarnation, .. } =
                        actor.clone();
                    let incarnation = incarnation.map(|it| it.to_string()).unwrap_or_default();
                    [kind, key, format!("{state:?}"), node.unwrap_or_default(), run, incarnation]
                })?;
            }
            Action::Release { kind, key, .. } => {
                return self.release(&inspector, kind.as_deref(), key.as_deref()).await;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn connect(&self) -> Result<Inspector> {
        Ok(match (&self.redis, &self.nats) {
            (Some(redis), _) => Inspector::new(&self.cluster, RedisStore::connect(redis).await?)?,
            (None, Some(nats)) => {
                let store = JetStreamStore::open_existing(&NatsBus::connect(nats).await?).await?;
                Inspector::new(&self.cluster, store)?
            }
            (None, None) => bail!("say where the store is, with --redis URL or --nats URL"),
        })
    }

    async fn release(
        &self,
        inspector: &Inspector,
        kind: Option<&str>,
        key: Option<&str>,
    ) -> Result<ExitCode> {
        let ids = match kind.zip(key) {
            Some((kind, key)) => vec![(kind.to_owned(), key.to_owned())],
            None => actors(inspector, kind, true)
                .await?
                .into_iter()
                .map(|it| (it.kind, it.key))
                .collect(),
        };
        let release = async |(kind, key): (String, String)| {
            let was = inspector.release(&kind, &key).await?;
            anyhow::Ok(Release { kind, key, was, released: was == IdState::Lost })
        };
        let releases: Vec<_> = stream::iter(ids).map(release).buffered(LANES).try_collect().await?;
        self.print(&releases, ["KIND", "KEY", "WAS", "RELEASED"], |release| {
            let released = if release.released { "yes" } else { "no" }.to_owned();
            [release.kind.clone(), release.key.clone(), format!("{:?}", release.was), released]
        })?;
        if let (Some(_), [Release { released: false, was, .. }]) = (key, &releases[..]) {
            let why = match was {
                IdState::Missing => {
                    "no actor has this kind and key; see `callboard cluster actors`"
                }
                _ => "its owner still holds a lease, so it is not Lost",
            };
            eprintln!("error: {why}");
            return Ok(ExitCode::FAILURE);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print<T: Serialize, const N: usize>(
        &self,
        rows: &[T],
        header: [&str; N],
        cells: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        let mut text = if self.json || self.format == Format::Json {
            serde_json::to_string_pretty(rows)?
        } else {
            let lines = rows.iter().map(|row| cells(row).map(|text| cell(&text)).join("\t"));
            [header.join("\t")].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
        };
        text.push('\n');
        let mut output = TabWriter::new(io::stdout().lock());
        match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }
}

async fn actors(
    inspector: &Inspector,
    kind: Option<&str>,
    lost: bool,
) -> Result<Vec<ActorListing>> {
    let mut actors = inspector.actors().await?;
    actors.retain(|it| {
        kind.is_none_or(|kind| it.kind == kind) && (!lost || it.state == IdState::Lost)
    });
    Ok(actors)
}

/// Keys are any text. One that could pass for another column or line, or steer a terminal, is quoted.
fn cell(text: &str) -> String {
    let quoted = format!("{text:?}");
    match text {
        "" => "-".to_owned(),
        _ if text == "-" || text.contains(' ') || quoted.len() != text.len() + 2 => quoted,
        _ => text.to_owned(),
    }
}
