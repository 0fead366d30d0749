//! Checks each delivery's statuses and attempts in the evidence store.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, interval};

use super::scenario::{PROMPTLY, Status};
use crate::shared::contracts::{DeliveryStatusChangedReq, Name};
use crate::shared::evidence::{ATTEMPTS, AttemptRecord, Outcome, STATUSES};

const POLL: Duration = Duration::from_millis(100);

pub(super) struct ServerEvidence {
    statuses: Tail,
    attempts: Tail,
}

impl ServerEvidence {
    /// Leaves out what is there already, which an earlier server may have written of the same ids.
    pub(super) fn from_now_on(directory: &Path) -> Result<Self> {
        let [statuses, attempts] = [STATUSES, ATTEMPTS].map(|name| Tail::new(directory.join(name)));
        Ok(ServerEvidence { statuses: statuses?, attempts: attempts? })
    }

    /// There is no wait, because a status is written before it is pushed.
    pub(super) fn expect_statuses(&self, delivery: &str, expected: &[Status]) -> Result<()> {
        let records: Vec<DeliveryStatusChangedReq> = self.statuses.records()?;
        let recorded: Vec<_> = records
            .iter()
            .filter(|record| record.delivery_id.as_ref() == delivery)
            .map(|record| (record.status, record.courier_id.as_ref().map(Name::as_ref)))
            .collect();
        ensure!(
            recorded == expected,
            "{STATUSES} has {recorded:?} for {delivery}, not {expected:?}"
        );
        Ok(())
    }

    /// Polls until there are as many records as expected, because nothing is pushed for a stale one.
    pub(super) async fn expect_attempts(
        &self,
        delivery: &str,
        expected: &[(i32, &str, Outcome)],
    ) -> Result<()> {
        let (mut polls, give_up) = (interval(POLL), Instant::now() + PROMPTLY);
        loop {
            let overdue = polls.tick().await >= give_up;
            let records: Vec<AttemptRecord> = self.attempts.records()?;
            let recorded: Vec<_> = records
                .iter()
                .filter(|record| record.delivery_id.as_ref() == delivery)
                .map(|record| (record.attempt, record.courier_id.as_ref(), record.outcome))
                .collect();
            if recorded.len() >= expected.len() || overdue {
                ensure!(
                    recorded == expected,
                    "{ATTEMPTS} has {recorded:?} for {delivery}, not {expected:?}"
                );
                return Ok(());
            }
        }
    }
}

/// The part of a file that is written after some moment.
struct Tail {
    path: PathBuf,
    start: usize,
}

impl Tail {
    fn new(path: PathBuf) -> Result<Self> {
        let missing = || format!("reading {}: is this the server's --evidence?", path.display());
        let start = fs::metadata(&path).with_context(missing)?.len().try_into()?;
        Ok(Tail { path, start })
    }

    fn records<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let reading = || format!("reading {}", self.path.display());
        let bytes = fs::read(&self.path).with_context(reading)?;
        let lines =
            bytes.get(self.start..).unwrap_or_default().split_inclusive(|byte| *byte == b'\n');
        // A last line with no end is still being written.
        let whole = lines.filter(|line| line.ends_with(b"\n"));
        whole.map(|line| serde_json::from_slice(line).with_context(reading)).collect()
    }
}
