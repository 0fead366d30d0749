//! `callboard generate`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use callboard_contract::Target;

use crate::terminal::{self, Refused};

#[derive(clap::Args)]
pub struct Args {
    /// The language to write
    #[arg(value_enum)]
    language: Language,
    /// The contract
    file: PathBuf,
    /// The folder for contract.rs and interactions.rs, or contract.ts and peers.ts
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Write nothing, and fail if a file there is not up to date
    #[arg(long)]
    check: bool,
    /// In Rust, make each payload a cluster's Message, and each with a reply a Request
    #[arg(long)]
    messages: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Rust,
    Typescript,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let target = match (self.language, self.messages) {
            (Language::Rust, false) => Target::Rust,
            (Language::Rust, true) => Target::RustMessages,
            (Language::Typescript, false) => Target::TypeScript,
            (Language::Typescript, true) => anyhow::bail!("--messages is only for Rust"),
        };
        let contract = terminal::load(&self.file, ExitCode::FAILURE)?;
        let mut files = Vec::new();
        for target in [target].into_iter().chain(contract.companion_of(target)) {
            let generated = contract.generate(target);
            files.push(generated.map_err(|report| Refused(report, ExitCode::FAILURE))?);
        }
        let mut is_current = true;
        for file in files {
            if !self.check {
                terminal::print(&format!("{}\n", file.write(&self.out)?.display()))?;
            } else if !file.is_current(&self.out) {
                let path = self.out.join(file.name);
                eprintln!(
                    "error: `{}` is not up to date: run this again without --check",
                    path.display()
                );
                is_current = false;
            }
        }
        Ok(terminal::status(is_current))
    }
}
