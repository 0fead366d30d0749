//! A child whose output goes to files, and the one way to wait for something that it does.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
#[cfg(unix)]
pub use rustix::process::Signal;

const POLL_EVERY: Duration = Duration::from_millis(100);
const POLLS: u32 = 300;

/// Tries `attempt` until it gives a value or an error: 300 times at most, 100 milliseconds apart.
pub async fn poll<T>(mut attempt: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    for _ in 0..POLLS {
        if let Some(value) = attempt().await? {
            return Ok(value);
        }
        tokio::time::sleep(POLL_EVERY).await;
    }
    bail!("nothing came in {POLLS} tries, {POLL_EVERY:?} apart")
}

/// A running program. Dropping it kills it, and during a panic shows its standard error.
#[derive(Debug)]
pub struct Process {
    name: String,
    child: Child,
    output: PathBuf,
    errors: PathBuf,
}

impl Process {
    /// Starts `command`, with its output in files named after `name` in the directory `logs`.
    pub fn start(name: &str, command: &mut Command, logs: &Path) -> Result<Self> {
        let [output, errors] = ["out", "err"].map(|stream| logs.join(format!("{name}.{stream}")));
        command.stdin(Stdio::null()).stdout(File::create(&output)?).stderr(File::create(&errors)?);
        let child = command.spawn().with_context(|| format!("starting {name}"))?;
        Ok(Process { name: name.to_owned(), child, output, errors })
    }

    /// Its standard output so far.
    pub fn lines(&self) -> io::Result<Vec<String>> {
        Ok(fs::read_to_string(&self.output)?.lines().map(str::to_owned).collect())
    }

    /// Waits for a line of standard output that starts with `prefix`, and returns the rest of it.
    pub async fn line_after(&mut self, prefix: &str) -> Result<String> {
        let found = poll(async || {
            let running = self.check_running();
            let rest =
                self.lines()?.iter().find_map(|it| Some(it.strip_prefix(prefix)?.to_owned()));
            if rest.is_some() { Ok(rest) } else { running.map(|()| None) }
        });
        found.await.with_context(|| format!("waiting for `{prefix}`"))
    }

    /// Its standard error so far.
    pub fn errors(&self) -> String {
        fs::read_to_string(&self.errors).unwrap_or_default()
    }

    /// Writes the end of its standard error to this process's.
    pub fn show_errors(&self) {
        let errors = self.errors();
        let skipped = errors.lines().count().saturating_sub(40);
        errors.lines().skip(skipped).for_each(|line| eprintln!("{}: {line}", self.name));
    }

    /// Fails if it has ended.
    pub fn check_running(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => bail!("{} ended early, with {status}", self.name),
            None => Ok(()),
        }
    }

    /// Waits for it to end.
    pub async fn ended(&mut self) -> Result<ExitStatus> {
        let status = poll(async || Ok(self.child.try_wait()?)).await;
        status.with_context(|| format!("waiting for {} to end", self.name))
    }

    /// Waits for it to end, and fails unless it succeeded.
    pub async fn succeeded(&mut self) -> Result<()> {
        let status = self.ended().await?;
        ensure!(status.success(), "{} ended with {status}", self.name);
        Ok(())
    }

    /// Sends it a signal.
    #[cfg(unix)]
    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        self.check_running()?;
        Ok(rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)?)
    }

    /// Sends it SIGTERM, and fails unless it then ends with success.
    #[cfg(unix)]
    pub async fn stop(&mut self) -> Result<()> {
        self.signal(Signal::TERM)?;
        self.succeeded().await
    }

    /// Kills it, because Windows has no signal for one process of a console.
    #[cfg(windows)]
    pub async fn stop(&mut self) -> Result<()> {
        self.check_running()?;
        Ok(self.child.kill()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            self.show_errors();
        }
    }
}
