//! The owner's side of `get_or_create`: it claims an id, makes its actor, and cleans up after it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use callboard_behavior::{Behavior, Exit, Fault};
use callboard_runtime::Traced;
use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::hosted::{Hosted, Tenancy};
use super::lodging::Lodging;
use super::presence::Presence;
use super::{Entry, Hosting};
use crate::frame::{SlotId, Verb};
use crate::node::{Arrival, Node, NodeState, Occupant, Ownership, Receipt, Role};
use crate::records::{ActorRecord, RECORD_FORMAT, RunId, to_bytes};
use crate::router::{ActorKey, Place};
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

/// The ids that this node is creating, hosting or cleaning up after. Each has one user at a time.
type Ids<K> = Arc<Mutex<BTreeMap<Id<K>, InUse>>>;

struct EntrySpot<K: Kind, B: Behavior> {
    hosting: Hosting,
    make: Mutex<Make<K, B>>,
    ids: Ids<K>,
    room: Arc<Semaphore>,
}

#[derive(Clone, Default)]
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

/// This node's use of an id, from a creation's start to the end of the cleanup. Dropping it frees
/// the id, and its share of the node's room.
struct Reservation<K> {
    ids: Ids<K>,
    id: Id<K>,
    in_use: InUse,
    room: Option<OwnedSemaphorePermit>,
}

impl<K> Drop for Reservation<K> {
    fn drop(&mut self) {
        self.room = None;
        self.ids.lock().remove(&self.id);
        self.in_use.gone.cancel();
        self.in_use.decided.cancel();
    }
}

/// The run that asks for an actor, and whether mail is waiting there for the answer.
#[derive(Clone, Copy)]
struct Asker {
    run: RunId,
    has_mail: bool,
}

impl Asker {
    /// Returns `false` if the actor is stopping.
    fn visit(self, presence: &Presence) -> bool {
        let Some(visit) = presence.visit(self.run, Instant::now()) else { return false };
        if self.has_mail {
            visit.announces_mail();
        }
        true
    }
}

/// This run's record of an id in the store.
struct Claim {
    key: ActorKey,
    slot: SlotId,
    incarnation: u64,
    version: u64,
}

impl Claim {
    /// Writes Creating over the `unclaimed` version. Returns `None` if another node was first.
    async fn stake(node: &Node, key: ActorKey, unclaimed: Option<u64>) -> Option<Self> {
        let slot = node.new_slot();
        let version = node.write_record(&key, unclaimed, record(node, slot, None)).await?;
        Some(Claim { key, slot, incarnation: version, version })
    }

    async fn make_ready(&mut self, node: &Node) -> Option<()> {
        let ready = record(node, self.slot, Some(self.incarnation));
        self.version = node.write_record(&self.key, Some(self.version), ready).await?;
        // A store that loses the claim from here on loses this renewal with it, and refuses the next.
        node.confirm_lease().await;
        // One that lost it before had no reason to refuse the renewal.
        (node.record_version(&self.key).await == Some(self.version)).then_some(())
    }

    async fn give_up(self, node: &Node) {
        node.write_record(&self.key, Some(self.version), Change::Delete).await;
    }
}

fn record(node: &Node, slot: SlotId, incarnation: Option<u64>) -> Change {
    Change::Put(to_bytes(&ActorRecord {
        format: RECORD_FORMAT,
        run: node.0.run,
        slot,
        incarnation,
    }))
}

pub(crate) fn entry_spot<K: Kind + Decodes<B::Mail>, B: Behavior>(
    hosting: Hosting,
    make: Make<K, B>,
) -> Arc<dyn Occupant> {
    let room = Arc::new(Semaphore::new(hosting.max_actors.min(Semaphore::MAX_PERMITS)));
    Arc::new(EntrySpot { hosting, make: Mutex::new(make), ids: Ids::default(), room })
}

impl<K: Kind + Decodes<B::Mail>, B: Behavior> EntrySpot<K, B> {
    async fn rule(
        &self,
        node: &Node,
        id: Id<K>,
        input: K::Input,
        asker: Asker,
    ) -> Result<Ruling<K::Rejection>, Fault> {
        loop {
            match self.reserve(&id) {
                Ok(reservation) => return self.create(node, reservation, input, asker).await,
                Err(InUse { live: None, decided, .. }) => decided.cancelled().await,
                Err(InUse { live: Some(Live { slot, incarnation, presence }), gone, .. }) => {
                    if asker.visit(&presence) {
                        return Ok(Ruling::Here { slot, incarnation, created: false });
                    }
                    gone.cancelled().await;
                }
            }
        }
    }

    /// Takes the id for a creation, or says who has it.
    fn reserve(&self, id: &Id<K>) -> Result<Reservation<K>, InUse> {
        let mut ids = self.ids.lock();
        if let Some(in_use) = ids.get(id) {
            return Err(in_use.clone());
        }
        let in_use = InUse::default();
        ids.insert(id.clone(), in_use.clone());
        Ok(Reservation { ids: Arc::clone(&self.ids), id: id.clone(), in_use, room: None })
    }

    async fn create(
        &self,
        node: &Node,
        mut reservation: Reservation<K>,
        input: K::Input,
        asker: Asker,
    ) -> Result<Ruling<K::Rejection>, Fault> {
        let key = reservation.id.actor_key();
        let unclaimed = match node.ownership(&key).await? {
            Ownership::Missing(version) => version,
            Ownership::Lost(version) if K::FAILOVER => Some(version),
            Ownership::Lost(_) => return Err(Fault::Unavailable),
            // This node has no such actor, so the record is a write that landed after it gave up.
            Ownership::Creating(run, stray) | Ownership::Ready(Place { run, .. }, stray)
                if run == node.0.run =>
            {
                node.write_record(&key, Some(stray), Change::Delete).await;
                None
            }
            Ownership::Creating(..) | Ownership::Ready(..) => return Ok(Ruling::Elsewhere),
        };
        if node.state() != NodeState::Serving {
            return Ok(Ruling::Draining);
        }
        let Ok(room) = Arc::clone(&self.room).try_acquire_owned() else { return Ok(Ruling::Full) };
        reservation.room = Some(room);
        let Some(claim) = Claim::stake(node, key, unclaimed).await else {
            return Ok(Ruling::Elsewhere);
        };
        let entry = Entry { id: reservation.id.clone(), incarnation: claim.incarnation, input };
        let refusal = match self.make(node, entry) {
            Ok(Ok(made)) => return self.move_in(node, reservation, claim, made, asker).await,
            Ok(Err(rejection)) => Ok(Ruling::Rejected(rejection)),
            Err(fault) => Err(fault),
        };
        claim.give_up(node).await;
        refusal
    }

    /// Runs the application's Entry Spot.
    fn make(&self, node: &Node, entry: Entry<K>) -> Result<Made<K, B>, Fault> {
        let mut make = self.make.lock();
        if !node.may_act() {
            return Err(Fault::Unavailable);
        }
        catch_unwind(AssertUnwindSafe(|| make(entry))).map_err(|_| Fault::Internal)
    }

    /// Makes the id Ready and starts its actor, whose end will undo both.
    async fn move_in(
        &self,
        node: &Node,
        reservation: Reservation<K>,
        mut claim: Claim,
        (behavior, resources): (B, B::Resources),
        asker: Asker,
    ) -> Result<Ruling<K::Rejection>, Fault> {
        let (slot, incarnation) = (claim.slot, claim.incarnation);
        let InUse { decided, gone, .. } = reservation.in_use.clone();
        // Mail can come as soon as the record is Ready, so the slot is there first.
        let (lodging, place) = Lodging::<B>::for_actor(node, slot, K::decode, gone.clone());
        node.occupy(slot, Arc::clone(&lodging) as _);
        if claim.make_ready(node).await.is_none() {
            node.vacate(slot);
            return Err(Fault::Unavailable);
        }

        let presence = Arc::clone(&lodging.presence);
        asker.visit(&presence);
        let live = Some(Live { slot, incarnation, presence: Arc::clone(&presence) });
        self.ids.lock().entry(reservation.id.clone()).and_modify(|in_use| in_use.live = live);
        let here = node.clone();
        let on_end = move || here.spawn_chore(clean_up(here.clone(), lodging, claim, reservation));
        let tenancy = Tenancy { presence, on_end: Some(Box::new(on_end)) };
        let hosted = Hosted::new(behavior, self.hosting.idle_after);
        let place = if self.hosting.keeps_trace { place.keep_trace() } else { place };
        let actor = place.start_with(hosted, (resources, tenancy));
        decided.cancel();
        // The node's system has a limit of its own.
        if let Some(Exit::Refused(_)) = actor.exit() {
            gone.cancelled().await;
            return Ok(Ruling::Full);
        }
        Ok(Ruling::Here { slot, incarnation, created: true })
    }
}

async fn clean_up<K, B: Behavior>(
    node: Node,
    lodging: Arc<Lodging<B>>,
    claim: Claim,
    _freed_last: Reservation<K>,
) {
    lodging.actor().exited().await;
    claim.give_up(&node).await;
    node.vacate(lodging.slot);
    if let Some(binding) = lodging.presence.bind(None) {
        binding.tell_session(&node, Verb::Ended);
    }
    for caller in lodging.presence.take_callers() {
        node.announce_gone(caller, lodging.slot);
    }
}

impl<K: Kind + Decodes<B::Mail>, B: Behavior> Occupant for EntrySpot<K, B> {
    fn role(&self) -> Role {
        Role::EntrySpot
    }

    fn receive(self: Arc<Self>, node: &Node, arrival: &Arrival<'_>) -> Result<Receipt, Fault> {
        let Arrival { from, frame, .. } = arrival;
        let id = K::id(frame.name);
        let caller = arrival.caller(node).filter(|_| id.is_valid()).ok_or(Fault::Protocol)?;
        let input = match (frame.verb, K::ON_DEMAND) {
            (Verb::Create, _) => node.0.cluster.codec.decode(frame.body)?,
            (Verb::Summon, Some(default_input)) => default_input(),
            _ => return Err(Fault::Protocol),
        };
        let asker = Asker { run: *from, has_mail: frame.verb == Verb::Summon };
        let (here, from, slot, cost) = (node.clone(), *from, frame.slot, frame.cost());
        node.spawn_chore(Traced::new(frame.traceparent(), async move {
            let ruling = self.rule(&here, id, input, asker).await;
            caller.answer(ruling.as_ref().map_err(|fault| *fault));
            here.return_credit(from, slot, cost);
        }));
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
