//! The way from a slot into a mailbox. What does not fit waits here in order, with its credit.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use callboard_behavior::{Behavior, Bounced, Fault, ReplyTo};
use callboard_runtime::{Handle, Slot, Traceparent};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::hosted::{Envelope, Hosted, Tenancy};
use super::presence::{Binding, Presence, Surroundings};
use super::pump::Pump;
use crate::Inbound;
use crate::frame::{SlotId, Verb};
use crate::node::{Arrival, Node, Occupant, Receipt, Role};
use crate::records::RunId;

type Decode<M> = fn(&Inbound<'_>) -> Result<M, Fault>;
type Factory<B> = Box<dyn FnMut() -> (B, <B as Behavior>::Resources) + Send>;

pub(super) struct Lodging<B: Behavior> {
    pub(super) slot: SlotId,
    pub(super) presence: Arc<Presence>,
    /// A global actor's: set once its id is Missing again. A channel's server has none.
    gone: Option<CancellationToken>,
    decode: Decode<B::Mail>,
    /// Held from the check that the actor is open until the envelope is in, so none follows a stop.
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

pub(super) struct Waiting<M> {
    pub(super) envelope: Envelope<M>,
    /// Whose credit it holds, and how much.
    pub(super) credit: (RunId, usize),
    pub(super) trace: Option<Traceparent>,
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
    Arc::new(Lodging { slot, presence, gone: None, decode, door: Mutex::new(door) })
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
        (Arc::new(Lodging { slot, presence, gone: Some(gone), decode, door }), place)
    }

    pub(super) fn actor(&self) -> Handle<Hosted<B>> {
        self.door.lock().actor.clone()
    }

    #[inline(always)]
    fn envelope(&self, node: &Node, arrival: &Arrival<'_>) -> Result<Envelope<B::Mail>, Fault> {
        let binding = |token| Binding { gateway: arrival.from, token };
        let mail = || {
            (self.decode)(&Inbound {
                codec: node.0.cluster.codec,
                name: arrival.frame.name,
                body: arrival.frame.body,
                is_request: arrival.frame.request.is_some(),
                caller: Cell::new(arrival.caller(node)),
            })
        };
        Ok(match (arrival.frame.verb, self.role()) {
            (Verb::Mail | Verb::ReturnableMail, _) => Envelope::Mail(mail()?),
            (Verb::Relay(token), Role::Actor) => {
                Envelope::Relay(Box::new((binding(token), mail()?)))
            }
            (Verb::Bind(token), Role::Actor) => {
                let caller = arrival.caller(node).ok_or(Fault::Protocol)?;
                Envelope::Bind(Box::new((binding(token), ReplyTo::new(Arc::new(caller)))))
            }
            (Verb::Unbind(token), Role::Actor) => Envelope::Unbind(binding(token)),
            _ => return Err(Fault::Protocol),
        })
    }

    #[inline(always)]
    fn admit(
        self: &Arc<Self>,
        node: &Node,
        door: &mut Door<B>,
        envelope: Envelope<B::Mail>,
        credit: (RunId, usize),
    ) -> Receipt {
        if let Envelope::Bind(bind) = &envelope {
            door.last_bind = Some(bind.0);
        }
        if let Some(backlog) = &mut door.backlog {
            backlog.push_back(Waiting { envelope, credit, trace: Traceparent::current() });
            return Receipt::Withheld;
        }
        let Err(Bounced { message: envelope, .. }) = door.actor.try_tell(envelope) else {
            return Receipt::Taken;
        };
        door.backlog = Some([Waiting { envelope, credit, trace: Traceparent::current() }].into());
        node.spawn_to_completion(Pump::new(Arc::clone(self), node.clone()).run());
        Receipt::Withheld
    }

    /// Moves in all that fits now, and takes out the first that does not.
    pub(super) fn next_that_must_wait(&self, node: &Node) -> Option<Waiting<B::Mail>> {
        let mut door = self.door.lock();
        let (mut freed, mut stuck) = (BTreeMap::new(), None);
        while stuck.is_none()
            && let Some(Waiting { envelope, credit, trace }) = door.backlog.as_mut()?.pop_front()
        {
            match Traceparent::carry(trace, || door.actor.try_tell(envelope)) {
                Ok(()) => *freed.entry(credit.0).or_default() += credit.1,
                Err(refused) => stuck = Some(Waiting { envelope: refused.message, credit, trace }),
            }
        }
        door.backlog.take_if(|_| stuck.is_none());
        drop(door);
        freed.into_iter().for_each(|(from, bytes)| node.return_credit(from, self.slot, bytes));
        stuck
    }

    /// Takes all that waits, for a pump that will not finish.
    pub(super) fn take_backlog(&self) -> impl Iterator<Item = Envelope<B::Mail>> + use<B> {
        let backlog = self.door.lock().backlog.take();
        backlog.into_iter().flatten().map(|waiting| waiting.envelope)
    }

    pub(super) fn next_server(&self, node: &Node) -> Option<Handle<Hosted<B>>> {
        let mut door = self.door.lock();
        let factory = door.factory.as_mut().filter(|_| node.may_act())?;
        let start = std::panic::AssertUnwindSafe(|| start_server(node, &self.presence, factory));
        door.actor = std::panic::catch_unwind(start).ok()?;
        node.system().note_restart(B::type_name());
        Some(door.actor.clone())
    }
}

impl<B: Behavior> Occupant for Lodging<B> {
    fn role(&self) -> Role {
        if self.gone.is_some() { Role::Actor } else { Role::Server }
    }

    fn receive(self: Arc<Self>, node: &Node, arrival: &Arrival<'_>) -> Result<Receipt, Fault> {
        if (arrival.frame.verb, self.role()) == (Verb::Stop, Role::Actor) {
            let caller = arrival.caller(node).ok_or(Fault::Protocol)?;
            // So that the caller's node hears of the end before the caller does.
            drop(self.presence.visit(arrival.from, arrival.now));
            node.spawn_chore(self.close(node).map(move |()| caller.answer(Ok(&true))));
            return Ok(Receipt::Taken);
        }
        let closed =
            if self.role() == Role::Server { Fault::ShuttingDown } else { Fault::Unavailable };
        let mut door = self.door.lock();
        let visit = self.presence.visit(arrival.from, arrival.now).ok_or(closed)?;
        let envelope = self.envelope(node, arrival)?;
        visit.brings_envelope();
        Ok(self.admit(node, &mut door, envelope, (arrival.from, arrival.frame.cost())))
    }

    fn peer_died(self: Arc<Self>, node: &Node, run: RunId) {
        self.presence.forget_caller(run);
        let mut door = self.door.lock();
        if let Some(binding) = door.last_bind.take_if(|binding| binding.gateway == run) {
            // It counts as a use, so the actor has a whole idle time to be bound again.
            if let Some(visit) = self.presence.visit(node.0.run, Instant::now()) {
                visit.brings_envelope();
            }
            self.admit(node, &mut door, Envelope::Unbind(binding), (run, 0));
        }
    }

    /// Refuses what comes from now on, and stops the actor after what has already come.
    fn close(self: Arc<Self>, node: &Node) -> BoxFuture<'static, ()> {
        let (last_in_line, line_is_over) = oneshot::channel();
        let mut door = self.door.lock();
        if self.presence.close() {
            self.admit(node, &mut door, Envelope::Stop(last_in_line), (node.0.run, 0));
        }
        drop(door);
        Box::pin(async move {
            if let Some(gone) = &self.gone {
                return gone.cancelled().await;
            }
            // Until then the backlog may need another server.
            let _ = line_is_over.await;
            self.actor().exited().await;
        })
    }
}
