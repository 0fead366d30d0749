//! What says which runs are alive and who owns each actor.

#[cfg(feature = "nats")]
mod jetstream;
mod memory;
#[cfg(feature = "redis")]
mod redis;

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
#[cfg(feature = "redis")]
pub use ::redis as redis_client;
#[cfg(feature = "nats")]
pub use jetstream::JetStreamStore;
pub use memory::MemoryStore;

/// Keys with versions, changed one at a time by compare-and-set. Reads are never stale.
///
/// A key is letters, digits, `-` and `_`, in tokens joined by dots. The first is the cluster's name.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// The key's record, unless it is absent or has expired.
    async fn read(&self, table: Table, key: &str) -> Result<Option<Record>, StoreError>;

    /// Every record whose key starts with `prefix`, which ends in a dot, in the order of the keys.
    async fn list(&self, table: Table, prefix: &str) -> Result<Vec<(String, Record)>, StoreError>;

    /// Makes the change if the key is at the `expected` version, where `None` means absent.
    ///
    /// Returns the new version, or `None` if the key was at another. After an error the change may
    /// still land.
    async fn swap(
        &self,
        table: Table,
        key: &str,
        expected: Option<u64>,
        change: Change,
    ) -> Result<Option<u64>, StoreError>;

    /// Whether it fails every [`Change::Put`] under `prefix` for now.
    ///
    /// A store that may have lost acknowledged writes does so for one lease period afterwards, by
    /// when whoever lost a claim has fenced itself.
    async fn is_holding(&self, prefix: &str) -> Result<bool, StoreError> {
        let _ = prefix;
        Ok(false)
    }
}

/// The two sets of keys. They are apart because some stores can only expire a whole bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    /// One lease for each run.
    Leases,
    /// One record for each global actor.
    Actors,
}

/// A key's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// It only grows, even across a delete.
    pub version: u64,
    /// The bytes.
    pub value: Bytes,
}

/// What to do to a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Set it for good.
    Put(Bytes),
    /// Set it until this long from now.
    Lease(Bytes, Duration),
    /// Remove it.
    Delete,
}

/// The store gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the store is unavailable: {0}")]
pub struct StoreError(pub String);
