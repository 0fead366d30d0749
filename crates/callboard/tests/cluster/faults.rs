//! One node's connections to the in-memory bus and store, and the ways in which they can fail.

use std::future::pending;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use callboard::cluster::bus::{Bus, BusError, BusMessage, MemoryBus};
use callboard::cluster::store::{Change, MemoryStore, Record, Store, StoreError, Table};
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};

/// A value that a test shares with what it is testing.
#[derive(Default)]
pub struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub fn with<R>(&self, touch: impl FnOnce(&mut T) -> R) -> R {
        touch(&mut self.0.lock().unwrap())
    }

    pub fn set(&self, value: T) {
        self.with(|it| *it = value);
    }

    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.with(|it| it.clone())
    }

    pub fn holders(&self) -> usize {
        Arc::strong_count(&self.0)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Shared(Arc::clone(&self.0))
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Line {
    #[default]
    Sound,
    /// Of every five packets that it publishes, one is lost and one comes twice.
    Noisy,
    /// Nothing gets in or out.
    Cut,
    /// Nothing gets in.
    Deaf,
    /// A publish never ends.
    Jammed,
}

#[derive(Clone, Default)]
pub struct FaultyBus {
    pub inner: MemoryBus,
    pub line: Shared<Line>,
    pub max_payload: Shared<Option<usize>>,
    pub subject: Shared<String>,
    pub packets: Shared<usize>,
    pub bytes: Shared<usize>,
}

#[async_trait]
impl Bus for FaultyBus {
    fn max_payload(&self) -> usize {
        self.max_payload.get().unwrap_or(self.inner.max_payload())
    }

    async fn publish(&self, message: BusMessage) -> Result<(), BusError> {
        self.packets.with(|packets| *packets += 1);
        self.bytes.with(|bytes| *bytes += message.payload.len());
        let copies = match self.line.get() {
            Line::Sound | Line::Deaf => 1,
            Line::Noisy => [1, 0, 1, 2, 1][self.packets.get() % 5],
            Line::Cut => 0,
            Line::Jammed => pending().await,
        };
        for _ in 0..copies {
            self.inner.publish(message.clone()).await?;
        }
        Ok(())
    }

    async fn subscribe(&self, filter: &str) -> Result<BoxStream<'static, BusMessage>, BusError> {
        self.subject.set(filter.to_owned());
        let line = self.line.clone();
        let hears = move |_: &_| std::future::ready(!matches!(line.get(), Line::Cut | Line::Deaf));
        Ok(self.inner.subscribe(filter).await?.filter(hears).boxed())
    }
}

type Write = (Table, String, Option<u64>, Change);

/// The store that all nodes share, with a journal so that it can forget its latest writes.
#[derive(Default)]
pub struct Disk {
    store: MemoryStore,
    journal: Vec<Write>,
}

impl Disk {
    pub fn write(&mut self, write: Write) -> Option<u64> {
        let (table, key, expected, change) = write.clone();
        let version = at_once(self.store.swap(table, &key, expected, change))?;
        self.journal.push(write);
        Some(version)
    }

    pub fn list(&self, table: Table) -> Vec<(String, Record)> {
        at_once(self.store.list(table, "test."))
    }

    pub fn writes(&self) -> usize {
        self.journal.len()
    }

    pub fn roll_back_to(&mut self, writes: usize) {
        for write in std::mem::take(self).journal.into_iter().take(writes) {
            self.write(write).expect("a journal replays");
        }
    }

    pub fn drop_journal(&mut self) {
        self.journal = Vec::new();
    }
}

fn at_once<T>(call: impl Future<Output = Result<T, StoreError>>) -> T {
    call.now_or_never().expect("memory does not wait").expect("memory does not fail")
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Access {
    #[default]
    Sound,
    Failing,
    Hanging,
    /// Every write that succeeds lands, and is reported as an error.
    Unanswered,
    /// Writes of leases hang.
    NoRenewals,
    /// This many more writes of actors' records get through, and the rest hang.
    ActorWritesLeft(u32),
}

#[derive(Clone, Default)]
pub struct FaultyStore {
    pub disk: Shared<Disk>,
    pub access: Shared<Access>,
    pub reads: Shared<usize>,
}

impl FaultyStore {
    async fn reach(&self) -> Result<MemoryStore, StoreError> {
        match self.access.get() {
            Access::Failing => Err(StoreError("refused".into())),
            Access::Hanging => pending().await,
            _ => Ok(self.disk.with(|disk| disk.store.clone())),
        }
    }
}

#[async_trait]
impl Store for FaultyStore {
    async fn read(&self, table: Table, key: &str) -> Result<Option<Record>, StoreError> {
        self.reads.with(|reads| *reads += 1);
        self.reach().await?.read(table, key).await
    }

    async fn list(&self, table: Table, prefix: &str) -> Result<Vec<(String, Record)>, StoreError> {
        self.reach().await?.list(table, prefix).await
    }

    async fn swap(
        &self,
        table: Table,
        key: &str,
        expected: Option<u64>,
        change: Change,
    ) -> Result<Option<u64>, StoreError> {
        self.reach().await?;
        if (table, self.access.get()) == (Table::Leases, Access::NoRenewals) {
            return pending().await;
        }
        if let (Table::Actors, Access::ActorWritesLeft(left)) = (table, self.access.get()) {
            let Some(left) = left.checked_sub(1) else { return pending().await };
            self.access.set(Access::ActorWritesLeft(left));
        }
        match self.disk.with(|disk| disk.write((table, key.to_owned(), expected, change))) {
            Some(_) if self.access.get() == Access::Unanswered => {
                Err(StoreError("no answer".into()))
            }
            written => Ok(written),
        }
    }
}
