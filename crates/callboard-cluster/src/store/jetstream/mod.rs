mod bucket;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use self::bucket::{Bucket, Last};
use super::{Change, Record, Store, StoreError, Table};
use crate::ConnectError;
use crate::bus::{Bus, NatsBus};
use crate::limits::LEASE;

/// In the actors' bucket: what the store was when it was last opened. With no dot, it is no cluster's.
const IDENTITY: &str = "identity";
/// In the leases' bucket: written when the identity changes, and so there for one lease period.
const HOLD: &str = "hold";
const READS_AT_ONCE: usize = 64;

/// A store on JetStream's key-value buckets, for teams that want NATS alone. Clones share it.
///
/// It uses the buckets `callboard_leases` and `callboard_actors`, and makes them with one replica if
/// they do not exist.
#[derive(Clone)]
pub struct JetStreamStore {
    bus: NatsBus,
    if_absent: IfAbsent,
    /// With the number of the connection on which they were opened. Each new one opens them again.
    buckets: Arc<Mutex<(u64, Arc<OnceCell<Buckets>>)>>,
}

/// What to make of a server that has no buckets.
#[derive(Clone, Copy, PartialEq)]
enum IfAbsent {
    Fail,
    /// Make them, and hold for a lease period in case they have just been lost.
    Doubt,
    Trust,
}

struct Buckets {
    leases: Bucket,
    actors: Bucket,
    may_hold: AtomicBool,
}

impl JetStreamStore {
    /// Opens the store, and refuses buckets whose settings could give an actor two owners.
    pub async fn open(bus: &NatsBus) -> Result<Self, ConnectError> {
        Self::open_as(bus, IfAbsent::Doubt).await
    }

    /// The same, for a look at a running cluster: it fails if there are no buckets, and makes none.
    pub async fn open_existing(bus: &NatsBus) -> Result<Self, ConnectError> {
        Self::open_as(bus, IfAbsent::Fail).await
    }

    async fn open_as(bus: &NatsBus, if_absent: IfAbsent) -> Result<Self, ConnectError> {
        let store = JetStreamStore { bus: bus.clone(), if_absent, buckets: Arc::default() };
        store.current().get_or_try_init(|| Buckets::open(bus, if_absent)).await?;
        Ok(store)
    }

    /// Says that no cluster has ever run on this server, so that the first nodes need not wait.
    ///
    /// A server with no buckets looks like one that has just lost them, so nodes otherwise let one
    /// lease period pass. Call this only on a server that you have just made.
    pub async fn vouch_new(bus: &NatsBus) -> Result<(), ConnectError> {
        Buckets::open(bus, IfAbsent::Trust).await.map(drop)
    }

    fn current(&self) -> Arc<OnceCell<Buckets>> {
        let connection = self.bus.connection();
        let mut buckets = self.buckets.lock();
        if buckets.0 != connection {
            *buckets = (connection, Arc::default());
        }
        Arc::clone(&buckets.1)
    }

    async fn with<T>(
        &self,
        call: impl AsyncFnOnce(&Buckets) -> Result<T, ConnectError>,
    ) -> Result<T, StoreError> {
        let current = self.current();
        let result =
            call(current.get_or_try_init(|| Buckets::open(&self.bus, self.if_absent)).await?).await;
        if result.is_err() {
            // A bucket may have been deleted or made anew.
            self.buckets.lock().1 = Arc::default();
        }
        Ok(result?)
    }
}

impl Buckets {
    async fn open(bus: &NatsBus, if_absent: IfAbsent) -> Result<Self, ConnectError> {
        let creates = if_absent != IfAbsent::Fail;
        let leases = Bucket::open(bus, "callboard_leases", LEASE, creates).await?;
        let actors = Bucket::open(bus, "callboard_actors", Duration::ZERO, creates).await?;
        // In a NATS cluster each client may see another server, and a restart of one loses nothing.
        let server = bus.client().server_info();
        let alone = if server.cluster.is_none() { server.server_id } else { String::new() };
        let identity = Bytes::from(format!("1 {} {} {alone}", leases.created, actors.created));

        let known = actors.last(IDENTITY).await?.and_then(|last| last.value);
        if known.as_ref() != Some(&identity) {
            if known.is_some() || if_absent != IfAbsent::Trust {
                leases.write(HOLD, None, Some(Bytes::new())).await?;
            }
            actors.write(IDENTITY, None, Some(identity)).await?;
        }
        Ok(Buckets { leases, actors, may_hold: AtomicBool::new(true) })
    }

    fn of(&self, table: Table) -> &Bucket {
        if table == Table::Leases { &self.leases } else { &self.actors }
    }

    async fn is_holding(&self) -> Result<bool, ConnectError> {
        let holds =
            self.may_hold.load(Ordering::Relaxed) && self.leases.last(HOLD).await?.is_some();
        self.may_hold.fetch_and(holds, Ordering::Relaxed);
        Ok(holds)
    }

    /// A version counts on from when the bucket was made, so it still grows after a bucket is lost.
    async fn read(&self, table: Table, key: &str) -> Result<Option<Record>, ConnectError> {
        let bucket = self.of(table);
        let last = bucket.last(key).await?;
        Ok(last.and_then(|last| {
            Some(Record { version: bucket.created + last.sequence, value: last.value? })
        }))
    }

    async fn swap(
        &self,
        table: Table,
        key: &str,
        expected: Option<u64>,
        value: Option<Bytes>,
    ) -> Result<Option<u64>, ConnectError> {
        let bucket = self.of(table);
        let mut sequence = match expected {
            Some(version) if version <= bucket.created => return Ok(None),
            Some(version) => version - bucket.created,
            None => 0,
        };
        let written = loop {
            if let Some(written) = bucket.write(key, Some(sequence), value.clone()).await? {
                break written;
            }
            // An absent key may have a delete marker, or may have just lost it.
            sequence = match (expected, bucket.last(key).await?) {
                (None, Some(Last { sequence, value: None })) => sequence,
                (None, None) => 0,
                _ => return Ok(None),
            };
        };
        if value.is_none()
            && table == Table::Actors
            && let Err(error) = bucket.purge(key, written).await
        {
            tracing::debug!(%error, "a delete marker stays until its key is used again");
        }
        Ok(Some(bucket.created + written))
    }
}

#[async_trait]
impl Store for JetStreamStore {
    async fn read(&self, table: Table, key: &str) -> Result<Option<Record>, StoreError> {
        self.with(async |buckets| buckets.read(table, key).await).await
    }

    async fn list(&self, table: Table, prefix: &str) -> Result<Vec<(String, Record)>, StoreError> {
        self.with(async |buckets| {
            let read = |key: String| async move {
                Ok(buckets.read(table, &key).await?.map(|record| (key, record)))
            };
            let keys = stream::iter(buckets.of(table).keys(prefix).await?);
            let records: Vec<_> = keys.map(read).buffered(READS_AT_ONCE).try_collect().await?;
            Ok(records.into_iter().flatten().collect())
        })
        .await
    }

    async fn swap(
        &self,
        table: Table,
        key: &str,
        expected: Option<u64>,
        change: Change,
    ) -> Result<Option<u64>, StoreError> {
        let value = match (change, table) {
            (Change::Delete, _) => None,
            (Change::Lease(value, LEASE), Table::Leases) => Some(value),
            (Change::Put(_), Table::Actors) if self.is_holding("").await? => {
                return Err(StoreError(
                    "NATS has restarted or lost its data, so new actors wait one lease period"
                        .into(),
                ));
            }
            (Change::Put(value), Table::Actors) => Some(value),
            _ => {
                return Err(StoreError(format!(
                    "on JetStream, leases last {LEASE:?} and actors for good"
                )));
            }
        };
        self.with(async |buckets| buckets.swap(table, key, expected, value).await).await
    }

    async fn is_holding(&self, _prefix: &str) -> Result<bool, StoreError> {
        self.with(Buckets::is_holding).await
    }
}

impl fmt::Debug for JetStreamStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JetStream on {}", self.bus.servers())
    }
}
