//! What the contract commands share: loading, and printing results.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use callboard_contract::{Contract, Error, Report};
use tokio::sync::Notify;

/// A contract has errors, and the command ends with this status.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub Report, pub ExitCode);

/// Loads a contract and shows its warnings, or fails with `status` if it has errors.
pub fn load(path: &Path, status: ExitCode) -> Result<Contract> {
    match Contract::load(path) {
        Err(Error::Invalid(report)) => Err(Refused(report, status).into()),
        Ok(contract) if !contract.warnings.diagnostics.is_empty() => {
            show(&contract.warnings);
            Ok(contract)
        }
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

/// Ctrl-C or SIGTERM, from this call on. A command can ask for it once.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    static STOP: Notify = Notify::const_new();
    ctrlc::set_handler(|| STOP.notify_one())?;
    Ok(STOP.notified())
}

pub fn status(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
