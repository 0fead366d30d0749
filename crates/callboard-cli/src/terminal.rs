//! What the contract commands share: loading, and writing results.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use callboard_contract::{Contract, Error, Report};

/// A contract has errors, and the command ends with this status.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub Report, pub ExitCode);

/// Loads a contract, or fails with `status` if it has errors.
pub fn load(path: &Path, status: ExitCode) -> Result<Contract> {
    match Contract::load(path) {
        Err(Error::Invalid(report)) => Err(Refused(report, status).into()),
        loaded => Ok(loaded?),
    }
}

/// Shows a report on standard error.
pub fn show(report: &Report) {
    _ = writeln!(anstream::stderr(), "{}{}", report.to_colored(), report.summary());
}

/// Prints a result. A reader that has seen enough, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes what was made from `contract` to a file that is not one of its own, or else prints it.
pub fn deliver(contract: &Contract, text: &str, out: Option<&Path>) -> Result<ExitCode> {
    let Some(path) = out else { return print(text).map(|()| ExitCode::SUCCESS) };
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
        .with_context(|| format!("cannot write `{}`", path.display()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn has_extension(path: Option<&Path>, extension: &str) -> bool {
    path.and_then(Path::extension).is_some_and(|it| it.eq_ignore_ascii_case(extension))
}

pub fn status(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
