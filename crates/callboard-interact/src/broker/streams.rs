//! What durable delivery needs of a broker.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use callboard_cluster::bus::BusMessage;
use callboard_contract::model::{Retention, Stream};
use callboard_contract::{Contract, Subject};
use futures_util::stream::BoxStream;
use sha2::{Digest, Sha256};

use crate::BrokerError;
use crate::evaluator::Millis;

/// A coordinator acknowledges as soon as its journal has a message, so a lost one can come again soon.
const COORDINATOR_ACK_WAIT: Duration = Duration::from_secs(2);

#[async_trait]
pub trait Streams: Send + Sync + 'static {
    /// Fails unless the stream can be used.
    async fn open(&self, stream: &NamedStream) -> Result<(), BrokerError>;

    /// Makes a consumer, unless it exists. Returns whether it was made.
    async fn declare(&self, consumer: &Consumer) -> Result<bool, BrokerError>;

    /// Publishes a message, and succeeds once its stream has stored it.
    async fn store(&self, stream: &str, message: BusMessage) -> Result<(), BrokerError>;

    /// The first message after this sequence that a consumer may not have acknowledged, even if it
    /// went to a process that has died. It is delivered as usual too.
    async fn peek(
        &self,
        consumer: &Consumer,
        after: Option<u64>,
    ) -> Result<Option<Incoming>, BrokerError>;

    /// A consumer's messages, at least once each, fetched so many at a time.
    async fn consume(
        &self,
        consumer: &Consumer,
        batch: usize,
    ) -> Result<BoxStream<'static, Incoming>, BrokerError>;

    /// Says that a message is dealt with. If this is lost, the message comes again.
    async fn acknowledge(&self, receipt: String);

    /// Asks for more time for a message.
    async fn extend(&self, receipt: String);
}

#[derive(Clone, Debug)]
pub struct NamedStream {
    pub name: Arc<str>,
    pub model: Arc<Stream>,
}

impl NamedStream {
    pub fn of(contract: &Contract, name: &str) -> NamedStream {
        NamedStream { name: name.into(), model: Arc::new(contract.streams[name].clone()) }
    }

    /// The stream that stores every subject of an address.
    pub fn storing(contract: &Contract, subject: &Subject) -> Option<NamedStream> {
        let mut streams = contract.streams.iter();
        let (name, _) = streams.find(|(_, stream)| subject.is_covered_by(&stream.subjects))?;
        Some(NamedStream::of(contract, name))
    }
}

/// A durable reader of some subjects of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Consumer {
    pub stream: Arc<str>,
    pub name: String,
    pub filter: String,
    pub ack_wait: Duration,
    pub max_deliver: Option<usize>,
    /// Whether it is to lapse once nobody reads it.
    pub is_transient: bool,
    /// Whether a transient one starts after what is stored already, which others have dealt with.
    pub skips_history: bool,
}

impl Consumer {
    /// The filter has the peer's name in it.
    pub fn of_peer(stream: &NamedStream, filter: String) -> Consumer {
        let Stream { ack_wait, max_deliver, .. } = *stream.model;
        let name = name_for("peer", "", &filter);
        Consumer {
            stream: Arc::clone(&stream.name),
            name,
            filter,
            ack_wait,
            max_deliver,
            is_transient: false,
            skips_history: false,
        }
    }

    /// `reader` tells apart those with the same filter.
    pub fn of_coordinator(stream: &NamedStream, reader: &str, filter: String) -> Consumer {
        let skips_history = stream.model.retention == Retention::Limits;
        let (stream, name) = (Arc::clone(&stream.name), name_for("coordinator", reader, &filter));
        Consumer {
            stream,
            name,
            filter,
            ack_wait: COORDINATOR_ACK_WAIT,
            max_deliver: None,
            is_transient: false,
            skips_history,
        }
    }
}

/// Readable, and made unique by a digest. Generated TypeScript peers make the same names.
fn name_for(role: &str, reader: &str, filter: &str) -> String {
    let plain = |it: char| if it.is_ascii_alphanumeric() { it } else { '_' };
    let readable: String = filter.chars().take(64).map(plain).collect();
    format!("callboard-{role}-{readable}-{:.16x}", Sha256::digest(format!("{reader} {filter}")))
}

/// A message from a subscription or from a consumer.
#[derive(Clone, Debug)]
pub struct Incoming {
    pub message: BusMessage,
    pub stored: Option<Stored>,
}

#[derive(Clone, Debug)]
pub struct Stored {
    pub sequence: u64,
    /// Counts its consumer's deliveries, so that a gap shows one that went astray.
    pub serial: u64,
    pub at: Millis,
    /// What acknowledges it. One that was peeked at has none.
    pub receipt: Option<String>,
}

impl From<BusMessage> for Incoming {
    fn from(message: BusMessage) -> Self {
        Incoming { message, stored: None }
    }
}
