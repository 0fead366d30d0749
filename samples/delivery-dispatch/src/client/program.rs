//! Reads the client's options, and makes its connections.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use callboard::gateway::Connector;

use super::scenario::Scenario;
use super::server_evidence::ServerEvidence;
use super::wire_check::WireCheck;
use crate::shared::configuration::Urls;
use crate::shared::markers::Log;

/// Where the server is.
#[derive(Debug, clap::Args)]
pub struct ClientOptions {
    /// Dispatch's HTTP API
    #[arg(long, value_name = "URL")]
    http: String,
    /// The couriers' stream
    #[arg(long, value_name = "URL")]
    courier: String,
    /// The customers' stream
    #[arg(long, value_name = "URL")]
    customer: String,
    /// The server's evidence directory
    #[arg(long, value_name = "DIR")]
    evidence: PathBuf,
    /// The longest wait for an offer to run out
    #[arg(long, value_name = "DURATION", default_value = "90s", value_parser = humantime::parse_duration)]
    patience: Duration,
}

impl ClientOptions {
    /// The options for a server in this process.
    pub fn for_server(urls: &Urls, evidence: &Path) -> Self {
        let Urls { http, courier, customer } = urls.clone();
        let patience = Duration::from_secs(30);
        ClientOptions { http, courier, customer, evidence: evidence.to_owned(), patience }
    }

    /// Runs the self-check, and writes its three markers.
    pub async fn run(&self, log: &Log) -> Result<()> {
        let wire = WireCheck::default();
        let connect = async |url: &str| {
            let wire = wire.clone();
            let dial = Connector::dial(url).observe(move |frame| wire.inspect_frame(frame));
            dial.connect().await.with_context(|| format!("connecting to {url}"))
        };
        let scenario = Scenario {
            evidence: ServerEvidence::from_now_on(&self.evidence)?,
            http: reqwest::Client::builder().no_proxy().build()?,
            deliveries_url: format!("{}/deliveries", self.http.trim_end_matches('/')),
            courier_a: connect(&self.courier).await?,
            courier_b: connect(&self.courier).await?,
            customer: connect(&self.customer).await?,
            patience: self.patience,
            wire,
        };
        scenario.run(log).await
    }
}
