//! What coordinators and peers share: a bus, its streams, a journal and a clock.

mod embedded;
mod inbox;
pub(crate) mod jetstream;
mod ordering;
pub mod simulated;
#[doc(hidden)]
mod streams;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use callboard_cluster::bus::{Bus, MemoryBus};
use callboard_contract::Contract;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::time::Instant;

use self::embedded::EmbeddedStreams;
pub(crate) use self::inbox::Inbox;
use self::jetstream::JetStream;
pub(crate) use self::ordering::{Read, in_order};
pub(crate) use self::streams::{Consumer, Incoming, NamedStream, Stored, Streams};
use crate::evaluator::Millis;
use crate::id::Random;
use crate::journal::JetStreamJournal;
use crate::{BrokerError, CoordinatorBuilder, Journal, MemoryJournal, Responder};

/// Where interactions run: in this process, or on NATS. Clones share it.
#[derive(Clone)]
pub struct Broker {
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) streams: Arc<dyn Streams>,
    pub(crate) journal: Arc<dyn Journal>,
    /// `None` if it is embedded.
    pub(crate) jetstream: Option<JetStream>,
    pub(crate) random: Arc<Random>,
    pub(crate) clock: Clock,
    is_transient: bool,
}

impl Broker {
    /// A bus, streams and a journal in memory. They last for as long as any clone does.
    pub fn embedded() -> Broker {
        let on_bus = Broker::new(MemoryBus::default());
        let streams = Arc::new(EmbeddedStreams::new(Arc::clone(&on_bus.bus), on_bus.clock));
        Broker { streams, jetstream: None, ..on_bus }.journal(MemoryJournal::default())
    }

    /// Runs on a bus such as `NatsBus`. Durable interactions use the JetStream API through it.
    pub fn new(bus: impl Bus) -> Broker {
        let (bus, random): (Arc<dyn Bus>, _) = (Arc::new(bus), Arc::new(Random::new()));
        let inbox = Arc::new(Inbox::new(Arc::clone(&bus), random.next()));
        let jetstream = JetStream::new(Arc::clone(&inbox));
        Broker {
            bus,
            inbox,
            streams: Arc::new(jetstream.clone()),
            journal: Arc::new(JetStreamJournal(jetstream.clone())),
            jetstream: Some(jetstream),
            random,
            clock: Clock::at(UNIX_EPOCH.elapsed().unwrap_or_default()),
            is_transient: false,
        }
    }

    /// Keeps the state of durable operations somewhere else.
    #[must_use]
    pub fn journal(self, journal: impl Journal) -> Broker {
        Broker { journal: Arc::new(journal), ..self }
    }

    /// For a process that nobody will resume, such as a tool. Its journal is in memory, and the server
    /// removes the consumers that it made for itself 30 seconds after it has gone. Stored messages
    /// from before its start begin no run, unless they are waiting in a work queue.
    #[must_use]
    pub fn transient(self) -> Broker {
        Broker { is_transient: true, ..self }.journal(MemoryJournal::default())
    }

    pub(crate) fn outlives_process(&self) -> bool {
        self.jetstream.is_some() && !self.is_transient
    }

    /// The bus, for the application's own messages.
    pub fn bus(&self) -> &dyn Bus {
        &*self.bus
    }

    /// Prepares a coordinator, which starts the contract's interactions and decides their outcomes.
    pub fn coordinator(&self, contract: &Contract) -> CoordinatorBuilder {
        CoordinatorBuilder::new(self.clone(), contract.clone())
    }

    /// Prepares the peer of this name, which answers requests.
    pub fn peer(&self, contract: &Contract, name: &str) -> Responder {
        Responder::new(self.clone(), contract.clone(), name.to_owned())
    }

    /// Reads a filter through its consumer if it has one, and otherwise by a subscription.
    pub(crate) async fn listen(
        &self,
        filter: &str,
        consumer: Option<&Consumer>,
        batch: usize,
    ) -> Result<BoxStream<'static, Incoming>, BrokerError> {
        let Some(consumer) = consumer else {
            return Ok(self.bus.subscribe(filter).await?.map(Incoming::from).boxed());
        };
        self.streams
            .declare(&Consumer { is_transient: self.is_transient, ..consumer.clone() })
            .await?;
        self.streams.consume(consumer, batch).await
    }

    /// Waits until the server has this connection's subscriptions.
    pub(crate) async fn settle(&self) -> Result<(), BrokerError> {
        self.inbox.confirm(self.bus.connection()).await
    }
}

impl fmt::Debug for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_embedded = self.jetstream.is_none();
        f.debug_struct("Broker").field("is_embedded", &is_embedded).finish_non_exhaustive()
    }
}

/// The date as it was at the start, moved on by Tokio's clock. It never steps, and a test can pause it.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    started: Instant,
    date: Duration,
}

impl Clock {
    fn at(date: Duration) -> Clock {
        Clock { started: Instant::now(), date }
    }

    pub fn now(&self) -> Millis {
        (self.date + self.started.elapsed()).as_millis() as Millis
    }

    /// A wait for a moment that is far off ends early, so that the sum cannot overflow.
    pub fn instant(&self, moment: Millis) -> Instant {
        const LONGEST: Millis = 24 * 60 * 60 * 1000;
        let moment = Duration::from_millis(moment.min(self.now() + LONGEST));
        self.started + moment.saturating_sub(self.date)
    }
}
