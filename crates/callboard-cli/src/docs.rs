//! `callboard docs`.

use std::process::ExitCode;

use anyhow::Result;

use crate::conversion::Conversion;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    conversion: Conversion,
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
        let implied = self.conversion.ends_in("md").then_some(Format::Markdown);
        self.conversion.run(|contract| match self.format.or(implied) {
            Some(Format::Markdown) => contract.to_markdown(),
            Some(Format::Html) | None => contract.to_html(),
        })
    }
}
