//! A gateway's settings and handlers.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use callboard_behavior::{Fault, Request};
use callboard_cluster::session::GoneActor;
use callboard_cluster::{Message, Node};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Number;

use crate::line::Exchange;
use crate::wire::{self, Outgoing};
use crate::{ClientError, CloseCode, Session};

/// Serves WebSocket clients on a node. `I` is what the authenticator makes of a client.
///
/// One connection's frames are handled one at a time, in order. Clones share one gateway.
pub struct Gateway<I = ()> {
    pub(crate) setup: Arc<GatewayBuilder<I>>,
    pub(crate) exchange: Arc<Exchange>,
}

/// A gateway that is being given its handlers.
#[must_use]
pub struct GatewayBuilder<I> {
    pub(crate) node: Node,
    pub(crate) authenticate: Authenticator<I>,
    pub(crate) origins: Vec<OriginRule>,
    pub(crate) handlers: BTreeMap<&'static str, Handler<I>>,
    pub(crate) on_actor_gone: GoneHandler<I>,
    shares_traces: bool,
    limits: Limits,
}

type Outcome<T> = BoxFuture<'static, Result<T, ClientError>>;
type Authenticator<I> = Box<dyn Fn(Parts) -> Outcome<I> + Send + Sync>;
type OriginRule = Box<dyn Fn(&str) -> bool + Send + Sync>;
type GoneHandler<I> = Box<dyn Fn(Session<I>, GoneActor) -> Outcome<Option<String>> + Send + Sync>;
/// Takes a frame's id and body, and gives the frame that answers it.
type Handler<I> = Box<
    dyn Fn(Session<I>, Option<Number>, &str) -> Result<Outcome<Option<String>>, ClientError>
        + Send
        + Sync,
>;

/// What a gateway puts up with.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Connections at once. A further one is refused with 503. The default is 100,000.
    pub sessions: usize,
    /// Bytes in a client's frame. A larger one closes with 1009. The default is 64 KiB.
    pub frame_bytes: usize,
    /// Bytes that wait for one client. More closes with 4002. The default is 4 MiB.
    pub queued_bytes: usize,
    /// Bytes that wait for all clients. More closes the longest queues. The default is 256 MiB.
    pub queued_bytes_in_all: usize,
    /// How long a write may stall before it closes with 4002. The default is 10 seconds.
    pub write_stall: Duration,
    /// How long a client may be silent. It is pinged three times as often. The default is 45 seconds.
    pub silence: Duration,
    /// How long a handler or the authenticator may take. The default is 90 seconds.
    pub handler: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            sessions: 100_000,
            frame_bytes: 64 << 10,
            queued_bytes: 4 << 20,
            queued_bytes_in_all: 256 << 20,
            write_stall: Duration::from_secs(10),
            silence: Duration::from_secs(45),
            handler: Duration::from_secs(90),
        }
    }
}

impl Gateway {
    /// Begins a gateway that lets anyone in.
    pub fn anonymous(node: &Node) -> GatewayBuilder<()> {
        Gateway::authenticated(node, async |_| Ok(()))
    }
}

impl<I: Send + Sync + 'static> Gateway<I> {
    /// Begins a gateway that turns each upgrade request into an identity, or refuses it.
    pub fn authenticated<F>(
        node: &Node,
        authenticate: impl Fn(Parts) -> F + Send + Sync + 'static,
    ) -> GatewayBuilder<I>
    where
        F: Future<Output = Result<I, ClientError>> + Send + 'static,
    {
        let builder = GatewayBuilder {
            node: node.clone(),
            authenticate: Box::new(move |request| authenticate(request).boxed()),
            origins: Vec::new(),
            handlers: BTreeMap::new(),
            on_actor_gone: Box::new(|_, _| async { Ok(None) }.boxed()),
            shares_traces: false,
            limits: Limits::default(),
        };
        builder.on_actor_gone(async |session, _| session.close(CloseCode::ActorGone))
    }

    /// How many clients are connected.
    pub fn sessions(&self) -> usize {
        self.exchange.len()
    }
}

impl<I: Send + Sync + 'static> GatewayBuilder<I> {
    /// Handles the requests of one type.
    ///
    /// # Panics
    /// If a type of that name already has a handler.
    #[track_caller]
    pub fn on_request<Q, F>(
        self,
        handler: impl Fn(Session<I>, Q) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Q: Message + Request<Reply: Message>,
        F: Future<Output = Result<Q::Reply, ClientError>> + Send + 'static,
    {
        self.on(
            Q::NAME,
            Box::new(move |session, id, body| {
                let missing =
                    || wire::bad(format_args!("`id` is missing, and {} is a request", Q::NAME));
                let id = id.ok_or_else(missing)?;
                let handled = handler(session, wire::decode(body)?);
                Ok(Box::pin(async move {
                    let reply = handled.await?;
                    let frame = Outgoing { re: Some(&id), ..Outgoing::new(Q::Reply::NAME, &reply) };
                    Ok(Some(frame.text().map_err(|_| Fault::Internal)?))
                }))
            }),
        )
    }

    /// Handles the sends of one type. Only an error is answered.
    ///
    /// # Panics
    /// If a type of that name already has a handler.
    #[track_caller]
    pub fn on_send<M, F>(self, handler: impl Fn(Session<I>, M) -> F + Send + Sync + 'static) -> Self
    where
        M: Message,
        F: Future<Output = Result<(), ClientError>> + Send + 'static,
    {
        self.on(
            M::NAME,
            Box::new(move |session, id, body| {
                if id.is_some() {
                    return Err(wire::bad(format_args!(
                        "{} has no reply, so leave out `id`",
                        M::NAME
                    )));
                }
                Ok(handler(session, wire::decode(body)?)
                    .map(|handled| handled.map(|()| None))
                    .boxed())
            }),
        )
    }

    #[track_caller]
    fn on(mut self, name: &'static str, handler: Handler<I>) -> Self {
        assert!(self.handlers.insert(name, handler).is_none(), "{name} has two handlers");
        self
    }

    /// Runs when a bound actor stops or is Lost, in place of closing the session with 4003.
    pub fn on_actor_gone<F: Future<Output = ()> + Send + 'static>(
        mut self,
        handler: impl Fn(Session<I>, GoneActor) -> F + Send + Sync + 'static,
    ) -> Self {
        self.on_actor_gone =
            Box::new(move |session, gone| handler(session, gone).map(|()| Ok(None)).boxed());
        self
    }

    /// Lets in browser pages from this origin, such as `https://app.example`.
    ///
    /// A request with any other `Origin` is refused with 403. One with none is not from a page.
    pub fn allow_origin(self, origin: &str) -> Self {
        let allowed = origin.trim_end_matches('/').to_owned();
        self.allow_origins(move |origin| origin.eq_ignore_ascii_case(&allowed))
    }

    /// Lets in browser pages from every origin that passes `rule`.
    pub fn allow_origins(mut self, rule: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        self.origins.push(Box::new(rule));
        self
    }

    /// Shares traces with clients. A push has the `traceparent` of the turn that made it, and a frame
    /// that has one is handled in that trace.
    ///
    /// It is off by default, since it shows trace ids to clients and lets them ask to be sampled.
    pub fn share_traces(self) -> Self {
        GatewayBuilder { shares_traces: true, ..self }
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        GatewayBuilder { limits, ..self }
    }

    /// The gateway, ready to listen or to be mounted.
    pub fn build(self) -> Gateway<I> {
        crate::telemetry::announce(&self.node);
        Gateway { exchange: Exchange::new(self.limits, self.shares_traces), setup: Arc::new(self) }
    }
}

impl<I> Clone for Gateway<I> {
    fn clone(&self) -> Self {
        Gateway { setup: Arc::clone(&self.setup), exchange: Arc::clone(&self.exchange) }
    }
}

impl<I> fmt::Debug for Gateway<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gateway").field("node", &self.setup.node).finish_non_exhaustive()
    }
}
