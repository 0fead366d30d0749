//! One connection's task: it reads and handles frames in order, while it writes the outbox.

use std::convert::Infallible;
use std::error::Error;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message};
use callboard_behavior::Fault;
use callboard_cluster::NodeState;
use callboard_cluster::session::Stay;
use callboard_runtime::Traced;
use futures_util::future::poll_immediate;
use futures_util::{FutureExt, Sink, SinkExt, Stream, StreamExt, TryFutureExt, stream};
use serde_json::Number;
use tokio::task::coop::consume_budget;
use tokio::task::yield_now;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::Error as SocketError;

use crate::line::{Line, OpenLine};
use crate::outbox::Outbox;
use crate::telemetry::{Counted, note_no_room};
use crate::when_woken::when_woken;
use crate::{ClientError, CloseCode, ErrorCode, Gateway, Limits, Session, traces, wire};

/// How long a closing connection waits for its running handler.
const GRACE: Duration = Duration::from_secs(1);

trait Inbound: Stream<Item = Result<Message, axum::Error>> + Unpin {}
impl<T: Stream<Item = Result<Message, axum::Error>> + Unpin> Inbound for T {}

trait Outbound: Sink<Message> + Unpin {}
impl<T: Sink<Message> + Unpin> Outbound for T {}

/// A client that has been let in, and has yet to be read.
pub(crate) struct Connection<I> {
    gateway: Gateway<I>,
    session: Session<I>,
    open: OpenLine,
    counted: Counted,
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
        let node = &self.setup.node;
        let refused = |fault: &Fault| note_no_room(node, *fault);
        let open = self.exchange.open_line().inspect_err(refused)?;
        let (session, _stay) = Session::open(identity, node, &open.line).inspect_err(refused)?;
        Ok(Connection { gateway: self.clone(), session, open, counted: Counted::new(node), _stay })
    }
}

impl<I: Send + Sync + 'static> Connection<I> {
    pub(crate) async fn run(
        self,
        transport: impl Stream<Item = Result<Message, axum::Error>> + Sink<Message>,
    ) {
        let (mut sink, mut stream) = transport.split();
        let whole_life = async {
            let ending = self.converse(&mut sink, &mut stream).await;
            self.counted.note_end(matches!(ending, Ending::ByClient), self.line().close_code());
            self.part(ending, sink, stream).await;
        };
        let holds_up_a_leave = pin!(async {
            self.line().closing().await;
            self.session.node().reached(NodeState::Draining).await;
            sleep(3 * GRACE).await;
        });
        tokio::select! {
            biased;
            () = whole_life => {}
            () = when_woken(holds_up_a_leave) => {}
        }
    }

    /// Reads and writes until one side has sent its close, or cannot.
    async fn converse(&self, sink: &mut impl Outbound, stream: &mut impl Inbound) -> Ending {
        let mut writing = pin!(self.write(sink));
        let reading = pin!(async {
            let ending = tokio::select! {
                biased;
                ending = self.read(stream) => ending,
                never = self.keep_pinging() => match never {},
            };
            self.session.end_bindings();
            ending
        });
        // A push concerns only the writer.
        let mut reading = pin!(when_woken(reading));
        tokio::select! {
            biased;
            ending = &mut reading => match ending {
                Ending::ByClient | Ending::Broken => ending,
                Ending::ByServer | Ending::Unreadable => {
                    writing.await.map_or(Ending::Broken, |()| ending)
                }
            },
            // What the client sent before a failed write is still handled, for a while.
            _ = &mut writing => {
                timeout(self.limits().write_stall, reading).await.unwrap_or(Ending::Broken)
            }
        }
    }

    /// Dropping a socket that has unread input resets it, which can cost the client its last frames.
    async fn part(&self, ending: Ending, mut sink: impl Outbound, mut stream: impl Inbound) {
        let goodbye = async {
            match ending {
                Ending::ByClient => drop(sink.close().await),
                Ending::ByServer => {
                    while let Some(Ok(message)) = stream.next().await
                        && !matches!(message, Message::Close(_))
                    {}
                }
                Ending::Unreadable => sleep(GRACE).await,
                Ending::Broken => {}
            }
        };
        // Nothing more can be written, so nothing more is queued.
        self.line().close(CloseCode::TooSlow);
        let _ = timeout(self.limits().write_stall, goodbye).await;
    }

    fn limits(&self) -> &Limits {
        &self.gateway.exchange.limits
    }

    fn line(&self) -> &Line {
        &self.open.line
    }

    async fn read(&self, stream: &mut impl Inbound) -> Ending {
        loop {
            let received = tokio::select! {
                biased;
                () = self.line().closing() => return Ending::ByServer,
                gone = self.line().next_gone_actor() => {
                    let on_actor_gone = &self.gateway.setup.on_actor_gone;
                    self.handle(None, async { on_actor_gone(self.session.clone(), gone).await }).await;
                    continue;
                }
                received = timeout(self.limits().silence, stream.next()) => received,
            };
            match received {
                Ok(Some(Ok(Message::Text(text)))) => self.take_frame(&text).await,
                Ok(Some(Ok(Message::Binary(_)))) => {
                    self.handle(None, async { Err(wire::bad("frames are text, not binary")) })
                        .await;
                }
                Ok(Some(Ok(Message::Ping(payload)))) => {
                    self.line().update(|outbox| outbox.owe_pong(payload.len()));
                }
                Ok(Some(Ok(Message::Pong(_)))) => {}
                Ok(Some(Ok(Message::Close(_)))) => return Ending::ByClient,
                Ok(Some(Err(error))) if let Some(code) = close_code_for(&error) => {
                    self.line().close(code);
                    return Ending::Unreadable;
                }
                Ok(Some(Err(_)) | None) | Err(_) => return Ending::Broken,
            }
            // Frames that are already buffered would otherwise never let other tasks have a turn.
            consume_budget().await;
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
        let trace = self.gateway.exchange.shares_traces.then(|| traces::of_frame(text)).flatten();
        self.handle(id.as_ref(), Traced::new(trace, handling)).await;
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
            handled = guarded(self.limits().handler, handling) => handled,
            () = self.line().closing().then(|()| sleep(GRACE)) => Err(Fault::Unavailable.into()),
        };
        let response = handled.unwrap_or_else(|error| Some(wire::error(re, &error)));
        let responds = response.is_some();
        self.line().update(|outbox| outbox.end_handler(response));
        // The next frame may be the client's close, after which a WebSocket refuses to write.
        if responds {
            yield_now().await;
        }
    }

    async fn keep_pinging(&self) -> Infallible {
        loop {
            sleep(self.limits().silence / 3).await;
            self.line().update(Outbox::ping);
        }
    }

    /// Ends once the close has been written.
    async fn write(&self, sink: &mut impl Outbound) -> Result<(), Unwritable> {
        loop {
            let batch = match self.line().next_write().await {
                Ok(batch) => batch,
                Err(code) => return self.write_close(sink, code).await,
            };
            let ping = batch.ping.then(|| Message::Ping(<_>::default()));
            let frames = batch.into_frames().into_iter().map(Message::text);
            let mut messages = stream::iter(ping.into_iter().chain(frames).map(Ok));
            let mut writing = sink.send_all(&mut messages).map_err(|_| Unwritable);
            // Nearly every write ends at once, and so needs no timer.
            let written = match poll_immediate(&mut writing).await {
                Some(written) => Ok(written),
                None => timeout(self.limits().write_stall, writing).await,
            };
            match written {
                Ok(written) => written?,
                Err(_) => self.line().close(CloseCode::TooSlow),
            }
        }
    }

    async fn write_close(
        &self,
        sink: &mut impl Outbound,
        code: CloseCode,
    ) -> Result<(), Unwritable> {
        let close = CloseFrame { code: code as u16, reason: code.reason().into() };
        let sent = timeout(self.limits().write_stall, sink.send(Message::Close(Some(close)))).await;
        sent.ok().and_then(Result::ok).ok_or(Unwritable)
    }
}

/// Runs the application's code, so that a panic or a hang there is an error for one client.
pub(crate) async fn guarded<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, ClientError>>,
) -> Result<T, ClientError> {
    let finished = timeout(limit, AssertUnwindSafe(work).catch_unwind()).await;
    finished.map_err(|_| Fault::DeadlineExceeded)?.map_err(|_| Fault::Internal)?
}

/// A handler may keep a clone of the session, which must not keep its bindings.
impl<I> Drop for Connection<I> {
    fn drop(&mut self) {
        self.session.end_bindings();
    }
}

#[derive(Clone, Copy)]
enum Ending {
    ByClient,
    ByServer,
    /// The client sent something after which the socket cannot be read.
    Unreadable,
    /// The client vanished, fell silent or would not take its close.
    Broken,
}

struct Unwritable;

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
