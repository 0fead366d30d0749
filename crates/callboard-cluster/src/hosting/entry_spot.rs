//! The owner's side of `get_or_create`: it claims an id, makes its actor, and cleans up after it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use callboard_behavior::{Behavior, Fault, Provides};
use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::hosted::{Hosted, Tenancy};
use super::lodging::Lodging;
use super::presence::Presence;
use super::{Entry, Hosting};
use crate::frame::{SlotId, Verb};
use crate::node::{Arrival, Node, NodeState, Occupant, Ownership, Receipt, Role};
use crate::records::{ActorRecord, RECORD_FORMAT, RunId, to_bytes};
use crate::router::Place;
use crate::store::Change;
use crate::{Decodes, Id, Kind};

/// An Entry Spot's answer.
#[derive(Serialize, Deserialize)]
pub(crate) enum Ruling<R> {
    Here {
        slot: SlotId,
        incarnation: u64,
        created: bool,
    },
    Rejected(R),
    /// Another node has the id.
    Elsewhere,
    Full,
    Draining,
}

type Made<K, B> = Result<(B, <B as Behavior>::Resources), <K as Kind>::Rejection>;
type Make<K, B> = Box<dyn FnMut(Entry<K>) -> Made<K, B> + Send>;

struct EntrySpot<K: Kind, B: Behavior> {
    hosting: Hosting,
    make: Mutex<Make<K, B>>,
    /// The ids that this node is creating, hosting or cleaning up after. Each has one user at a time.
    ids: Mutex<BTreeMap<Id<K>, InUse>>,
}

#[derive(Clone)]
struct InUse {
    /// Set when the creation is over, however it went.
    decided: CancellationToken,
    /// Set when the id is free again.
    gone: CancellationToken,
    live: Option<Live>,
}

#[derive(Clone)]
struct Live {
    slot: SlotId,
    incarnation: u64,
    presence: Arc<Presence>,
}

pub(crate) fn entry_spot<K: Kind + Decodes<B::Mail>, B: Behavior>(
    hosting: Hosting,
    resources: impl Provides<B::Resources> + Send + 'static,
    mut entry_spot: impl FnMut(Entry<K>) -> Result<B, K::Rejection> + Send + 'static,
) -> Arc<dyn Occupant> {
    let make: Make<K, B> = Box::new(move |entry| Ok((entry_spot(entry)?, resources.provide())));
    Arc::new(EntrySpot { hosting, make: Mutex::new(make), ids: Mutex::default() })
}

impl<K: Kind + Decodes<B::Mail>, B: Behavior> EntrySpot<K, B> {
    async fn rule(
        self: &Arc<Self>,
        node: &Node,
        (id, input): (Id<K>, K::Input),
        caller: RunId,
    ) -> Result<Ruling<K::Rejection>, Fault> {
        let (in_use, others) = loop {
            match self.reserve(&id) {
                Ok(reserved) => break reserved,
                Err(InUse { live: None, decided, .. }) => decided.cancelled().await,
                Err(InUse { live: Some(Live { slot, incarnation, presence }), gone, .. }) => {
                    if presence.visit(caller, Instant::now()) {
                        return Ok(Ruling::Here { slot, incarnation, created: false });
                    }
                    gone.cancelled().await;
                }
            }
        };
        let ruling = self.create(node, (&id, input), caller, (&in_use, others)).await;
        if !matches!(ruling, Ok(Ruling::Here { .. })) {
            self.ids.lock().remove(&id);
            in_use.gone.cancel();
        }
        in_use.decided.cancel();
        ruling
    }

    /// Takes the id for a creation and says how many others are in use, or says who has it.
    fn reserve(&self, id: &Id<K>) -> Result<(InUse, usize), InUse> {
        let mut ids = self.ids.lock();
        if let Some(in_use) = ids.get(id) {
            return Err(in_use.clone());
        }
        let in_use = InUse { decided: <_>::default(), gone: <_>::default(), live: None };
        ids.insert(id.clone(), in_use.clone());
        Ok((in_use, ids.len() - 1))
    }

    async fn create(
        self: &Arc<Self>,
        node: &Node,
        (id, input): (&Id<K>, K::Input),
        caller: RunId,
        (in_use, others): (&InUse, usize),
    ) -> Result<Ruling<K::Rejection>, Fault> {
        let (key, run, slot) = (id.actor_key(), node.0.run, node.new_slot());
        let record = |incarnation| {
            Change::Put(to_bytes(&ActorRecord { format: RECORD_FORMAT, run, slot, incarnation }))
        };
        let unclaimed = match node.ownership(&key).await? {
            Ownership::Missing(version) => version,
            // This node has no such actor, so the record is a write that landed after it gave up.
            Ownership::Creating(owner, stray)
            | Ownership::Ready(Place { run: owner, .. }, stray)
                if owner == run =>
            {
                node.write_record(&key, Some(stray), Change::Delete).await;
                None
            }
            Ownership::Creating(..) | Ownership::Ready(..) => return Ok(Ruling::Elsewhere),
            Ownership::Lost(_) => return Err(Fault::Unavailable),
        };
        if node.state() != NodeState::Serving {
            return Ok(Ruling::Draining);
        }
        if others >= self.hosting.max_actors {
            return Ok(Ruling::Full);
        }
        let Some(incarnation) = node.write_record(&key, unclaimed, record(None)).await else {
            return Ok(Ruling::Elsewhere);
        };

        let entry = Entry { id: id.clone(), incarnation, input };
        let (behavior, resources) = match self.make(entry) {
            Ok(made) => made,
            Err(refusal) => {
                node.write_record(&key, Some(incarnation), Change::Delete).await;
                return refusal.map(Ruling::Rejected);
            }
        };

        // Mail can come as soon as the record is Ready, so the slot is there first.
        let (lodging, place) = Lodging::<B>::for_actor(node, slot, K::decode, in_use.gone.clone());
        node.occupy(slot, Arc::clone(&lodging) as _);
        let ready = node.write_record(&key, Some(incarnation), record(Some(incarnation))).await;
        let Some(version) = ready else {
            node.vacate(slot);
            return Err(Fault::Unavailable);
        };
        // A store that has lost the claim has lost this renewal's predecessor too, and refuses it.
        node.confirm_lease().await;

        let presence = Arc::clone(&lodging.presence);
        presence.visit(caller, Instant::now());
        let live = Some(Live { slot, incarnation, presence: Arc::clone(&presence) });
        self.ids.lock().insert(id.clone(), InUse { live, ..in_use.clone() });
        let (spot, node, id) = (Arc::clone(self), node.clone(), id.clone());
        let on_end = move || node.spawn_chore(spot.clean_up(node.clone(), lodging, id, version));
        let tenancy = Tenancy { presence, on_end: Some(Box::new(on_end)) };
        place.start_with(Hosted::new(behavior, self.hosting.idle_after), (resources, tenancy));
        Ok(Ruling::Here { slot, incarnation, created: true })
    }

    /// Runs the application's Entry Spot. It fails with its rejection, or with a fault if it panics.
    fn make(&self, entry: Entry<K>) -> Result<(B, B::Resources), Result<K::Rejection, Fault>> {
        let mut make = self.make.lock();
        catch_unwind(AssertUnwindSafe(|| make(entry)))
            .map_err(|_| Err(Fault::Internal))?
            .map_err(Ok)
    }

    async fn clean_up(
        self: Arc<Self>,
        node: Node,
        lodging: Arc<Lodging<B>>,
        id: Id<K>,
        version: u64,
    ) {
        lodging.actor().exited().await;
        node.write_record(&id.actor_key(), Some(version), Change::Delete).await;
        node.vacate(lodging.slot);
        if let Some(binding) = lodging.presence.bind(None) {
            binding.tell_session(&node, Verb::Ended);
        }
        for caller in lodging.presence.take_callers() {
            node.announce_gone(caller, lodging.slot);
        }
        if let Some(in_use) = self.ids.lock().remove(&id) {
            in_use.gone.cancel();
        }
    }
}

impl<K: Kind + Decodes<B::Mail>, B: Behavior> Occupant for EntrySpot<K, B> {
    fn role(&self) -> Role {
        Role::EntrySpot
    }

    fn receive(self: Arc<Self>, node: &Node, arrival: &Arrival<'_>) -> Result<Receipt, Fault> {
        let Arrival { from, frame, .. } = arrival;
        let id = K::id(frame.name);
        let is_creation = frame.verb == Verb::Create && id.is_valid();
        let caller = arrival.caller(node).filter(|_| is_creation).ok_or(Fault::Protocol)?;
        let input = node.0.cluster.codec.decode(frame.body)?;
        let (here, from, slot, cost) = (node.clone(), *from, frame.slot, frame.cost());
        node.spawn_chore(async move {
            let ruling = self.rule(&here, (id, input), from).await;
            caller.answer(ruling.as_ref().map_err(|fault| *fault));
            here.return_credit(from, slot, cost);
        });
        Ok(Receipt::Withheld)
    }

    /// A Draining node claims nothing, so only the creations that are under way are waited for.
    fn close(self: Arc<Self>, _: &Node) -> BoxFuture<'static, ()> {
        let ids = self.ids.lock();
        let creations = ids.values().filter(|in_use| !in_use.decided.is_cancelled());
        let decided = join_all(creations.map(|in_use| in_use.decided.clone().cancelled_owned()));
        Box::pin(async move { drop(decided.await) })
    }
}
