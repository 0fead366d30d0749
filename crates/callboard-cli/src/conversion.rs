//! The commands that turn a contract into one text.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use callboard_contract::Contract;

use crate::terminal;

#[derive(clap::Args)]
pub struct Conversion {
    /// The contract
    file: PathBuf,
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Conversion {
    /// Whether the file to write has this extension.
    pub fn ends_in(&self, extension: &str) -> bool {
        let own = self.out.as_deref().and_then(Path::extension);
        own.is_some_and(|it| it.eq_ignore_ascii_case(extension))
    }

    pub fn run(&self, convert: impl FnOnce(&Contract) -> String) -> Result<ExitCode> {
        let contract = terminal::load(&self.file, ExitCode::FAILURE)?;
        let text = convert(&contract);
        match &self.out {
            Some(path) => write(&contract, &text, path)?,
            None => terminal::print(&text)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Writes a file that is not one of the contract's own.
fn write(contract: &Contract, text: &str, path: &Path) -> Result<()> {
    let is_source =
        |real| contract.files().any(|file| file.canonicalize().is_ok_and(|it| it == real));
    anyhow::ensure!(
        !path.canonicalize().is_ok_and(is_source),
        "`{}` is part of the contract, so it is not replaced",
        path.display()
    );
    let folder = std::fs::create_dir_all(path.parent().unwrap_or(path));
    folder
        .and_then(|()| std::fs::write(path, text))
        .with_context(|| format!("cannot write `{}`", path.display()))
}
