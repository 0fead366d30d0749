//! `callboard schema`.

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        crate::terminal::print(&callboard_contract::profile_schema())?;
        Ok(ExitCode::SUCCESS)
    }
}
