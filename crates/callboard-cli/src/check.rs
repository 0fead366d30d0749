//! `callboard check`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use callboard_contract::{Contract, Error, Report};

use crate::{WRONG_CALL, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// AsyncAPI documents or companion manifests, in YAML or JSON
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// With excerpts, to read
    Text,
    /// One object
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (mut all, mut has_read_all) = (Report::default(), true);
        for file in &self.files {
            match Contract::load(file) {
                Ok(mut contract) => {
                    all.diagnostics.append(&mut contract.warnings.diagnostics);
                    // Exiting frees it far sooner than dropping would.
                    if Some(file) == self.files.last() {
                        std::mem::forget(contract);
                    }
                }
                Err(Error::Invalid(report)) => all.diagnostics.extend(report.diagnostics),
                Err(unreadable) => {
                    eprintln!("error: {:#}", anyhow::Error::from(unreadable));
                    has_read_all = false;
                }
            }
        }
        // A file that several contracts share is reported once.
        let mut seen = HashSet::new();
        all.diagnostics
            .retain(|it| seen.insert((it.file.clone(), it.line, it.column, it.message.clone())));
        terminal::print(&match self.format {
            Format::Text if has_read_all => format!("{}{}\n", all.to_colored(), all.summary()),
            Format::Text => all.to_colored(),
            Format::Json => all.to_json(),
            Format::Sarif => all.to_sarif(),
            Format::Github => all.to_github(),
        })?;
        Ok(if has_read_all { terminal::status(!all.has_errors()) } else { WRONG_CALL.into() })
    }
}
