//! What moves bytes between nodes. It behaves like Core NATS.

mod memory;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;

pub use memory::MemoryBus;

/// Publish and subscribe, at most once, and in order for each publisher.
///
/// A subject is tokens joined by dots. In a filter, `*` stands for one token and a last `>` for one
/// or more.
#[async_trait]
pub trait Bus: Send + Sync + 'static {
    /// The most bytes that a message may have, headers included.
    fn max_payload(&self) -> usize;

    /// Queues a message for every matching subscription. Success does not mean that it arrived.
    ///
    /// If it has a reply subject and nobody subscribes, a message that says so comes to that subject.
    async fn publish(&self, message: BusMessage) -> Result<(), BusError>;

    /// Gets every later message that matches `filter`, until the stream is dropped.
    ///
    /// A subscription that falls far behind loses messages.
    async fn subscribe(&self, filter: &str) -> Result<BoxStream<'static, BusMessage>, BusError>;
}

/// One message on a bus.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BusMessage {
    /// Where it goes.
    pub subject: String,
    /// Where answers should go.
    pub reply: Option<String>,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub payload: Bytes,
    /// Whether this is the bus's notice that nobody subscribed to a request.
    pub no_responders: bool,
}

impl BusMessage {
    /// A message with no headers and no reply subject.
    pub fn new(subject: impl Into<String>, payload: impl Into<Bytes>) -> Self {
        BusMessage { subject: subject.into(), payload: payload.into(), ..Self::default() }
    }
}

/// Why a bus refused a call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BusError {
    /// An empty token, whitespace, or a wildcard where none may be.
    #[error("{0:?} is not a valid subject here")]
    InvalidSubject(String),
    /// The message is past [`Bus::max_payload`].
    #[error("the message is larger than the bus allows")]
    TooLarge,
    /// The bus cannot be reached.
    #[error("the bus is unavailable: {0}")]
    Unavailable(String),
}
