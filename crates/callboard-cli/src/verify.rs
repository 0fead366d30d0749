//! `callboard verify`: holds a server, and the traffic on it, to a contract.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use callboard_contract::Contract;
use callboard_interact::{Broker, Sighting};
use futures_util::StreamExt;

use crate::{provision, terminal};

#[derive(clap::Args)]
#[group(id = "verify")]
pub struct Args {
    #[command(flatten)]
    target: provision::Args,
    /// Also check the messages that pass for this long, such as 30s
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    watch: Option<Duration>,
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let (contract, broker) = self.target.open().await?;
        let drift = broker.verify(&contract).await?;
        provision::print_drift(&drift)?;
        if drift.is_empty() {
            terminal::print("no drift\n")?;
        }
        let violations = match self.watch {
            Some(span) => watch(&broker, &contract, span).await?,
            None => 0,
        };
        Ok(terminal::status(drift.is_empty() && violations == 0))
    }
}

/// Prints each violation as it is seen, and gives their number.
async fn watch(broker: &Broker, contract: &Contract, span: Duration) -> Result<u64> {
    let sightings = broker.inspect(contract).await?;
    terminal::print(&format!("watching for {}\n", humantime::format_duration(span)))?;
    let mut sightings = std::pin::pin!(sightings.take_until(tokio::time::sleep(span)));
    let (mut messages, mut violations) = (0_u64, 0);
    while let Some(Sighting { subject, channel, violation }) = sightings.next().await {
        messages += 1;
        if let Some(violation) = violation {
            violations += 1;
            terminal::print(&format!("violation: {subject} ({channel}): {violation}\n"))?;
        }
    }
    terminal::print(&format!("messages: {messages}, violations: {violations}\n"))?;
    Ok(violations)
}
