//! What moves bytes between nodes. It behaves like Core NATS.

mod filter_index;
mod memory;
#[cfg(feature = "nats")]
mod nats;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;

#[cfg(feature = "nats")]
pub use async_nats;
pub use filter_index::FilterIndex;
pub use memory::MemoryBus;
#[cfg(feature = "nats")]
pub use nats::NatsBus;

/// Two of these fit the protocol line of NATS, which drops a connection that sends a longer one.
const MAX_SUBJECT: usize = 2000;
const HEADER_FRAME: usize = "NATS/1.0\r\n\r\n".len();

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

    /// A number that changes whenever the connection is made anew, which may lose queued messages.
    fn connection(&self) -> u64 {
        0
    }

    /// Waits until what has been published has left this process, which is about to exit.
    async fn flush(&self) {}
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

    /// The rules that every bus applies before it publishes.
    pub fn check(&self, max_payload: usize) -> Result<(), BusError> {
        for subject in [&self.subject].into_iter().chain(&self.reply) {
            check_subject(subject, subject.split('.').all(is_literal))?;
        }
        let mut size = self.payload.len() + if self.headers.is_empty() { 0 } else { HEADER_FRAME };
        for (name, value) in &self.headers {
            let is_name =
                !name.is_empty() && name.bytes().all(|it| it.is_ascii_graphic() && it != b':');
            if !is_name || value.bytes().any(|it| it == b'\r' || it == b'\n') {
                return Err(BusError::InvalidHeader(name.clone()));
            }
            size += name.len() + ": \r\n".len() + value.len();
        }
        if size > max_payload { Err(BusError::TooLarge) } else { Ok(()) }
    }
}

fn check_filter(filter: &str) -> Result<(), BusError> {
    let mut tokens = filter.strip_suffix(".>").unwrap_or(filter).split('.');
    check_subject(filter, filter == ">" || tokens.all(|token| token == "*" || is_literal(token)))
}

fn check_subject(subject: &str, well_formed: bool) -> Result<(), BusError> {
    let valid = well_formed && subject.len() <= MAX_SUBJECT;
    if valid { Ok(()) } else { Err(BusError::InvalidSubject(subject.to_owned())) }
}

fn is_literal(token: &str) -> bool {
    !token.is_empty()
        && !token.contains(|c: char| c.is_whitespace() || matches!(c, '\0' | '*' | '>'))
}

/// Why a bus refused a call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BusError {
    /// An empty token, whitespace, a wildcard where none may be, or more than 2,000 bytes.
    #[error("{0:?} is not a valid subject here")]
    InvalidSubject(String),
    /// A header's name is not visible ASCII without a colon, or its value has a line break.
    #[error("the header {0:?} has a character that a header cannot have")]
    InvalidHeader(String),
    /// The message is past [`Bus::max_payload`].
    #[error("the message is larger than the bus allows")]
    TooLarge,
    /// The bus cannot be reached.
    #[error("the bus is unavailable: {0}")]
    Unavailable(String),
}
