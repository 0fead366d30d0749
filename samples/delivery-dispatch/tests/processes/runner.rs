//! The smoke run, and that it can fail.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use callboard_servers::{Process, Signal};
use tempfile::TempDir;

const SAMPLE: &str = env!("CARGO_BIN_EXE_delivery-dispatch");
const LAST_MARKER: &str = "deliverydispatch-placement=completed";

struct Run {
    runner: Process,
    /// The runner's temporary directory, and so the working directory of its servers.
    temporary: TempDir,
    _files: TempDir,
}

impl Run {
    /// `edit` is a `sed` script through which the sample's output passes.
    fn start(edit: &str, options: &[&str]) -> Run {
        let (temporary, files) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let (wrapper, source) = (files.path().join("sample"), files.path().join("source"));
        let filter = format!("while IFS= read -r line; do sed -e '{edit}' <<< \"$line\"; done");
        std::fs::write(
            &source,
            format!("#!/usr/bin/env bash\nexec '{SAMPLE}' \"$@\" > >({filter})\n"),
        )
        .unwrap();
        // A file that this process has open for writing cannot be run by a child that is just starting.
        assert!(Command::new("cp").args([&source, &wrapper]).status().unwrap().success());
        std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();

        let mut command = Command::new(env!("CARGO_BIN_EXE_runner"));
        let binary = if edit.is_empty() { SAMPLE.as_ref() } else { wrapper.as_path() };
        command.arg("--binary").arg(binary).args(options).env("TMPDIR", temporary.path());
        command.env("REDIS_URL", "redis://settings for another server must be ignored");
        Run {
            runner: Process::start("runner", &mut command, files.path()).unwrap(),
            temporary,
            _files: files,
        }
    }

    /// Returns whether it passed, once it is certain that it has left nothing behind.
    async fn passes(&mut self) -> bool {
        // The runner's own budget for a wait is as long as one of these.
        let status = match self.runner.ended().await {
            Ok(status) => status,
            Err(_) => self.runner.ended().await.unwrap(),
        };
        assert_eq!(std::fs::read_dir(&self.temporary).unwrap().count(), 0);
        let processes =
            Command::new("ps").args(["-A", "-ww", "-o", "args"]).output().unwrap().stdout;
        assert!(
            !String::from_utf8_lossy(&processes).contains(self.temporary.path().to_str().unwrap())
        );

        let lines = self.runner.lines().unwrap();
        assert_eq!(lines.iter().any(|line| line == LAST_MARKER), status.success());
        assert_eq!(lines.last().is_some_and(|line| line == LAST_MARKER), status.success());
        status.success()
    }
}

#[tokio::test]
async fn six_processes_pass_on_either_store() {
    for options in [&[][..], &["--jetstream"]] {
        let mut run = Run::start("", options);
        assert!(run.passes().await, "{}", run.runner.errors());
        assert_eq!(run.runner.lines().unwrap().len(), 23);
    }
}

#[tokio::test]
async fn a_missing_row_fails_the_run() {
    let mut run = Run::start("/stale-decision-ignored/d", &[]);
    assert!(!run.passes().await);
    assert!(
        run.runner
            .errors()
            .contains("waiting for `deliverydispatch-dispatch stale-decision-ignored")
    );
}

#[tokio::test]
async fn a_doubled_row_fails_the_run() {
    let mut run = Run::start("/customer bound/p", &[]);
    assert!(!run.passes().await);
    assert!(run.runner.errors().contains("customer=customer-1` was written 2 times"));
}

#[tokio::test]
async fn ctrl_c_stops_all_that_the_run_started() {
    let mut run = Run::start("/deliverydispatch=completed/d", &[]);
    run.runner.line_after("deliverydispatch-ready kind=route node=dispatch").await.unwrap();
    run.runner.signal(Signal::INT).unwrap();
    assert!(!run.passes().await);
    assert!(run.runner.errors().contains("interrupted"));
}
