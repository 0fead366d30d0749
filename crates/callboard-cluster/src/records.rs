//! What callboard keeps in the store, and under which keys. Values are JSON with a version.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::Codec;
use crate::frame::SlotId;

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

/// Where a run's packets are sent.
pub(crate) fn link_subject(cluster: &str, run: RunId) -> String {
    format!("callboard.{cluster}.link.{run:?}")
}
