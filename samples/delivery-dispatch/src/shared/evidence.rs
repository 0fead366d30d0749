//! The evidence store: a directory of JSON Lines, which the server appends to and the client reads.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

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

/// One file of the store, open for appending.
#[derive(Clone, Debug)]
pub struct EvidenceFile(Arc<File>);

impl EvidenceFile {
    /// Opens the file, and makes it and its directory if need be.
    pub fn open(directory: &Path, name: &str) -> io::Result<Self> {
        std::fs::create_dir_all(directory)?;
        let file = OpenOptions::new().create(true).append(true).open(directory.join(name))?;
        Ok(EvidenceFile(Arc::new(file)))
    }

    /// Appends records in one write, so that lines from several writers never mix.
    pub async fn append(&self, records: &[impl Serialize]) -> io::Result<()> {
        let mut lines = Vec::new();
        for record in records {
            serde_json::to_writer(&mut lines, record)?;
            lines.push(b'\n');
        }
        let file = Arc::clone(&self.0);
        tokio::task::spawn_blocking(move || (&*file).write_all(&lines)).await?
    }
}
