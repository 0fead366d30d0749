//! `callboard bundle`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The contract
    file: PathBuf,
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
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
        let (contract, out) = (terminal::load(&self.file, ExitCode::FAILURE)?, self.out.as_deref());
        let text =
            match self.format.or(terminal::has_extension(out, "json").then_some(Format::Json)) {
                Some(Format::Json) => contract.bundle().to_json(),
                Some(Format::Yaml) | None => contract.bundle().to_yaml(),
            };
        terminal::deliver(&contract, &text, out)
    }
}
