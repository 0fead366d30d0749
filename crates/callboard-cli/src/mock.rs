//! `callboard mock`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use callboard_cluster::bus::NatsBus;
use callboard_interact::Broker;

use crate::{WRONG_CALL, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The contract
    file: PathBuf,
    /// The interactions and pipelines whose peers to play. The default is all
    names: Vec<String>,
    /// The NATS server
    #[arg(long, value_name = "URL", env = "NATS_URL", hide_env_values = true)]
    nats: String,
    /// Play only this peer, and any others given so. The default is everyone
    #[arg(long = "peer", value_name = "NAME")]
    peers: Vec<String>,
}

impl Args {
    pub async fn run(mut self) -> Result<ExitCode> {
        let contract = terminal::load(&self.file, WRONG_CALL.into())?;
        if self.names.is_empty() {
            self.names.extend(contract.interactions.keys().cloned());
        }
        ensure!(!self.names.is_empty(), "the contract has no interactions");
        let broker = Broker::new(NatsBus::connect(&self.nats).await?).transient();
        let stand_ins = broker.stand_ins(&contract, &self.names, &self.peers).await?;
        for name in stand_ins.without_example() {
            eprintln!("warning: the result of {name:?} has no valid example, so its branches fail");
        }
        let stop = terminal::stop_signal()?;
        terminal::print("ready: answering with the contract's examples, until Ctrl-C\n")?;
        stop.await;
        Ok(ExitCode::SUCCESS)
    }
}
