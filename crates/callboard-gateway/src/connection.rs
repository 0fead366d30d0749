//! One connection's task: it reads and handles frames in order, while it writes the outbox.

use std::error::Error;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message};
use callboard_behavior::Fault;
use callboard_cluster::NodeState;
use callboard_cluster::session::Stay;
use futures_util::{FutureExt, Sink, SinkExt, Stream, StreamExt, stream};
use serde_json::Number;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_tungstenite::tungstenite::Error as SocketError;

use crate::line::{Line, OpenLine};
use crate::outbox::Outbox;
use crate::{ClientError, CloseCode, ErrorCode, Gateway, Session, wire};

/// How long a closing connection waits for its running handler, and then for the client's goodbye.
const GRACE: Duration = Duration::from_secs(1);

/// A client that has been let in, and has yet to be read.
pub(crate) struct Connection<I> {
    gateway: Gateway<I>,
    session: Session<I>,
    open: OpenLine,
    _stay: Stay,
}

impl<I: Send + Sync + 'static> Gateway<I> {
    /// Serves one client on any transport, until the connection ends. The caller has authenticated it.
    ///
    /// Fails at once if the gateway is full, or its node is not Serving.
    pub async fn attach<T>(&self, identity: I, transport: T) -> Result<(), Fault>
    where
        T: Stream<Item = Result<Message, axum::Error>> + Sink<Message>,
    {
        self.admit(identity)?.run(transport).await;
        Ok(())
    }

    pub(crate) fn admit(&self, identity: I) -> Result<Connection<I>, Fault> {
        let open = self.exchange.open_line()?;
        let (session, _stay) = Session::open(identity, &self.setup.node, &open.line)?;
        Ok(Connection { gateway: self.clone(), session, open, _stay })
    }
}

impl<I: Send + Sync + 'static> Connection<I> {
    pub(crate) async fn run(
        self,
        transport: impl Stream<Item = Result<Message, axum::Error>> + Sink<Message>,
    ) {
        let (mut sink, mut stream) = transport.split();
        let reading = async {
            let ending = self.read(&mut stream).await;
            self.session.end_bindings();
            ending
        };
        let conversation = async {
            let mut writing = pin!(self.write(&mut sink));
            let mut reading = pin!(reading);
            tokio::select! {
                biased;
                ending = &mut reading => match ending {
                    Ending::ByClient => ending,
                    _ => writing.map(|()| ending).await,
                },
                // What the client sent before a failed write is still handled.
                () = &mut writing => reading.await,
            }
        };
        let overdue = async {
            self.line().closing().await;
            self.session.node().reached(NodeState::Draining).await;
            sleep(3 * GRACE).await;
        };
        let ending = tokio::select! {
            biased;
            ending = conversation => ending,
            () = overdue => return,
        };
        // Closing a socket with unread input resets it, which can cost the client the close code.
        let goodbye = async {
            match ending {
                Ending::ByClient => drop(sink.close().await),
                Ending::ByServer => stream.for_each(async |_| ()).await,
                Ending::Unreadable => std::future::pending().await,
            }
        };
        let _ = timeout(GRACE, goodbye).await;
    }

    fn line(&self) -> &Line {
        &self.open.line
    }

    async fn read(
        &self,
        stream: &mut (impl Stream<Item = Result<Message, axum::Error>> + Unpin),
    ) -> Ending {
        let (setup, silence) = (&self.gateway.setup, self.gateway.exchange.limits.silence);
        loop {
            let received = tokio::select! {
                biased;
                () = self.line().closing() => return Ending::ByServer,
                gone = self.line().next_gone_actor() => {
                    self.handle(None, async { (setup.on_actor_gone)(self.session.clone(), gone).await }).await;
                    continue;
                }
                received = timeout(silence, stream.next()) => received,
            };
            match received {
                Ok(Some(Ok(Message::Text(text)))) => self.take_frame(&text).await,
                Ok(Some(Ok(Message::Binary(_)))) => {
                    self.handle(None, async { Err(wire::bad("frames are text, not binary")) })
                        .await;
                }
                Ok(Some(Ok(Message::Ping(_) | Message::Pong(_)))) => {}
                Ok(Some(Err(error))) if let Some(code) = close_code_for(&error) => {
                    self.line().close(code);
                    return Ending::Unreadable;
                }
                Ok(Some(Ok(Message::Close(_)) | Err(_)) | None) | Err(_) => {
                    return Ending::ByClient;
                }
            }
            // Frames that are already buffered would otherwise never let the writer have a turn.
            tokio::task::coop::consume_budget().await;
        }
    }

    async fn take_frame(&self, text: &str) {
        let (id, frame) = wire::read(text, "id");
        let handling = async {
            let frame = frame?;
            let handler = self.gateway.setup.handlers.get(&*frame.name).ok_or_else(|| {
                ClientError::new(
                    ErrorCode::UnknownType,
                    format_args!("no such type: {:?}", frame.name),
                )
            })?;
            handler(self.session.clone(), id.clone(), frame.body)?.await
        };
        self.handle(id.as_ref(), handling).await;
    }

    /// Runs a handler within its limits, and queues its response or its error.
    async fn handle(
        &self,
        re: Option<&Number>,
        handling: impl Future<Output = Result<Option<String>, ClientError>>,
    ) {
        self.line().update(Outbox::begin_handler);
        let handled = tokio::select! {
            biased;
            handled = AssertUnwindSafe(handling).catch_unwind() => {
                handled.unwrap_or_else(|_| Err(Fault::Internal.into()))
            }
            () = async { sleep(self.gateway.exchange.limits.handler).await } => {
                Err(Fault::DeadlineExceeded.into())
            }
            () = self.line().closing().then(|()| sleep(GRACE)) => Err(Fault::Unavailable.into()),
        };
        let response = handled.unwrap_or_else(|error| Some(wire::error(re, &error)));
        self.line().update(|outbox| outbox.end_handler(response));
    }

    /// Ends once the close has been written, or the socket has failed.
    async fn write(&self, sink: &mut (impl Sink<Message> + Unpin)) {
        let limits = self.gateway.exchange.limits;
        let mut ping_at = Instant::now() + limits.silence / 3;
        loop {
            let messages = match timeout_at(ping_at, self.line().next_write()).await {
                Ok(Ok(frames)) => frames.into_iter().map(Message::text).collect(),
                Ok(Err(code)) => {
                    let close = CloseFrame { code: code as u16, reason: code.reason().into() };
                    let _ =
                        timeout(limits.write_stall, sink.send(Message::Close(Some(close)))).await;
                    return;
                }
                Err(_) => Vec::new(),
            };
            let ping = (Instant::now() >= ping_at).then(|| {
                ping_at = Instant::now() + limits.silence / 3;
                Message::Ping(<_>::default())
            });
            let mut messages = stream::iter(ping.into_iter().chain(messages).map(Ok));
            match timeout(limits.write_stall, sink.send_all(&mut messages)).await {
                Ok(Ok(())) => {}
                Ok(Err(_)) => return,
                Err(_) => self.line().close(CloseCode::TooSlow),
            }
        }
    }
}

/// A handler may keep a clone of the session, which must not keep its bindings.
impl<I> Drop for Connection<I> {
    fn drop(&mut self) {
        self.session.end_bindings();
    }
}

#[derive(Clone, Copy)]
enum Ending {
    /// It closed, vanished or fell silent.
    ByClient,
    ByServer,
    /// It sent something after which the socket cannot be read.
    Unreadable,
}

fn close_code_for(error: &axum::Error) -> Option<CloseCode> {
    use tokio_tungstenite::tungstenite::error::ProtocolError::ResetWithoutClosingHandshake;
    match error.source()?.downcast_ref()? {
        SocketError::Capacity(_) => Some(CloseCode::TooLarge),
        SocketError::Utf8(_) => Some(CloseCode::NotText),
        SocketError::Protocol(ResetWithoutClosingHandshake) => None,
        SocketError::Protocol(_) => Some(CloseCode::Protocol),
        _ => None,
    }
}
