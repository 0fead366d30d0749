//! `callboard docs`.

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
    /// The form to write: markdown if --out ends in .md, else html
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Html,
    Markdown,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (contract, out) = (terminal::load(&self.file, ExitCode::FAILURE)?, self.out.as_deref());
        let text =
            match self.format.or(terminal::has_extension(out, "md").then_some(Format::Markdown)) {
                Some(Format::Markdown) => contract.to_markdown(),
                Some(Format::Html) | None => contract.to_html(),
            };
        terminal::deliver(&contract, &text, out)
    }
}
