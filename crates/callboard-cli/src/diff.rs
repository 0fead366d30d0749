//! `callboard diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use callboard_contract::Impact;

use crate::{WRONG_CALL, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The contract as it was
    old: PathBuf,
    /// The contract as it is now
    new: PathBuf,
    /// Also fail on a change whose impact is unknown
    #[arg(long)]
    strict: bool,
    /// How to print the changes
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        // Status 1 is kept for a breaking change.
        let load = |path| terminal::load(path, WRONG_CALL.into());
        let diff = load(&self.old)?.diff(&load(&self.new)?);
        terminal::print(&match self.format {
            Format::Text => diff.to_string(),
            Format::Json => diff.to_json(),
        })?;
        let tolerated = if self.strict { Impact::Compatible } else { Impact::Unknown };
        Ok(terminal::status(diff.worst().is_none_or(|worst| worst >= tolerated)))
    }
}
