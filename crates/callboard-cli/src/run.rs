//! `callboard run`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use callboard_cluster::bus::NatsBus;
use callboard_contract::model::Delivery;
use callboard_contract::{Contract, Error, read_document};
use callboard_interact::{
    Broker, CoordinatorBuilder, Directory, Interact, Operation, Outcome, StandIns,
};
use serde_json::Value;

use crate::terminal::{self, Refused};
use crate::{WRONG_CALL, progress};

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Args {
    /// The contract
    file: PathBuf,
    /// The interaction or the pipeline
    name: String,
    /// One of its inputs
    #[arg(long = "input", value_name = "KEY=VALUE", value_parser = key_and_value)]
    inputs: Vec<(String, String)>,
    /// The payload, or @ and the file that has it
    #[arg(long, value_name = "JSON|@FILE", allow_hyphen_values = true)]
    payload: Option<String>,
    /// The groups, scopes and policies that serve the contract's ports
    #[arg(long, value_name = "FILE")]
    directory: Option<PathBuf>,
    /// Who calls, as the policies see it
    #[arg(long, value_name = "ID")]
    caller: Option<String>,
    /// A deadline within the contract's bounds, such as 5s
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    deadline: Option<Duration>,
    /// The NATS server. Without one it runs in this process, and stand-ins answer with examples
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// The name under which a durable operation is kept, and can be rejoined
    #[arg(long, value_name = "NAME")]
    coordinator: Option<String>,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let contract = terminal::load(&self.file, WRONG_CALL.into())?;
        let call = self.call(&contract)?;
        let directory = self.directory.as_deref().map(read_directory).transpose()?;
        let (broker, stand_ins) = self.broker(&contract).await?;
        let mut builder = broker.coordinator(&contract).only([&self.name]);
        if let Some(directory) = directory {
            builder = builder.directory(directory);
        }
        if let Some(name) = &self.coordinator {
            builder = builder.named(name);
        }
        let Some(call) = call else { return self.follow_runs(builder).await };

        let coordinator = builder.without_triggers().start().await?;
        let (operation, stop) = (coordinator.start(call).await?, terminal::stop_signal()?);
        match &stand_ins {
            Some(stand_ins) => stand_ins.answer(&operation).await?,
            None => progress::show_reply_subjects(&operation),
        }
        let Some(outcome) = self.outcome(&contract, &operation, stop).await? else {
            return Ok(INTERRUPTED.into());
        };
        terminal::print(&format!("{}\n", serde_json::to_string_pretty(&outcome)?))?;
        coordinator.shutdown().await;
        Ok(terminal::status(outcome.is_completed()))
    }

    /// `None` for a pipeline whose runs are started by messages.
    fn call(&self, contract: &Contract) -> Result<Option<Interact>> {
        let name = &self.name;
        let (interaction, pipeline) =
            (contract.interactions.get(name), contract.pipelines.get(name));
        if interaction.is_none() && pipeline.is_none() {
            let names: Vec<_> =
                contract.interactions.keys().chain(contract.pipelines.keys()).collect();
            bail!("the contract has no interaction or pipeline {name:?}; it has {names:?}");
        }
        let mut call = Interact::new(name);
        match &self.payload {
            Some(payload) => call = call.payload(read_payload(payload)?),
            None if interaction.is_some_and(|it| it.request.is_none()) => {}
            None if pipeline.is_some_and(|it| it.on.is_some()) => {
                if self.caller.is_some() || self.deadline.is_some() || !self.inputs.is_empty() {
                    bail!(
                        "--caller, --deadline and --input describe one call, which needs --payload"
                    );
                }
                return Ok(None);
            }
            None => bail!("{name:?} needs a --payload"),
        }
        for (position, (key, value)) in self.inputs.iter().enumerate() {
            if self.inputs[..position].iter().any(|(earlier, _)| earlier == key) {
                bail!("the input {key:?} is given twice");
            }
            call = call.input(key, value);
        }
        call = self.caller.iter().fold(call, Interact::caller);
        Ok(Some(self.deadline.into_iter().fold(call, Interact::deadline)))
    }

    async fn broker(&self, contract: &Contract) -> Result<(Broker, Option<StandIns>)> {
        if let Some(url) = &self.nats {
            let broker = Broker::new(NatsBus::connect(url).await?);
            return Ok((
                if self.coordinator.is_some() { broker } else { broker.transient() },
                None,
            ));
        }
        let broker = Broker::embedded();
        let stand_ins = broker.stand_ins(contract, std::slice::from_ref(&self.name), &[]).await?;
        if let Some(name) = stand_ins.without_example().next() {
            bail!(
                "the result of {name:?} has no valid example for stand-ins: add one, or give --nats"
            );
        }
        eprintln!(
            "note: with no --nats, this runs on the embedded bus, and stand-in peers answer with the contract's examples"
        );
        Ok((broker, Some(stand_ins)))
    }

    /// Ctrl-C cancels the operation, unless it can be rejoined. That gives `None`.
    async fn outcome(
        &self,
        contract: &Contract,
        operation: &Operation,
        stop: impl Future<Output = ()>,
    ) -> Result<Option<Outcome>> {
        let closed = async {
            if io::stderr().is_terminal() {
                progress::show_until_closed(operation).await;
            }
            operation.outcome().await
        };
        tokio::select! {
            outcome = closed => return Ok(Some(outcome?)),
            () = stop => {}
        }
        let is_durable = match contract.interactions.get(&self.name) {
            Some(interaction) => interaction.delivery != Delivery::Core,
            None => contract.pipelines[&self.name].durable,
        };
        if is_durable && self.nats.is_some() && self.coordinator.is_some() {
            eprintln!(
                "note: the operation stays open, and goes on when this --coordinator runs again"
            );
            return Ok(None);
        }
        operation.cancel().await?;
        Ok(Some(operation.outcome().await?))
    }

    async fn follow_runs(&self, builder: CoordinatorBuilder) -> Result<ExitCode> {
        let name = self.name.clone();
        let printing = builder.on_outcome(move |origin, outcome| {
            if *origin.name == name {
                let line = serde_json::to_string(outcome).expect("an outcome is JSON");
                _ = terminal::print(&format!("{line}\n"));
            }
        });
        let (coordinator, stop) = (printing.start().await?, terminal::stop_signal()?);
        eprintln!("note: each message starts a run, until Ctrl-C");
        tokio::select! {
            halted = coordinator.halted() => return Err(halted.into()),
            () = stop => {}
        }
        coordinator.shutdown().await;
        Ok(ExitCode::SUCCESS)
    }
}

fn read(path: &Path) -> Result<Value> {
    read_document(path).map_err(|error| match error {
        Error::Invalid(report) => Refused(report, WRONG_CALL.into()).into(),
        unreadable => anyhow!(unreadable),
    })
}

fn read_payload(argument: &str) -> Result<Value> {
    match argument.strip_prefix('@') {
        Some(path) => read(path.as_ref()),
        None => argument.parse().context("--payload is neither JSON nor @FILE"),
    }
}

fn read_directory(path: &Path) -> Result<Directory> {
    serde_path_to_error::deserialize(read(path)?).with_context(|| {
        format!("`{}` is not a directory of groups, scopes and policies", path.display())
    })
}
