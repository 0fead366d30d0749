//! One process's hold on a coordinator's journal.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{mpsc, watch};

use super::{Journal, format};
use crate::limits::{BROKER_PAUSE, HEADER_ROOM};
use crate::{Broker, BrokerError, Halted, SetupError};

const MAX_RECORD: usize = 256 << 10;
const TRIM_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Batch {
    pub entries: Vec<u8>,
    /// Once this batch is stored, nothing before this position is needed.
    pub needed_from: u64,
}

pub(crate) struct Writer {
    journal: Arc<dyn Journal>,
    coordinator: Arc<str>,
    id: u64,
    room: usize,
    pub position: u64,
}

impl Writer {
    /// Appends a record with no condition, after which no earlier process can append another.
    pub async fn take_over(broker: &Broker, coordinator: Arc<str>) -> Result<Writer, SetupError> {
        let (journal, id) = (Arc::clone(&broker.journal), broker.random.next() as u64);
        let room = broker.bus.max_payload().saturating_sub(HEADER_ROOM).clamp(512, MAX_RECORD);
        let marker = format::records(&[], id, room).next().unwrap_or_default();
        let position = journal.append(&coordinator, None, marker).await?;
        let position = position.ok_or(SetupError::Journal("it refused a record".to_owned()))?;
        Ok(Writer { journal, coordinator, id, room, position })
    }

    /// The next record that earlier processes wrote.
    pub async fn earlier(&self, after: u64) -> Result<Option<(u64, Bytes)>, BrokerError> {
        let next = self.journal.read(&self.coordinator, after).await?;
        Ok(next.filter(|(position, _)| *position < self.position))
    }

    /// Stores each batch and reports its position, until there are no more or the journal is lost.
    pub async fn run(
        mut self,
        mut batches: mpsc::UnboundedReceiver<Batch>,
        report: impl Fn(Result<u64, Halted>),
    ) {
        let (needed_from, trims) = watch::channel(0);
        let trimming = trim(Arc::clone(&self.journal), Arc::clone(&self.coordinator), trims);
        let writing = async {
            while let Some(batch) = batches.recv().await {
                for record in format::records(&batch.entries, self.id, self.room) {
                    match self.append(record).await {
                        Some(position) => self.position = position,
                        None => return report(Err(Halted::Superseded)),
                    }
                }
                report(Ok(self.position));
                needed_from.send_if_modified(|it| std::mem::replace(it, batch.needed_from) != *it);
            }
        };
        tokio::select! {
            biased;
            () = writing => {}
            () = trimming => {}
        }
    }

    /// Tries until it knows. An append whose answer was lost may have worked, so a refusal is checked.
    async fn append(&self, record: Bytes) -> Option<u64> {
        let Writer { journal, coordinator, position, .. } = self;
        let mut has_warned = false;
        loop {
            let error = match journal.append(coordinator, Some(*position), record.clone()).await {
                Ok(Some(position)) => return Some(position),
                Ok(None) => match journal.read(coordinator, *position).await {
                    Ok(next) => return next.filter(|it| it.1 == record).map(|it| it.0),
                    Err(error) => error,
                },
                Err(error) => error,
            };
            if !std::mem::replace(&mut has_warned, true) {
                tracing::warn!(%coordinator, %error, "durable operations wait for their journal");
            }
            tokio::time::sleep(BROKER_PAUSE).await;
        }
    }
}

async fn trim(journal: Arc<dyn Journal>, coordinator: Arc<str>, mut needed: watch::Receiver<u64>) {
    while needed.changed().await.is_ok() {
        let before = *needed.borrow_and_update();
        if let Err(error) = journal.trim(&coordinator, before).await {
            tracing::warn!(%coordinator, %error, "the journal was not trimmed");
            needed.mark_changed();
        }
        tokio::time::sleep(TRIM_PAUSE).await;
    }
}
