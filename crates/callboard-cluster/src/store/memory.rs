use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::{Change, Record, Store, StoreError, Table};

/// A store inside one process. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<Contents>>);

#[derive(Clone, Debug, Default)]
struct Contents {
    records: BTreeMap<Key, Record>,
    expiries: BTreeMap<Key, Instant>,
    version: u64,
}

type Key = (Table, String);

impl MemoryStore {
    /// For a simulation: a copy that later writes do not reach.
    #[doc(hidden)]
    #[must_use]
    pub fn snapshot(&self) -> MemoryStore {
        MemoryStore(Arc::new(Mutex::new(self.0.lock().clone())))
    }

    /// For a simulation: goes back to a snapshot. Versions go on growing, as they do on Redis.
    #[doc(hidden)]
    pub fn restore(&self, snapshot: &MemoryStore) {
        let (earlier, mut contents) = (snapshot.0.lock().clone(), self.0.lock());
        *contents = Contents { version: contents.version, ..earlier };
    }

    fn unexpired(&self) -> MutexGuard<'_, Contents> {
        let (mut contents, now) = (self.0.lock(), Instant::now());
        let Contents { records, expiries, .. } = &mut *contents;
        for (key, _) in expiries.extract_if(.., |_, expiry| *expiry <= now) {
            records.remove(&key);
        }
        contents
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn read(&self, table: Table, key: &str) -> Result<Option<Record>, StoreError> {
        Ok(self.unexpired().records.get(&(table, key.to_owned())).cloned())
    }

    async fn list(&self, table: Table, prefix: &str) -> Result<Vec<(String, Record)>, StoreError> {
        let contents = self.unexpired();
        let from_prefix = contents.records.range((table, prefix.to_owned())..);
        let under =
            from_prefix.take_while(|((of, key), _)| *of == table && key.starts_with(prefix));
        Ok(under.map(|((_, key), record)| (key.clone(), record.clone())).collect())
    }

    async fn swap(
        &self,
        table: Table,
        key: &str,
        expected: Option<u64>,
        change: Change,
    ) -> Result<Option<u64>, StoreError> {
        let (mut contents, key) = (self.unexpired(), (table, key.to_owned()));
        if contents.records.get(&key).map(|record| record.version) != expected {
            return Ok(None);
        }
        contents.version += 1;
        let version = contents.version;
        match change {
            Change::Lease(_, term) => contents.expiries.insert(key.clone(), Instant::now() + term),
            Change::Put(_) | Change::Delete => contents.expiries.remove(&key),
        };
        match change {
            Change::Put(value) | Change::Lease(value, _) => {
                contents.records.insert(key, Record { version, value })
            }
            Change::Delete => contents.records.remove(&key),
        };
        Ok(Some(version))
    }
}
