//! `callboard provision`: makes the streams and consumers that a contract needs.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use callboard_cluster::bus::NatsBus;
use callboard_contract::Contract;
use callboard_interact::{Broker, Drift, Provisioned};

use crate::{WRONG_CALL, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The contract
    file: PathBuf,
    /// The NATS server
    #[arg(long, value_name = "URL", env = "NATS_URL", hide_env_values = true)]
    nats: String,
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let (contract, broker) = self.open().await?;
        let Provisioned { changes, drift } = broker.provision(&contract).await?;
        let changes =
            if changes.is_empty() { "changed nothing".into() } else { changes.join("\n") };
        terminal::print(&format!("{changes}\n"))?;
        print_drift(&drift)?;
        Ok(terminal::status(drift.is_empty()))
    }

    pub async fn open(&self) -> Result<(Contract, Broker)> {
        let contract = terminal::load(&self.file, ExitCode::from(WRONG_CALL))?;
        Ok((contract, Broker::new(NatsBus::connect(&self.nats).await?)))
    }
}

pub fn print_drift(drift: &[Drift]) -> Result<()> {
    drift.iter().try_for_each(|it| terminal::print(&format!("drift: {it}\n")))
}
