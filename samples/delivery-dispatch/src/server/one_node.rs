//! A process that is one node.

use anyhow::Result;
use callboard::prelude::*;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tempfile::TempDir;

use super::program::Host;
use crate::shared::configuration::{NodeName, ServerOptions, Urls};
use crate::shared::markers::Log;

/// One node of a cluster on real servers.
#[derive(clap::Args)]
pub struct NodeOptions {
    /// Which node to be. Any of them can run more than once
    #[arg(value_parser = node_name())]
    name: NodeName,
    /// The NATS server. Credentials and TLS may also come from NATS_CREDS, NATS_CA and the like
    #[arg(long, value_name = "URL", env = "NATS_URL", hide_env_values = true)]
    nats: String,
    /// The Redis server. Without one, the store is JetStream
    #[arg(long, value_name = "URL", env = "REDIS_URL", hide_env_values = true)]
    redis: Option<String>,
    /// The cluster to join
    #[arg(long, value_name = "ID", env = "CALLBOARD_CLUSTER", default_value = "default")]
    cluster: String,
    #[command(flatten)]
    server: ServerOptions,
}

fn node_name() -> impl TypedValueParser<Value = NodeName> {
    let named = |text: String| NodeName::ALL.into_iter().find(|name| name.to_string() == text);
    PossibleValuesParser::new(NodeName::ALL.map(|name| name.to_string()))
        .try_map(move |text| named(text).ok_or("no such node"))
}

impl NodeOptions {
    /// Starts the node. From here on it is the same code that runs embedded.
    pub async fn start(self, log: Log) -> Result<(Node, Option<TempDir>)> {
        let cluster = Cluster::connect(&self.cluster, &self.nats, self.redis.as_deref()).await?;
        let (host, temporary_evidence) = Host::new(cluster, self.server, log).await?;
        Ok((host.start(self.name, &mut Urls::default()).await?, temporary_evidence))
    }
}
