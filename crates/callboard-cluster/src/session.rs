//! A client's connection as the cluster sees it: its bindings, and what passes through them.
//!
//! A gateway builds on this. Applications use the gateway's own session.

use std::collections::BTreeMap;
use std::sync::Arc;

use callboard_behavior::{Call, DEFAULT_TIMEOUT, Fault, Request};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::frame::{SlotId, Token, Verb};
use crate::limits::BINDINGS_PER_SESSION;
use crate::node::{Arrival, Occupant, Receipt, Role, deadline};
use crate::records::RunId;
use crate::router::{ActorKey, Destination, Letter, Place};
use crate::{Accepts, ActorRef, Id, Kind, Message, Node, NodeState};

/// Where a session's traffic goes. It is called in the order of the link, and must not block.
pub trait Sink: Send + Sync + 'static {
    /// A bound actor pushed a message, here as JSON.
    fn push(&self, name: &str, json: &[u8]);

    /// The answer to a bind or a relayed request has arrived, ahead of any push after this call.
    fn answered(&self);

    /// Something has happened that usually ends the connection.
    fn interrupted(&self, why: Interruption);
}

/// See [`Sink::interrupted`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// A newer session took one of its bindings.
    Superseded,
    /// A push found no room in time, which ends its binding.
    PushLost,
    /// A bound actor has stopped or is Lost.
    ActorGone(GoneActor),
    /// The node is leaving, or is fenced.
    NodeEnding,
}

/// A bound actor that has stopped or is Lost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GoneActor(ActorKey);

impl GoneActor {
    /// Its id, if it is of this kind.
    pub fn id<K: Kind>(&self, _kind: K) -> Option<Id<K>> {
        (self.0.kind == K::NAME).then(|| K::id(Arc::clone(&self.0.key)))
    }
}

/// What a bind did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bind {
    /// The session now has the actor's one binding.
    New,
    /// It had it already. No hook ran.
    Unchanged,
}

/// One connection's bindings. Dropping it ends them.
pub struct Bindings {
    node: Node,
    table: Arc<Table>,
}

/// Keeps a node from finishing its leave until a connection has been closed.
#[derive(Debug)]
pub struct Stay(#[expect(dead_code, reason = "only its drop matters")] TaskTrackerToken);

struct Table {
    slot: SlotId,
    sink: Arc<dyn Sink>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By their tokens' serials. A bind that is under way is here already.
    held: BTreeMap<u64, Held>,
    last_serial: u64,
    ended: bool,
}

#[derive(Clone)]
struct Held {
    actor: ActorKey,
    place: Place,
}

impl Bindings {
    /// Opens a session on a Serving node.
    pub fn open(node: &Node, sink: Arc<dyn Sink>) -> Result<(Self, Stay), Fault> {
        let table = Arc::new(Table { slot: node.new_slot(), sink, state: Mutex::default() });
        node.occupy(table.slot, Arc::clone(&table) as _);
        let (bindings, stay) =
            (Bindings { node: node.clone(), table }, Stay(node.0.sessions.token()));
        // Checked last, so that a leave either sees the session or is seen by it.
        (node.state() == NodeState::Serving).then_some((bindings, stay)).ok_or(Fault::ShuttingDown)
    }

    /// Binds one life of an actor. Any older session of that actor is superseded.
    ///
    /// A bind that fails, times out or is dropped is undone.
    pub async fn bind<K: Kind>(&self, actor: &ActorRef<K>) -> Result<Bind, Fault> {
        let (serial, is_repeat) = self.table.hold(actor.id.actor_key(), actor.place)?;
        let mut undo = Undo(self, (!is_repeat).then_some(serial));
        let letter = Letter::control(Verb::Bind(self.table.token(serial)));
        let is_new = self.request(actor.place, letter).await?;
        undo.1 = None;
        Ok(if is_new { Bind::New } else { Bind::Unchanged })
    }

    /// Ends a binding, as a disconnect would. Returns whether there was one.
    pub fn unbind<K: Kind>(&self, id: &Id<K>) -> bool {
        self.binding(id).is_ok_and(|(_, token)| self.table.release(&self.node, token.serial))
    }

    /// The bound actors of a kind, oldest binding first.
    pub fn bound<K: Kind>(&self, _kind: K) -> Vec<Id<K>> {
        let state = self.table.state.lock();
        let of_kind = state.held.values().filter(|held| held.actor.kind == K::NAME);
        of_kind.map(|held| K::id(Arc::clone(&held.actor.key))).collect()
    }

    /// Relays a message to a bound actor. It is a dead letter if the binding has ended by its turn.
    pub async fn tell<K, M>(&self, id: &Id<K>, message: M) -> Result<(), Fault>
    where
        K: Kind + Accepts<M>,
        M: Message,
    {
        let (place, token) = self.binding(id)?;
        let letter = self.node.letter(Verb::Relay(token), &message)?;
        self.node.send(&Destination::Place(place), letter).await
    }

    /// Relays a request to a bound actor. It is `NotBound` if the binding has ended by its turn.
    pub async fn ask<K, Q>(&self, id: &Id<K>, request: Q) -> Result<Q::Reply, Fault>
    where
        K: Kind + Accepts<Call<Q>>,
        Q: Message + Request<Reply: DeserializeOwned>,
    {
        let (place, token) = self.binding(id)?;
        self.request(place, self.node.letter(Verb::Relay(token), &request)?).await
    }

    /// Ends every binding, and allows no more.
    pub fn end(&self) {
        self.node.vacate(self.table.slot);
        let mut state = self.table.state.lock();
        state.ended = true;
        let serials: Vec<_> = state.held.keys().copied().collect();
        drop(state);
        for serial in serials {
            self.table.release(&self.node, serial);
        }
    }

    fn binding<K: Kind>(&self, id: &Id<K>) -> Result<(Place, Token), Fault> {
        let (state, actor) = (self.table.state.lock(), id.actor_key());
        let latest = state.held.iter().rfind(|(_, held)| held.actor == actor);
        latest.map(|(serial, held)| (held.place, self.table.token(*serial))).ok_or(Fault::NotBound)
    }

    async fn request<R>(&self, actor: Place, letter: Letter) -> Result<R, Fault>
    where
        R: DeserializeOwned + Send + 'static,
    {
        let (to, sink) = (Destination::Place(actor), Arc::clone(&self.table.sink));
        self.node.request(&to, letter, deadline(DEFAULT_TIMEOUT), move || sink.answered()).await
    }
}

impl Drop for Bindings {
    fn drop(&mut self) {
        self.end();
    }
}

struct Undo<'a>(&'a Bindings, Option<u64>);

impl Drop for Undo<'_> {
    fn drop(&mut self) {
        self.1.map(|serial| self.0.table.release(&self.0.node, serial));
    }
}

impl Table {
    fn token(&self, serial: u64) -> Token {
        Token { session: self.slot, serial }
    }

    /// The serial for a bind, and whether it is that of a binding that the session has already.
    fn hold(&self, actor: ActorKey, place: Place) -> Result<(u64, bool), Fault> {
        let mut state = self.state.lock();
        if let Some((serial, _)) = state.held.iter().find(|(_, held)| held.place == place) {
            return Ok((*serial, true));
        }
        if state.ended {
            return Err(Fault::NotBound);
        }
        if state.held.len() >= BINDINGS_PER_SESSION {
            return Err(Fault::CapacityExceeded);
        }
        state.last_serial += 1;
        let serial = state.last_serial;
        state.held.insert(serial, Held { actor, place });
        Ok((serial, false))
    }

    fn release(&self, node: &Node, serial: u64) -> bool {
        let Some(held) = self.state.lock().held.remove(&serial) else { return false };
        let unbind = Letter::control(Verb::Unbind(self.token(serial)));
        node.route(|router| router.post(held.place, unbind));
        true
    }

    fn lose(&self, lost: impl Fn(u64, &Held) -> bool) {
        let mut state = self.state.lock();
        let gone: Vec<_> = state.held.extract_if(.., |serial, held| lost(*serial, held)).collect();
        drop(state);
        for (_, held) in gone {
            self.sink.interrupted(Interruption::ActorGone(GoneActor(held.actor)));
        }
    }
}

impl Occupant for Table {
    fn role(&self) -> Role {
        Role::Session
    }

    fn receive(self: Arc<Self>, node: &Node, arrival: &Arrival<'_>) -> Result<Receipt, Fault> {
        match arrival.frame.verb {
            Verb::Push(token) if self.state.lock().held.contains_key(&token.serial) => {
                self.sink.push(arrival.frame.name, arrival.frame.body);
            }
            Verb::Push(_) => return Err(Fault::NotBound),
            // The unbind matters if a repeated bind has crossed this news and won the actor back.
            Verb::Evicted(token) if self.release(node, token.serial) => {
                self.sink.interrupted(Interruption::Superseded);
            }
            Verb::Lapsed(token) if self.release(node, token.serial) => {
                self.sink.interrupted(Interruption::PushLost);
            }
            Verb::Evicted(_) | Verb::Lapsed(_) => {}
            // A leaving node stops its actors first, and tells its sessions the true cause after.
            Verb::Ended(_) if arrival.from == node.0.run && node.state() != NodeState::Serving => {}
            Verb::Ended(token) => self.lose(|serial, _| serial == token.serial),
            _ => return Err(Fault::Protocol),
        }
        Ok(Receipt::Taken)
    }

    fn peer_died(self: Arc<Self>, _: &Node, run: RunId) {
        self.lose(|_, held| held.place.run == run);
    }

    fn close(self: Arc<Self>, _: &Node) -> BoxFuture<'static, ()> {
        self.sink.interrupted(Interruption::NodeEnding);
        Box::pin(std::future::ready(()))
    }
}
