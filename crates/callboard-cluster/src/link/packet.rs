use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::limits::PROTOCOL;
use crate::records::RunId;

/// What precedes a batch in a message on the bus, after one byte for the protocol's version.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) from: RunId,
    /// The number of the batch, from 1. `None` if the packet has no batch.
    pub(crate) batch: Option<u64>,
    /// The sender has every batch up to this one.
    pub(crate) received: u64,
    /// The sender has seen a later batch than the next one it needs.
    pub(crate) gap: bool,
    /// The sender has heard from the receiver lately.
    pub(crate) heard: bool,
    /// The sender's lease has changed. It is only a hint to read the store now.
    pub(crate) lease_changed: bool,
}

impl Header {
    pub(crate) fn packet(&self, batch: &[u8]) -> Bytes {
        const HEADER_ROOM: usize = 48;
        let mut packet = Vec::with_capacity(HEADER_ROOM + batch.len());
        postcard::to_io(&(PROTOCOL, self), &mut packet).expect("a vector takes any header");
        packet.extend_from_slice(batch);
        packet.into()
    }

    pub(crate) fn read(packet: &[u8]) -> Option<(Header, &[u8])> {
        postcard::take_from_bytes(packet.strip_prefix(&[PROTOCOL])?).ok()
    }
}
