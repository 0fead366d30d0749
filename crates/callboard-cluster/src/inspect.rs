//! A look at a cluster from outside, through its store alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::records::{
    ActorRecord, LeaseRecord, RunId, actor_key, id_of_actor, lease_key, lease_prefix, run_of_lease,
};
use crate::store::{Change, Store, StoreError, Table};
use crate::{Cluster, IdState};

/// Shows and repairs a cluster without joining it.
#[derive(Clone)]
pub struct Inspector {
    cluster: Arc<str>,
    store: Arc<dyn Store>,
}

/// A run that holds a lease.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NodeListing {
    /// Its name. This and all but `run` are empty if this version cannot read its lease.
    pub name: String,
    /// The id of this start of it.
    pub run: String,
    /// `Serving` or `Draining`.
    pub state: &'static str,
    /// The version of its link protocol.
    pub protocol: u8,
    /// The kinds that it hosts.
    pub kinds: Vec<String>,
    /// The channels that it serves.
    pub channels: Vec<String>,
}

/// A global id that is not Missing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ActorListing {
    /// The kind's name.
    pub kind: String,
    /// The key.
    pub key: String,
    /// Creating, Ready or Lost.
    pub state: IdState,
    /// The owner's name, unless it is dead.
    pub node: Option<String>,
    /// The owner's run.
    pub run: String,
    /// The actor's incarnation, once it is Ready.
    pub incarnation: Option<u64>,
}

impl Cluster {
    /// An inspector of this cluster.
    pub fn inspector(&self) -> Inspector {
        Inspector { cluster: Arc::clone(&self.name), store: Arc::clone(&self.store) }
    }
}

impl Inspector {
    /// An inspector of the cluster with this name, which needs no bus.
    pub fn new(cluster: &str, store: impl Store) -> Result<Self, crate::StartError> {
        crate::records::check_cluster_name(cluster)?;
        Ok(Inspector { cluster: cluster.into(), store: Arc::new(store) })
    }

    /// The live runs, by name.
    pub async fn nodes(&self) -> Result<Vec<NodeListing>, StoreError> {
        let mut nodes: Vec<_> = self.runs().await?.into_values().collect();
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(nodes)
    }

    /// The ids that are not Missing, by kind and key. Records that this version cannot read are left out.
    pub async fn actors(&self) -> Result<Vec<ActorListing>, StoreError> {
        // The runs are read last, so that one that has just started is not taken for dead.
        let records = self.store.list(Table::Actors, &lease_prefix(&self.cluster)).await?;
        let runs = self.runs().await?;
        let listing = |key: &str, value: &[u8]| {
            let ((kind, key), record) = (id_of_actor(key)?, ActorRecord::read(value)?);
            let node = runs.get(&record.run).map(|node| node.name.clone());
            let state =
                Some(record.state(node.is_some())).filter(|state| *state != IdState::Missing)?;
            let (run, incarnation) = (format!("{:?}", record.run), record.incarnation);
            Some(ActorListing { kind, key, state, node, run, incarnation })
        };
        let mut actors: Vec<_> =
            records.iter().filter_map(|(key, it)| listing(key, &it.value)).collect();
        actors.sort_by(|a, b| (&a.kind, &a.key).cmp(&(&b.kind, &b.key)));
        Ok(actors)
    }

    /// Makes an id Missing if it is Lost, and otherwise does nothing. Returns the state that it was in.
    pub async fn release(&self, kind: &str, key: &str) -> Result<IdState, StoreError> {
        if kind.is_empty() || key.is_empty() {
            return Ok(IdState::Missing);
        }
        let key = actor_key(&self.cluster, kind, key);
        while let Some(stored) = self.store.read(Table::Actors, &key).await? {
            let unreadable = || StoreError("the record is damaged, or from a later version".into());
            let record = ActorRecord::read(&stored.value).ok_or_else(unreadable)?;
            let lease =
                self.store.read(Table::Leases, &lease_key(&self.cluster, record.run)).await?;
            let state = record.state(lease.is_some());
            let delete =
                || self.store.swap(Table::Actors, &key, Some(stored.version), Change::Delete);
            if state != IdState::Lost || delete().await?.is_some() {
                return Ok(state);
            }
        }
        Ok(IdState::Missing)
    }

    async fn runs(&self) -> Result<BTreeMap<RunId, NodeListing>, StoreError> {
        let leases = self.store.list(Table::Leases, &lease_prefix(&self.cluster)).await?;
        let runs =
            leases.iter().filter_map(|(key, lease)| Some((run_of_lease(key)?, &lease.value)));
        Ok(runs.map(|(run, lease)| (run, NodeListing::of(run, lease))).collect())
    }
}

impl NodeListing {
    fn of(run: RunId, lease: &[u8]) -> Self {
        let run = format!("{run:?}");
        let Ok(LeaseRecord { profile, .. }) = serde_json::from_slice(lease) else {
            return NodeListing { run, ..Self::default() };
        };
        NodeListing {
            name: profile.name,
            run,
            state: if profile.draining { "Draining" } else { "Serving" },
            protocol: profile.protocol,
            kinds: profile.kinds.into_keys().collect(),
            channels: profile.channels.into_keys().collect(),
        }
    }
}
