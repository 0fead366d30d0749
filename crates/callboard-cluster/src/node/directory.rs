//! Who has each global id, as the store says.

use callboard_behavior::{DEFAULT_TIMEOUT, Fault};
use callboard_runtime::Gate;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{Node, deadline};
use crate::limits::{MAX_KEY, STORE_RETRY, STORE_TIMEOUT};
use crate::records::{ActorRecord, RunId, actor_key};
use crate::router::{ActorKey, Place};
use crate::store::{Change, Record, StoreError, Table};
use crate::{Id, Kind};

/// The state of a global id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum IdState {
    /// No actor has it.
    Missing,
    /// A live node has claimed it, and is making the actor.
    Creating,
    /// Its actor is on a live node.
    Ready,
    /// Its actor was on a node that has died. It stays so until it is released.
    Lost,
}

/// [`IdState`], with the version of the record that it was read from.
pub(crate) enum Ownership {
    /// No record, or the claim of a dead run.
    Missing(Option<u64>),
    Creating(RunId, u64),
    Ready(Place, u64),
    Lost(u64),
}

impl Node {
    /// Asks the store for the state of an id.
    pub async fn state_of<K: Kind>(&self, id: &Id<K>) -> Result<IdState, Fault> {
        let actor = id.actor_key();
        Ok(match self.by(deadline(DEFAULT_TIMEOUT), self.ownership(&actor)).await?? {
            Ownership::Missing(_) => IdState::Missing,
            Ownership::Creating(..) => IdState::Creating,
            Ownership::Ready(..) => IdState::Ready,
            Ownership::Lost(_) => IdState::Lost,
        })
    }

    /// Makes a Lost id Missing, so that it can be created afresh. Returns whether it did so.
    pub async fn release<K: Kind>(&self, id: &Id<K>) -> Result<bool, Fault> {
        let actor = id.actor_key();
        let release = async {
            let Ownership::Lost(version) = self.ownership(&actor).await? else { return Ok(false) };
            Ok(self.write_record(&actor, Some(version), Change::Delete).await.is_some())
        };
        self.by(deadline(DEFAULT_TIMEOUT), release).await?
    }

    /// Waits for work that needs the store or a peer, until the deadline or the node's end.
    pub(super) async fn by<T>(
        &self,
        at: Instant,
        work: impl Future<Output = T>,
    ) -> Result<T, Fault> {
        let work = timeout_at(at, self.0.stopped.run_until_cancelled(work));
        work.await.ok().flatten().ok_or(Fault::Unavailable)
    }

    /// Reads until the store answers. Fails only for a record that this version cannot read.
    pub(crate) async fn ownership(&self, actor: &ActorKey) -> Result<Ownership, Fault> {
        if !(1..=MAX_KEY).contains(&actor.key.len()) {
            return Ok(Ownership::Missing(None));
        }
        let key = self.record_key(actor);
        loop {
            let Some(Record { version, value }) = self.read(Table::Actors, &key).await else {
                return Ok(Ownership::Missing(None));
            };
            let Some(record) = ActorRecord::read(&value) else {
                tracing::error!(key, "an actor's record is damaged, or from a later version");
                return Err(Fault::Protocol);
            };
            return Ok(match record.state(self.is_alive(record.run).await) {
                IdState::Creating => Ownership::Creating(record.run, version),
                IdState::Ready => Ownership::Ready(Place::new(record.run, record.slot), version),
                IdState::Missing => Ownership::Missing(Some(version)),
                // The owner may have deleted the record and left in good order since it was read.
                IdState::Lost => match self.read(Table::Actors, &key).await {
                    Some(still) if still.version == version => Ownership::Lost(version),
                    _ => continue,
                },
            });
        }
    }

    /// A run that the roster lacks may only be new, so the roster is read again before it is dead.
    pub(super) async fn is_alive(&self, run: RunId) -> bool {
        let listed = || self.route(|router| router.mesh.is_alive(run));
        if !listed() {
            self.0.rosters.fresh().await;
        }
        listed()
    }

    pub(super) async fn look_up(self, actor: ActorKey) {
        let found = loop {
            match timeout(STORE_TIMEOUT * 2, self.locate(&actor)).await {
                Ok(found) => break found,
                Err(_) if self.route(|router| router.still_wants(&actor)) => {}
                Err(_) => return,
            }
        };
        self.route(|router| router.found(actor, found));
    }

    async fn locate(&self, actor: &ActorKey) -> Result<Place, Fault> {
        if actor.on_demand && (1..=MAX_KEY).contains(&actor.key.len()) {
            return self.summon(actor).await;
        }
        match self.ownership(actor).await? {
            Ownership::Ready(place, _) => Ok(place),
            Ownership::Lost(_) => Err(Fault::Unavailable),
            Ownership::Missing(_) | Ownership::Creating(..) => Err(Fault::NotFound),
        }
    }

    pub(crate) async fn write_record(
        &self,
        actor: &ActorKey,
        expected: Option<u64>,
        change: Change,
    ) -> Option<u64> {
        self.write(Table::Actors, &self.record_key(actor), expected, change).await
    }

    pub(crate) async fn record_version(&self, actor: &ActorKey) -> Option<u64> {
        Some(self.read(Table::Actors, &self.record_key(actor)).await?.version)
    }

    fn record_key(&self, actor: &ActorKey) -> String {
        actor_key(&self.0.cluster.name, actor.kind, &actor.key)
    }

    /// A compare-and-set that goes on until its result is known, since an unanswered one may land.
    pub(super) async fn write(
        &self,
        table: Table,
        key: &str,
        expected: Option<u64>,
        change: Change,
    ) -> Option<u64> {
        let mut unanswered = false;
        while self.0.fence.is_open() {
            let swap = self.0.cluster.store.swap(table, key, expected, change.clone());
            match self.ask_store(swap).await {
                Some(None) if unanswered => {
                    return match (self.read(table, key).await, change) {
                        (None, Change::Delete) => expected,
                        (Some(record), Change::Put(value) | Change::Lease(value, _)) => {
                            (record.value == value).then_some(record.version)
                        }
                        _ => None,
                    };
                }
                Some(written) => return written,
                None => unanswered = true,
            }
        }
        None
    }

    async fn read(&self, table: Table, key: &str) -> Option<Record> {
        loop {
            if let Some(record) = self.ask_store(self.0.cluster.store.read(table, key)).await {
                return record;
            }
        }
    }

    /// One attempt. After a failure it pauses, so that a caller can simply try again.
    pub(super) async fn ask_store<T>(
        &self,
        call: impl Future<Output = Result<T, StoreError>>,
    ) -> Option<T> {
        let silent = |_| Err(StoreError(format!("no answer in {STORE_TIMEOUT:?}")));
        let answer = timeout(STORE_TIMEOUT, call).await.unwrap_or_else(silent);
        let was_up =
            self.route(|router| std::mem::replace(&mut router.store_is_up, answer.is_ok()));
        if let Err(error) = &answer {
            if was_up {
                tracing::warn!(node = self.name(), %error, "retrying");
            }
            sleep(STORE_RETRY).await;
        }
        answer.ok()
    }
}
