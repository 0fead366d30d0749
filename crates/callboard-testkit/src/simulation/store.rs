//! The store's server, and a process's connection to it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use callboard_cluster::store::{Change, MemoryStore, Record, Store, StoreError, Table};
use futures_util::FutureExt;
use parking_lot::Mutex;

use super::Mishap;
use super::network::{Network, Port, Way};
use super::stage::Stage;

/// For how long after a restart the real stores take no claim.
const HOLD: Duration = Duration::from_secs(15);
const SNAPSHOT_EVERY: Duration = Duration::from_millis(100);
const SNAPSHOTS: usize = 8;

pub(super) struct StoreServer {
    stage: Stage,
    contents: MemoryStore,
    snapshots: Mutex<VecDeque<(Duration, MemoryStore)>>,
    holds_until: Mutex<Duration>,
}

impl StoreServer {
    pub fn new(stage: Stage) -> Arc<Self> {
        let snapshots = Mutex::new([(Duration::ZERO, MemoryStore::default())].into());
        Arc::new(StoreServer {
            stage,
            contents: <_>::default(),
            snapshots,
            holds_until: <_>::default(),
        })
    }

    /// Takes in a mishap that has just begun.
    pub fn suffer(&self, mishap: &Mishap, lasting: Duration) {
        let mut snapshots = self.snapshots.lock();
        match mishap {
            Mishap::StoreRestart => {}
            Mishap::StoreRollback => {
                let kept = self.stage.dice.roll(1..=snapshots.len() as u64) as usize;
                snapshots.truncate(kept);
                self.contents.restore(&snapshots[kept - 1].1);
            }
            Mishap::StoreWipe => {
                *snapshots = [(self.stage.now(), MemoryStore::default())].into();
                self.contents.restore(&snapshots[0].1);
            }
            _ => return,
        }
        let mut holds_until = self.holds_until.lock();
        *holds_until =
            self.stage.now().saturating_add(lasting).saturating_add(HOLD).max(*holds_until);
    }

    pub fn is_holding(&self) -> bool {
        self.stage.now() < *self.holds_until.lock()
    }

    fn keep_snapshot(&self) {
        let (mut snapshots, now) = (self.snapshots.lock(), self.stage.now());
        if snapshots.back().is_none_or(|(taken, _)| now >= *taken + SNAPSHOT_EVERY) {
            snapshots.push_back((now, self.contents.snapshot()));
        }
        if snapshots.len() > SNAPSHOTS {
            snapshots.pop_front();
        }
    }
}

pub(super) struct SimulatedStore {
    pub network: Network,
    pub port: Arc<Port>,
    pub server: Arc<StoreServer>,
}

type Answer<T> = Result<T, StoreError>;

impl SimulatedStore {
    async fn ask<T: Clone + Send + Sync + 'static>(
        &self,
        serve: impl Fn(&StoreServer) -> Option<Answer<T>> + Send + Sync + 'static,
    ) -> Answer<T> {
        let server = Arc::clone(&self.server);
        let answer = self.network.call(&self.port, [Way::Store; 2], move || serve(&server)).await;
        answer.unwrap_or_else(|| Err(StoreError("no answer".to_owned())))
    }
}

#[async_trait]
impl Store for SimulatedStore {
    async fn read(&self, table: Table, key: &str) -> Answer<Option<Record>> {
        let key = key.to_owned();
        self.ask(move |server| server.contents.read(table, &key).now_or_never()).await
    }

    async fn list(&self, table: Table, prefix: &str) -> Answer<Vec<(String, Record)>> {
        let prefix = prefix.to_owned();
        self.ask(move |server| server.contents.list(table, &prefix).now_or_never()).await
    }

    async fn swap(
        &self,
        table: Table,
        key: &str,
        expected: Option<u64>,
        change: Change,
    ) -> Answer<Option<u64>> {
        let key = key.to_owned();
        let swap = move |server: &StoreServer| {
            if matches!(change, Change::Put(_)) && server.is_holding() {
                return Some(Err(StoreError("it has just restarted".to_owned())));
            }
            server.keep_snapshot();
            server.contents.swap(table, &key, expected, change.clone()).now_or_never()
        };
        self.ask(swap).await
    }

    async fn is_holding(&self, _prefix: &str) -> Answer<bool> {
        self.ask(|server| Some(Ok(server.is_holding()))).await
    }
}
