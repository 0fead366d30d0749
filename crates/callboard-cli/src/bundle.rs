//! `callboard bundle`.

use std::process::ExitCode;

use anyhow::Result;

use crate::conversion::Conversion;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    conversion: Conversion,
    /// The form to write: json if --out ends in .json, else yaml
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let implied = self.conversion.ends_in("json").then_some(Format::Json);
        self.conversion.run(|contract| match self.format.or(implied) {
            Some(Format::Json) => contract.bundle().to_json(),
            Some(Format::Yaml) | None => contract.bundle().to_yaml(),
        })
    }
}
