use std::fmt;
use std::sync::Arc;

use callboard_behavior::{Call, Fault, Request};
use callboard_cluster::session::{Bind, Bindings, Stay};
use callboard_cluster::{Accepts, ActorRef, Id, Kind, Message, Node};
use serde::de::DeserializeOwned;

use crate::CloseCode;
use crate::line::Line;
use crate::wire::Outgoing;

/// One WebSocket connection, as its handlers see it. A reconnect is a new session.
pub struct Session<I = ()>(Arc<Shared<I>>);

struct Shared<I> {
    identity: I,
    node: Node,
    bindings: Bindings,
    line: Arc<Line>,
}

impl<I> Session<I> {
    pub(crate) fn open(identity: I, node: &Node, line: &Arc<Line>) -> Result<(Self, Stay), Fault> {
        let (bindings, stay) = Bindings::open(node, Arc::clone(line) as _)?;
        let shared = Shared { identity, node: node.clone(), bindings, line: Arc::clone(line) };
        Ok((Session(Arc::new(shared)), stay))
    }

    pub(crate) fn end_bindings(&self) {
        self.0.bindings.end();
    }

    /// What the authenticator made of the client.
    pub fn identity(&self) -> &I {
        &self.0.identity
    }

    /// The gateway's node.
    pub fn node(&self) -> &Node {
        &self.0.node
    }

    /// Makes this the session to which an actor pushes. Its older session is closed with 4001.
    ///
    /// A session may bind up to 1,024 actors. A bind that fails, or is dropped, is undone.
    pub async fn bind<K: Kind>(&self, actor: &ActorRef<K>) -> Result<Bind, Fault> {
        self.0.bindings.bind(actor).await
    }

    /// Ends a binding, as a disconnect would. Returns whether there was one.
    pub fn unbind<K: Kind>(&self, id: &Id<K>) -> bool {
        self.0.bindings.unbind(id)
    }

    /// The bound actors of a kind, oldest binding first.
    pub fn bound<K: Kind>(&self, kind: K) -> Vec<Id<K>> {
        self.0.bindings.bound(kind)
    }

    /// Relays a message to a bound actor. It is a dead letter if the binding has ended by its turn.
    pub async fn tell<K, M>(&self, id: &Id<K>, message: M) -> Result<(), Fault>
    where
        K: Kind + Accepts<M>,
        M: Message,
    {
        self.0.bindings.tell(id, message).await
    }

    /// Relays a request to a bound actor. It is `NotBound` if the binding has ended by its turn.
    ///
    /// The handler's response reaches the client after what the actor pushed before its reply, and
    /// before what it pushed after.
    pub async fn ask<K, Q>(&self, id: &Id<K>, request: Q) -> Result<Q::Reply, Fault>
    where
        K: Kind + Accepts<Call<Q>>,
        Q: Message + Request<Reply: DeserializeOwned>,
    {
        self.0.bindings.ask(id, request).await
    }

    /// Sends the client a message from the gateway itself.
    ///
    /// It is `Unavailable` once the connection is closing, which tells a task that pushes to stop.
    pub fn push<M: Message>(&self, message: &M) -> Result<(), Fault> {
        if self.0.line.is_closing() {
            return Err(Fault::Unavailable);
        }
        let frame = Outgoing::new(M::NAME, message).text().map_err(|_| Fault::Protocol)?;
        self.0.line.push_frame(frame);
        Ok(())
    }

    /// Closes the connection, after what is queued for it.
    pub fn close(&self, code: CloseCode) {
        self.0.line.close(code);
    }
}

impl<I> Clone for Session<I> {
    fn clone(&self) -> Self {
        Session(Arc::clone(&self.0))
    }
}

impl<I: fmt::Debug> fmt::Debug for Session<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Session").field(self.identity()).finish()
    }
}
