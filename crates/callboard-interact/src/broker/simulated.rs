//! What a simulation needs, to put its own network between a process and the broker's streams.

use std::sync::Arc;
use std::time::Duration;

use callboard_cluster::bus::Bus;

use super::embedded::EmbeddedStreams;
pub use super::streams::{Consumer, Incoming, NamedStream, Stored, Streams};
use super::{Broker, Clock, Inbox};
use crate::Journal;
use crate::id::Random;

/// Streams in memory, which store what comes on `bus`. It is now `date`, counted from 1970.
pub fn streams(bus: impl Bus, date: Duration) -> Arc<dyn Streams> {
    Arc::new(EmbeddedStreams::new(Arc::new(bus), Clock::at(date)))
}

/// A broker that takes neither the date nor randomness from the operating system.
pub fn broker<S: Streams + Journal>(
    bus: impl Bus,
    storage: S,
    seed: u128,
    date: Duration,
) -> Broker {
    let (bus, storage): (Arc<dyn Bus>, _) = (Arc::new(bus), Arc::new(storage));
    let random = Arc::new(Random::seeded(seed));
    Broker {
        inbox: Arc::new(Inbox::new(Arc::clone(&bus), random.next())),
        bus,
        streams: Arc::clone(&storage) as _,
        journal: storage,
        jetstream: None,
        random,
        clock: Clock::at(date),
        is_transient: false,
    }
}
