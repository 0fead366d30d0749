//! Where a coordinator keeps the inputs of its durable operations.

mod format;
mod jetstream;
mod memory;
mod writer;

use async_trait::async_trait;
use bytes::Bytes;

pub(crate) use self::format::{Reader, encode};
pub(crate) use self::jetstream::{JOURNAL_STREAM, JOURNAL_SUBJECTS, JetStreamJournal, hazards};
pub use self::memory::MemoryJournal;
pub(crate) use self::writer::{Batch, Writer};
use crate::BrokerError;

/// A log of records for each coordinator's name. Positions start above zero, and grow.
///
/// The conditional append is what keeps two processes from both advancing an operation.
#[async_trait]
pub trait Journal: Send + Sync + 'static {
    /// Stores a record for good, and gives its position.
    ///
    /// With `last`, it stores nothing and gives `None` unless the latest record is at that position.
    async fn append(
        &self,
        coordinator: &str,
        last: Option<u64>,
        record: Bytes,
    ) -> Result<Option<u64>, BrokerError>;

    /// The first record after a position, with its own. The answer must not be stale.
    async fn read(
        &self,
        coordinator: &str,
        after: u64,
    ) -> Result<Option<(u64, Bytes)>, BrokerError>;

    /// Removes the records before a position.
    async fn trim(&self, coordinator: &str, before: u64) -> Result<(), BrokerError>;
}
