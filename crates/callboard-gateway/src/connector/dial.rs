use std::sync::Arc;

use callboard_behavior::DEFAULT_TIMEOUT;
use futures_util::{Stream, StreamExt, TryFutureExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::Response;
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, Message};
use tokio_util::task::AbortOnDropHandle;

use super::{Connector, ConnectorError, Outbound, Received, SharedSink, within};

const NO_CODE: u16 = 1005;
const NO_CLOSE: u16 = 1006;

type Observer = Box<dyn Fn(&str) + Send + Sync>;

/// A connection that has yet to be made.
#[must_use]
pub struct Dial {
    url: String,
    headers: Vec<(String, String)>,
    observer: Option<Observer>,
    #[cfg(feature = "tls")]
    tls: Option<Arc<rustls::ClientConfig>>,
}

impl Dial {
    pub(super) fn new(url: &str) -> Self {
        Dial {
            url: url.to_owned(),
            headers: Vec::new(),
            observer: None,
            #[cfg(feature = "tls")]
            tls: None,
        }
    }

    /// Adds a header to the upgrade request, such as `Authorization`.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Shows `observer` the text of each frame that arrives, for a log or a check of the wire.
    pub fn observe(self, observer: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Dial { observer: Some(Box::new(observer)), ..self }
    }

    /// Replaces the operating system's roots of trust, and the other settings for `wss`.
    #[cfg(feature = "tls")]
    pub fn tls(self, tls: rustls::ClientConfig) -> Self {
        Dial { tls: Some(Arc::new(tls)), ..self }
    }

    /// Connects, within 30 seconds.
    pub async fn connect(self) -> Result<Connector, ConnectorError> {
        let request = self.request()?;
        #[cfg(feature = "tls")]
        let opening = {
            let tls = self.tls.clone().map(tokio_tungstenite::Connector::Rustls);
            tokio_tungstenite::connect_async_tls_with_config(request, None, true, tls)
        };
        #[cfg(not(feature = "tls"))]
        let opening = tokio_tungstenite::connect_async_with_config(request, None, true);
        self.open(opening).await
    }

    /// Connects over a byte stream that is already open, such as a Unix socket. It adds no TLS.
    pub async fn connect_over(
        self,
        socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> Result<Connector, ConnectorError> {
        let opening = tokio_tungstenite::client_async(self.request()?, socket);
        self.open(opening).await
    }

    fn request(&self) -> Result<ClientRequestBuilder, ConnectorError> {
        let url = self.url.parse().map_err(|error| ConnectorError::Connect(format!("{error}")))?;
        let with_header = |request: ClientRequestBuilder, (name, value): &(String, String)| {
            request.with_header(name, value)
        };
        Ok(self.headers.iter().fold(ClientRequestBuilder::new(url), with_header))
    }

    async fn open<S: AsyncRead + AsyncWrite + Unpin + Send + 'static>(
        self,
        opening: impl Future<Output = tungstenite::Result<(WebSocketStream<S>, Response)>>,
    ) -> Result<Connector, ConnectorError> {
        let (socket, _) = within(DEFAULT_TIMEOUT, "connection", opening.map_err(explain)).await?;
        let (sink, stream) = socket.split();
        let received = Arc::new(Received::default());
        let sink = SharedSink::new(Some(Box::pin(sink) as Outbound).into());
        let (reading, to_drop) = (read(stream, Arc::clone(&received), self.observer), sink.clone());
        let reader = tokio::spawn(async move {
            reading.await;
            to_drop.lock().await.take();
        });
        let _reader = AbortOnDropHandle::new(reader);
        Ok(Connector { sink, received, last_id: 0.into(), _reader })
    }
}

fn explain(error: tungstenite::Error) -> ConnectorError {
    let refusal = match &error {
        tungstenite::Error::Http(response) => response.body().as_deref(),
        _ => None,
    };
    let refusal = refusal.and_then(|body| serde_json::from_slice(body).ok());
    refusal.map_or_else(|| ConnectorError::Connect(error.to_string()), ConnectorError::Refused)
}

async fn read(
    mut stream: impl Stream<Item = tungstenite::Result<Message>> + Unpin,
    received: Arc<Received>,
    observer: Option<Observer>,
) {
    while let Some(Ok(message)) = stream.next().await {
        match message {
            Message::Text(text) => {
                observer.as_ref().inspect(|observe| observe(&text));
                if let Err(error) = received.take(&text) {
                    return received.finish(error);
                }
            }
            Message::Close(close) => {
                received.finish(ConnectorError::Closed(close.map_or(NO_CODE, |it| it.code.into())));
            }
            _ => {}
        }
    }
    received.finish(ConnectorError::Closed(NO_CLOSE));
}
