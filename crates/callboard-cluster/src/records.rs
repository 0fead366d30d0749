//! What callboard keeps in the store, and under which keys. Values are JSON with a version.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::frame::SlotId;
use crate::{Codec, IdState, StartError};

/// The version of [`ActorRecord`].
pub(crate) const RECORD_FORMAT: u8 = 1;

/// One start of a node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct RunId(pub(crate) u64);

impl fmt::Debug for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// What a run says of itself in its lease.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub(crate) protocol: u8,
    pub(crate) codec: Codec,
    pub(crate) name: String,
    pub(crate) draining: bool,
    /// The slot of each kind's Entry Spot.
    pub(crate) kinds: BTreeMap<String, SlotId>,
    /// The slot of each channel's server.
    pub(crate) channels: BTreeMap<String, SlotId>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LeaseRecord {
    /// Makes each renewal's bytes its own, so that reading them back tells whether it landed.
    pub(crate) renewal: u64,
    pub(crate) profile: Profile,
}

/// Who has a global id.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ActorRecord {
    pub(crate) format: u8,
    pub(crate) run: RunId,
    /// Never reused in a run, so each claim's bytes are its own too.
    pub(crate) slot: SlotId,
    /// The version of the claim. `None` while the actor is being created.
    pub(crate) incarnation: Option<u64>,
}

impl ActorRecord {
    /// `None` if it is damaged, or of a later format.
    pub(crate) fn read(value: &[u8]) -> Option<Self> {
        serde_json::from_slice(value).ok().filter(|record: &Self| record.format == RECORD_FORMAT)
    }

    pub(crate) fn state(&self, owner_is_alive: bool) -> IdState {
        match (owner_is_alive, self.incarnation) {
            (true, None) => IdState::Creating,
            (true, Some(_)) => IdState::Ready,
            (false, None) => IdState::Missing,
            (false, Some(_)) => IdState::Lost,
        }
    }
}

/// The name is one token of every key and subject.
pub(crate) fn check_cluster_name(name: &str) -> Result<(), StartError> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let valid = (1..=64).contains(&name.len()) && name.bytes().all(allowed);
    if valid { Ok(()) } else { Err(StartError::ClusterName(name.to_owned())) }
}

pub(crate) fn to_bytes(record: &impl Serialize) -> Bytes {
    serde_json::to_vec(record).expect("records have only string keys").into()
}

pub(crate) fn lease_prefix(cluster: &str) -> String {
    format!("{cluster}.")
}

pub(crate) fn lease_key(cluster: &str, run: RunId) -> String {
    format!("{cluster}.{run:?}")
}

pub(crate) fn run_of_lease(key: &str) -> Option<RunId> {
    u64::from_str_radix(key.rsplit_once('.')?.1, 16).ok().map(RunId)
}

/// Kinds and keys are any text, so they are encoded.
pub(crate) fn actor_key(cluster: &str, kind: &str, key: &str) -> String {
    format!("{cluster}.{}.{}", BASE64.encode(kind), BASE64.encode(key))
}

/// The kind and the key in an [`actor_key`].
pub(crate) fn id_of_actor(key: &str) -> Option<(String, String)> {
    let mut tokens =
        key.split('.').skip(1).map(|it| String::from_utf8(BASE64.decode(it).ok()?).ok());
    tokens.next()?.zip(tokens.next()?)
}

/// Where a run's packets are sent.
pub(crate) fn link_subject(cluster: &str, run: RunId) -> String {
    format!("callboard.{cluster}.link.{run:?}")
}
