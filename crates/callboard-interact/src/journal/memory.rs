use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;

use super::Journal;
use crate::BrokerError;

/// A journal in memory, which outlives coordinators but not the process. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct MemoryJournal(Arc<Mutex<BTreeMap<String, BTreeMap<u64, Bytes>>>>);

#[async_trait]
impl Journal for MemoryJournal {
    async fn append(
        &self,
        coordinator: &str,
        last: Option<u64>,
        record: Bytes,
    ) -> Result<Option<u64>, BrokerError> {
        let mut logs = self.0.lock();
        let log = logs.entry(coordinator.to_owned()).or_default();
        let latest = log.last_key_value().map_or(0, |(position, _)| *position);
        Ok(last.is_none_or(|last| last == latest).then(|| {
            log.insert(latest + 1, record);
            latest + 1
        }))
    }

    async fn read(
        &self,
        coordinator: &str,
        after: u64,
    ) -> Result<Option<(u64, Bytes)>, BrokerError> {
        let logs = self.0.lock();
        let next = logs.get(coordinator).and_then(|log| log.range(after + 1..).next());
        Ok(next.map(|(position, record)| (*position, record.clone())))
    }

    async fn trim(&self, coordinator: &str, before: u64) -> Result<(), BrokerError> {
        if let Some(log) = self.0.lock().get_mut(coordinator) {
            *log = log.split_off(&before);
        }
        Ok(())
    }
}
