//! `callboard explain`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The contract
    file: PathBuf,
    /// An interaction or a pipeline [default: all of them]
    name: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let contract = terminal::load(&self.file, ExitCode::FAILURE)?;
        let names = self.name.map_or_else(|| contract.explainable(), |name| vec![name]);
        let mut texts = Vec::new();
        for name in names {
            texts.push(contract.explain(&name)?.to_string());
        }
        if texts.is_empty() {
            texts.push("The contract declares no interaction and no pipeline.\n".to_owned());
        }
        terminal::print(&texts.join("\n\n"))?;
        Ok(ExitCode::SUCCESS)
    }
}
