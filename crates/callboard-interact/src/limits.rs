//! What an interaction may cost. The manual has the same table.

use std::time::Duration;

/// Operations that are open, or are kept for their `dedupe` key, unless the builder sets another.
pub(crate) const MAX_OPERATIONS: usize = 1 << 20;
/// Closed operations that have no key. Past this, the oldest is forgotten before its `retain`.
pub(crate) const MAX_UNKEYED: usize = 16_384;
/// Open runs that stored messages have started. Past this, the next messages stay in their stream.
pub(crate) const MAX_STORED_RUNS: usize = 256;
/// The branches of one operation, and the members of its audience.
pub(crate) const MAX_BRANCHES: usize = 65_536;
/// How deep a value nests. JSON is read to 128 levels, and a journal adds a few of its own.
pub(crate) const MAX_NESTING: usize = 100;
/// The bytes of a caller, a branch's name, a key, a cause or a peer's error.
pub(crate) const MAX_TEXT: usize = 512;
/// What a request's headers may take of a message.
pub(crate) const HEADER_ROOM: usize = 8192;

/// One call of a port.
pub(crate) const PORT_TIMEOUT: Duration = Duration::from_secs(10);
/// Calls of a policy that one audience makes at once.
pub(crate) const POLICY_CALLS: usize = 64;
/// The pause between two listings of a live audience, in milliseconds.
pub(crate) const SURVEY_PAUSE: u64 = 500;
/// Results that wait for their policy. Past this, no more are read.
pub(crate) const MAX_UNJUDGED: usize = 4096;
/// The jobs that a peer runs at once, unless it sets another.
pub(crate) const MAX_JOBS: usize = 1024;
/// Cancellations that a peer remembers, in case they overtook their requests.
pub(crate) const MAX_EARLY_CANCELS: usize = 4096;

/// One exchange with the broker.
pub(crate) const BROKER_TIMEOUT: Duration = Duration::from_secs(2);
/// The pause before a broker that did not answer is tried again.
pub(crate) const BROKER_PAUSE: Duration = Duration::from_millis(100);
/// Exchanges with the broker that are under way at once.
pub(crate) const MAX_EXCHANGES: usize = 2048;
/// How many streams are verified, or stand-ins started, at once.
pub(crate) const SETUP_LANES: usize = 32;
/// Bytes that wait for the journal. Past this, durable operations are rejected.
pub(crate) const MAX_UNWRITTEN: usize = 64 << 20;
/// The messages that an embedded stream holds.
pub(crate) const MAX_EMBEDDED_MESSAGES: usize = 1 << 20;
