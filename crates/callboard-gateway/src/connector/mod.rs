//! A typed client of a gateway.

mod dial;
mod received;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use callboard_behavior::{DEFAULT_TIMEOUT, Request};
use callboard_cluster::Message;
use futures_util::{Sink, SinkExt};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite;
use tokio_util::task::AbortOnDropHandle;

pub use dial::Dial;

use self::received::Received;
use crate::ClientError;
use crate::wire::Outgoing;

/// The reader empties it when it ends, which drops the socket.
type SharedSink = Arc<Mutex<Option<Outbound>>>;
type Outbound = Pin<Box<dyn Sink<tungstenite::Message, Error = tungstenite::Error> + Send>>;

/// One connection to a gateway. It answers pings, and keeps pushes until they are waited for.
///
/// Dropping it drops the connection.
pub struct Connector {
    sink: SharedSink,
    received: Arc<Received>,
    last_id: AtomicU64,
    _reader: AbortOnDropHandle<()>,
}

/// Why a [`Connector`]'s call failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectorError {
    /// The gateway answered with an error.
    #[error("the gateway refused: {0}")]
    Refused(ClientError),
    /// The wait is over.
    #[error("no {waiting_for} came within {after:?}")]
    TimedOut {
        /// The type that was expected.
        waiting_for: &'static str,
        /// How long was allowed.
        after: Duration,
    },
    /// The connection has ended, with this close code. 1006 means that there was none.
    #[error("the connection was closed with code {0}")]
    Closed(u16),
    /// More pushes came than the connector keeps, so it dropped the connection.
    #[error("too many pushes were left unread")]
    Overflow,
    /// A frame did not fit its type.
    #[error("a frame could not be encoded or decoded: {0}")]
    Malformed(String),
    /// The connection could not be made.
    #[error("could not connect: {0}")]
    Connect(String),
}

impl Connector {
    /// Connects to a `ws://` URL, or with the `tls` feature to a `wss://` one.
    pub async fn connect(url: &str) -> Result<Connector, ConnectorError> {
        Self::dial(url).connect().await
    }

    /// Prepares a connection that needs headers or other settings.
    pub fn dial(url: &str) -> Dial {
        Dial::new(url)
    }

    /// Makes a request, and waits up to 30 seconds for its reply.
    pub async fn request<Q>(&self, request: Q) -> Result<Q::Reply, ConnectorError>
    where
        Q: Message + Request<Reply: Message>,
    {
        self.request_within(request, DEFAULT_TIMEOUT).await
    }

    /// [`Connector::request`] with another timeout.
    pub async fn request_within<Q>(
        &self,
        request: Q,
        limit: Duration,
    ) -> Result<Q::Reply, ConnectorError>
    where
        Q: Message + Request<Reply: Message>,
    {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let frame = Outgoing { id: Some(id), ..Outgoing::new(Q::NAME, &request) }.text();
        let reply = self.received.expect_reply(id);
        let exchange = async {
            self.write(encoded(frame)?).await?;
            reply.await
        };
        within(limit, Q::Reply::NAME, exchange).await
    }

    /// Sends a message. It ends once that is written; a refusal fails a later wait for a push.
    pub async fn send<M: Message>(&self, message: M) -> Result<(), ConnectorError> {
        let frame = Outgoing::new(M::NAME, &message).text();
        within(DEFAULT_TIMEOUT, "room to send", self.write(encoded(frame)?)).await
    }

    /// Takes the oldest push of a type, waiting up to `limit` for one. Others stay, in order.
    pub async fn wait_for<M: Message>(&self, limit: Duration) -> Result<M, ConnectorError> {
        self.wait_for_match(limit, |_| true).await
    }

    /// [`Connector::wait_for`], for the oldest push that is `wanted`.
    pub async fn wait_for_match<M: Message>(
        &self,
        limit: Duration,
        wanted: impl Fn(&M) -> bool,
    ) -> Result<M, ConnectorError> {
        within(limit, M::NAME, self.received.push(wanted)).await
    }

    /// How many pushes, and errors for sends, have come and not been taken.
    pub fn unread(&self) -> usize {
        self.received.unread()
    }

    /// Waits up to `limit` for the connection to end, and returns its close code.
    pub async fn closed(&self, limit: Duration) -> Result<u16, ConnectorError> {
        match within(limit, "close", async { Ok(self.received.end().await) }).await? {
            ConnectorError::Closed(code) => Ok(code),
            error => Err(error),
        }
    }

    /// Closes the connection, and waits until the gateway has handled all that was sent.
    pub async fn close(self) {
        let goodbye = async {
            let _ = self.write(tungstenite::Message::Close(None)).await;
            self.received.end().await
        };
        let _ = timeout(DEFAULT_TIMEOUT, goodbye).await;
    }

    async fn write(&self, frame: tungstenite::Message) -> Result<(), ConnectorError> {
        let written = async { self.sink.lock().await.as_mut()?.send(frame).await.ok() };
        tokio::select! {
            biased;
            end = self.received.end() => Err(end),
            Some(()) = written => Ok(()),
        }
    }
}

fn encoded(frame: serde_json::Result<String>) -> Result<tungstenite::Message, ConnectorError> {
    frame.map(Into::into).map_err(|error| ConnectorError::Malformed(error.to_string()))
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connector").field("unread", &self.unread()).finish_non_exhaustive()
    }
}

async fn within<T>(
    limit: Duration,
    waiting_for: &'static str,
    wait: impl Future<Output = Result<T, ConnectorError>>,
) -> Result<T, ConnectorError> {
    timeout(limit, wait)
        .await
        .unwrap_or(Err(ConnectorError::TimedOut { waiting_for, after: limit }))
}
