//! The evidence store: a directory of JSON Lines, which the server appends to and the client reads.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use super::contracts::Name;

/// Holds each `DeliveryStatusChangedReq`.
pub const STATUSES: &str = "statuses.jsonl";
/// Holds each [`AttemptRecord`].
pub const ATTEMPTS: &str = "attempts.jsonl";

/// Something that happened to one offer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AttemptRecord {
    /// The delivery.
    pub delivery_id: Name,
    /// Which of its offers, from 1.
    pub attempt: i32,
    /// Who got the offer.
    pub courier_id: Name,
    /// What happened.
    pub outcome: Outcome,
}

/// See [`AttemptRecord`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The offer was made.
    Offered,
    /// The courier took it.
    Accepted,
    /// The courier turned it down.
    Rejected,
    /// Its deadline passed.
    Expired,
    /// The courier could not be reached.
    Unavailable,
    /// A decision came after the offer was over, and changed nothing.
    Stale,
}

/// Is given the name of a file, and the lines that would be added to it.
pub type Observer = Arc<dyn Fn(&str, &[u8]) + Send + Sync>;

/// Where the evidence goes.
#[derive(Clone)]
pub enum Evidence {
    /// To files.
    Directory(PathBuf),
    /// To a simulation, which has no disk.
    Observer(Observer),
}

/// One file of the store, open for appending.
#[derive(Clone)]
pub struct EvidenceFile(Target);

#[derive(Clone)]
enum Target {
    Disk(Arc<File>),
    Observer(&'static str, Observer),
}

impl Evidence {
    /// Opens a file, and makes it and its directory if need be.
    pub fn open(&self, name: &'static str) -> anyhow::Result<EvidenceFile> {
        Ok(EvidenceFile(match self {
            Evidence::Observer(observe) => Target::Observer(name, Arc::clone(observe)),
            Evidence::Directory(directory) => {
                let open =
                    |()| OpenOptions::new().create(true).append(true).open(directory.join(name));
                let file = std::fs::create_dir_all(directory).and_then(open);
                let context = || format!("opening the evidence in {}", directory.display());
                Target::Disk(Arc::new(file.with_context(context)?))
            }
        }))
    }
}

impl EvidenceFile {
    /// Appends records in one write, so that lines from several writers never mix.
    pub async fn append(&self, records: &[impl Serialize]) -> io::Result<()> {
        let mut lines = Vec::new();
        for record in records {
            serde_json::to_writer(&mut lines, record)?;
            lines.push(b'\n');
        }
        match self.0.clone() {
            Target::Disk(file) => spawn_blocking(move || (&*file).write_all(&lines)).await??,
            Target::Observer(name, observe) => observe(name, &lines),
        }
        Ok(())
    }
}
