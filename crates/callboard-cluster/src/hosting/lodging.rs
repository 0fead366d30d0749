//! The way from a slot into a mailbox. What does not fit waits here in order, with its credit.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;

use callboard_behavior::{Behavior, Bounced, Fault, ReplyTo};
use callboard_runtime::{Handle, Slot};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::hosted::{Envelope, Hosted, Tenancy};
use super::presence::{Binding, Presence, Surroundings};
use crate::Inbound;
use crate::frame::{SlotId, Verb};
use crate::node::{Arrival, Node, Occupant, Receipt, Role, WeakNode};
use crate::records::RunId;

type Decode<M> = fn(&Inbound<'_>) -> Result<M, Fault>;
type Factory<B> = Box<dyn FnMut() -> (B, <B as Behavior>::Resources) + Send>;

pub(super) struct Lodging<B: Behavior> {
    pub(super) slot: SlotId,
    pub(super) presence: Arc<Presence>,
    /// A global actor's: set once its id is Missing again. A channel's server has none.
    gone: Option<CancellationToken>,
    node: WeakNode,
    decode: Decode<B::Mail>,
    door: Mutex<Door<B>>,
}

struct Door<B: Behavior> {
    actor: Handle<Hosted<B>>,
    /// `Some` for as long as a task is moving it into the mailbox.
    backlog: Option<VecDeque<Waiting<B::Mail>>>,
    /// The last bind to be let in, which is the binding once the mailbox has caught up.
    last_bind: Option<Binding>,
    /// Makes a channel's next server.
    factory: Option<Factory<B>>,
}

struct Waiting<M> {
    envelope: Envelope<M>,
    /// Whose credit it holds, and how much.
    credit: (RunId, usize),
}

/// Starts a channel's server.
pub(crate) fn server<B: Behavior>(
    node: &Node,
    slot: SlotId,
    decode: Decode<B::Mail>,
    mut factory: Factory<B>,
) -> Arc<dyn Occupant> {
    let presence = Presence::new();
    let actor = start_server(node, &presence, &mut factory);
    let door = Door { actor, backlog: None, last_bind: None, factory: Some(factory) };
    Arc::new(Lodging {
        slot,
        presence,
        gone: None,
        node: node.downgrade(),
        decode,
        door: Mutex::new(door),
    })
}

fn start_server<B: Behavior>(
    node: &Node,
    presence: &Arc<Presence>,
    factory: &mut Factory<B>,
) -> Handle<Hosted<B>> {
    let (server, resources) = factory();
    let tenancy = Tenancy { presence: Arc::clone(presence), on_end: None };
    node.system().spawn_with(Hosted::new(server, None), (resources, tenancy))
}

impl<B: Behavior> Lodging<B> {
    /// The lodging of a global actor, which takes mail before the actor is started in the slot.
    pub(super) fn for_actor(
        node: &Node,
        slot: SlotId,
        decode: Decode<B::Mail>,
        gone: CancellationToken,
    ) -> (Arc<Self>, Slot<Hosted<B>>) {
        let presence = Presence::new();
        let place = node.system().declare().within(Surroundings::of_actor(node, &presence));
        let actor = place.handle().clone();
        let door = Mutex::new(Door { actor, backlog: None, last_bind: None, factory: None });
        (
            Arc::new(Lodging {
                slot,
                presence,
                gone: Some(gone),
                node: node.downgrade(),
                decode,
                door,
            }),
            place,
        )
    }

    pub(super) fn actor(&self) -> Handle<Hosted<B>> {
        self.door.lock().actor.clone()
    }

    fn open(&self, node: &Node, arrival: &Arrival<'_>) -> Result<B::Mail, Fault> {
        (self.decode)(&Inbound {
            codec: node.0.cluster.codec,
            name: arrival.frame.name,
            body: arrival.frame.body,
            is_request: arrival.frame.request.is_some(),
            caller: Cell::new(arrival.caller(node)),
        })
    }

    fn admit(
        self: &Arc<Self>,
        node: &Node,
        envelope: Envelope<B::Mail>,
        credit: (RunId, usize),
    ) -> Receipt {
        let mut door = self.door.lock();
        if let Envelope::Bind(binding, _) = &envelope {
            door.last_bind = Some(*binding);
        }
        if let Some(backlog) = &mut door.backlog {
            backlog.push_back(Waiting { envelope, credit });
            return Receipt::Withheld;
        }
        let Err(Bounced { message: envelope, .. }) = door.actor.try_tell(envelope) else {
            return Receipt::Taken;
        };
        door.backlog = Some([Waiting { envelope, credit }].into());
        drop(door);
        node.spawn_chore(Arc::clone(self).pump(node.clone()));
        Receipt::Withheld
    }

    async fn pump(self: Arc<Self>, node: Node) {
        while let Some(Waiting { envelope, credit: (from, cost) }) = self.next_waiting() {
            let mut entered = self.actor().tell(envelope).await;
            if let Err(refused) = entered {
                entered = match self.next_server(&node, &refused.message) {
                    Some(server) => server.tell(refused.message).await,
                    None => Err(refused),
                };
            }
            match entered.map_err(|refused| refused.message) {
                Ok(()) | Err(Envelope::Unbind(_) | Envelope::Stop) => {}
                Err(envelope) => self.bury(&node, envelope),
            }
            node.return_credit(from, self.slot, cost);
        }
    }

    fn next_waiting(&self) -> Option<Waiting<B::Mail>> {
        let mut door = self.door.lock();
        let next = door.backlog.as_mut()?.pop_front();
        door.backlog.take_if(|_| next.is_none());
        next
    }

    /// Replaces a channel's server that has ended, for the sake of `envelope`.
    fn next_server(&self, node: &Node, envelope: &Envelope<B::Mail>) -> Option<Handle<Hosted<B>>> {
        let mut door = self.door.lock();
        let factory = door.factory.as_mut().filter(|_| !matches!(envelope, Envelope::Stop))?;
        let start = std::panic::AssertUnwindSafe(|| start_server(node, &self.presence, factory));
        door.actor = std::panic::catch_unwind(start).ok()?;
        Some(door.actor.clone())
    }

    fn bury(&self, node: &Node, envelope: Envelope<B::Mail>) {
        node.bury(Fault::Unavailable, Hosted::<B>::abandon_mail(envelope, Fault::Unavailable));
    }

    /// Refuses what comes from now on, and stops the actor after what has already come.
    fn stop(self: &Arc<Self>, node: &Node) -> BoxFuture<'static, ()> {
        if self.presence.close() {
            self.admit(node, Envelope::Stop, (node.0.run, 0));
        }
        let lodging = Arc::clone(self);
        match &self.gone {
            Some(gone) => gone.clone().cancelled_owned().boxed(),
            None => Box::pin(async move {
                // The backlog may yet need another server, so the last one is waited for.
                loop {
                    lodging.actor().exited().await;
                    if lodging.door.lock().backlog.is_none() && lodging.actor().exit().is_some() {
                        return;
                    }
                    tokio::task::yield_now().await;
                }
            }),
        }
    }
}

impl<B: Behavior> Occupant for Lodging<B> {
    fn role(&self) -> Role {
        if self.gone.is_some() { Role::Actor } else { Role::Server }
    }

    fn receive(self: Arc<Self>, node: &Node, arrival: &Arrival<'_>) -> Result<Receipt, Fault> {
        let (is_open, role) = (self.presence.visit(arrival.from, arrival.now), self.role());
        let binding = |token| Binding { gateway: arrival.from, token };
        let caller = || arrival.caller(node).ok_or(Fault::Protocol);
        let envelope = match (arrival.frame.verb, role) {
            (Verb::Stop, Role::Actor) => {
                let (caller, stopped) = (caller()?, self.stop(node));
                node.spawn_chore(stopped.map(move |()| caller.answer(Ok(&true))));
                return Ok(Receipt::Taken);
            }
            (_, Role::Server) if !is_open => return Err(Fault::ShuttingDown),
            _ if !is_open => return Err(Fault::Unavailable),
            (Verb::Mail, _) => Envelope::Mail(self.open(node, arrival)?),
            (Verb::Relay(token), Role::Actor) => {
                Envelope::Relay(binding(token), self.open(node, arrival)?)
            }
            (Verb::Bind(token), Role::Actor) => {
                Envelope::Bind(binding(token), ReplyTo::new(Arc::new(caller()?)))
            }
            (Verb::Unbind(token), Role::Actor) => Envelope::Unbind(binding(token)),
            _ => return Err(Fault::Protocol),
        };
        Ok(self.admit(node, envelope, (arrival.from, arrival.frame.cost())))
    }

    fn peer_died(self: Arc<Self>, node: &Node, run: RunId) {
        self.presence.forget_caller(run);
        let orphaned = self.door.lock().last_bind.take_if(|binding| binding.gateway == run);
        if let Some(binding) = orphaned {
            // It counts as a use, so the actor has a whole idle time to be bound again.
            self.presence.visit(node.0.run, tokio::time::Instant::now());
            self.admit(node, Envelope::Unbind(binding), (run, 0));
        }
    }

    fn close(self: Arc<Self>, node: &Node) -> BoxFuture<'static, ()> {
        self.stop(node)
    }
}

/// If the node is fenced, what still waits is a dead letter like the mail ahead of it.
impl<B: Behavior> Drop for Lodging<B> {
    fn drop(&mut self) {
        let Some(node) = self.node.upgrade() else { return };
        for waiting in self.door.get_mut().backlog.take().into_iter().flatten() {
            self.bury(&node, waiting.envelope);
        }
    }
}
