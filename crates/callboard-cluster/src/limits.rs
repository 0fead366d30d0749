//! Every duration and size on which nodes rely. The manual's table repeats them.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The version of the packets, frames and lease records. Nodes that differ in it never link.
pub(crate) const PROTOCOL: u8 = 2;

pub(crate) const LEASE: Duration = Duration::from_secs(15);
pub(crate) const RENEW_EVERY: Duration = Duration::from_secs(2);
/// Counted from when a renewal was sent, and short of the lease, so that a run stops before any
/// peer can see it dead.
pub(crate) const FENCE_AFTER: Duration = Duration::from_secs(12);
pub(crate) const ROSTER_EVERY: Duration = Duration::from_millis(500);
pub(crate) const STORE_TIMEOUT: Duration = Duration::from_secs(2);
pub(crate) const STORE_RETRY: Duration = Duration::from_millis(100);
pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const LEAVE_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
pub(crate) const LINK_SILENCE: Duration = Duration::from_secs(3);
/// How long an acknowledgement or a small credit waits for a packet to ride on.
pub(crate) const ACK_DELAY: Duration = Duration::from_millis(10);
pub(crate) const RESEND_AFTER: Duration = Duration::from_millis(250);

pub(crate) const SEND_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) const MAX_KEY: usize = 512;
pub(crate) const MAX_MESSAGE: usize = 512 * KIB;
/// A batch is closed at this size, unless it is a single frame.
pub(crate) const BATCH: usize = 16 * KIB;
/// The largest message with its name and headers.
pub(crate) const MAX_PACKET: usize = MAX_MESSAGE + 4 * KIB;

/// Unacknowledged bytes towards one node, shared among its peers. Half of what NATS lets a
/// subscriber fall behind before it drops the connection.
pub(crate) const IN_FLIGHT_PER_NODE: usize = 32 * MIB;
pub(crate) const IN_FLIGHT_PER_LINK: usize = 4 * MIB;

pub(crate) const CREDIT_PER_TARGET: usize = MIB;
/// A target's credit once half the budget is used, so that slow targets cannot take it all.
pub(crate) const SCARCE_CREDIT: usize = 16 * KIB;
pub(crate) const CREDIT_BUDGET: usize = 256 * MIB;
/// Credit is returned at once from this much. With less, a fast sender would run dry at every turn.
pub(crate) const CREDIT_BATCH: usize = 256 * KIB;
/// Batches are acknowledged at once from this much.
pub(crate) const ACK_BATCH: usize = 128 * KIB;

pub(crate) const MAX_OPEN_CALLS: usize = 1 << 20;
pub(crate) const MAX_WAITING_BYTES: usize = 256 * MIB;
pub(crate) const MAX_ROUTES: usize = 1 << 20;
pub(crate) const ACTORS_PER_KIND: usize = 1 << 20;
pub(crate) const BINDINGS_PER_SESSION: usize = 1024;
