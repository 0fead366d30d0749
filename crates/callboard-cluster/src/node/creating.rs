//! The caller's side of `get_or_create`: it finds the node that has to answer, and asks it.

use std::collections::BTreeSet;

use callboard_behavior::{DEFAULT_TIMEOUT, Fault};
use callboard_runtime::Traceparent;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::time::Instant;

use super::{Node, NodeState, Ownership, deadline};
use crate::frame::Verb;
use crate::hosting::Ruling;
use crate::limits::MAX_KEY;
use crate::records::RunId;
use crate::router::{ActorKey, Destination, Letter, Place};
use crate::{ActorRef, Id, Kind};

/// The actor that [`Node::get_or_create`] found.
#[derive(Debug, PartialEq)]
pub struct Obtained<K: Kind> {
    /// Its current life.
    pub actor: ActorRef<K>,
    /// Whether this call created it. Of callers that race, exactly one did.
    pub created: bool,
}

/// Why [`Node::get_or_create`] gave no actor.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CreateError<R> {
    /// The Entry Spot refused, and the id is still Missing.
    #[error("the Entry Spot rejected the creation: {0:?}")]
    Rejected(R),
    /// The id's key is empty or too long.
    #[error("the key of an id has 1 to {MAX_KEY} bytes")]
    InvalidKey,
    /// The call failed. A timeout does not undo a creation.
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// An Entry Spot's word that it has the actor.
struct Found {
    place: Place,
    incarnation: u64,
    created: bool,
}

/// The nodes that have turned one creation down.
#[derive(Default)]
struct Refusals {
    full: BTreeSet<RunId>,
    draining: BTreeSet<RunId>,
}

impl Node {
    /// Finds the actor with this id, or has one created from `input` on a node that hosts its kind.
    ///
    /// It waits up to 30 seconds. A Lost id is [`Fault::Unavailable`] until it is released, unless
    /// its kind has `failover`. Finding an actor counts as using it, so it will not stop as idle
    /// right afterwards.
    pub async fn get_or_create<K: Kind>(
        &self,
        id: &Id<K>,
        input: K::Input,
    ) -> Result<Obtained<K>, CreateError<K::Rejection>> {
        if !id.is_valid() {
            return Err(CreateError::InvalidKey);
        }
        let (actor, input) = (id.actor_key(), self.0.cluster.codec.encode(&input)?);
        let Found { place, incarnation, created } =
            self.obtain(&actor, Verb::Create, &input).await?.map_err(CreateError::Rejected)?;
        self.route(|router| router.learn(actor, place));
        Ok(Obtained { actor: ActorRef { id: id.clone(), place, incarnation }, created })
    }

    /// Finds or creates an entity for mail that waits. Even a Ready one is asked for at its Entry
    /// Spot, which knows if that life is ending and waits for the next.
    pub(super) async fn summon(&self, actor: &ActorKey) -> Result<Place, Fault> {
        let found = self.obtain::<IgnoredAny>(actor, Verb::Summon, &[]).await?;
        found.map(|found| found.place).map_err(|_rejection| Fault::NotFound)
    }

    async fn obtain<R: DeserializeOwned + Send + 'static>(
        &self,
        actor: &ActorKey,
        verb: Verb,
        input: &[u8],
    ) -> Result<Result<Found, R>, Fault> {
        let deadline = deadline(DEFAULT_TIMEOUT);
        let mut refusals = Refusals::default();
        let mut cached = self.route(|router| router.route(actor)).map(|place| place.run);
        loop {
            let owner = match cached.take() {
                Some(owner) => Some(owner),
                None => self.owner_of(actor, deadline).await?,
            };
            let spot = match owner {
                Some(owner) => match self.entry_spot_of(owner, actor.kind) {
                    Some(spot) => spot,
                    None if self.has_died(owner) => continue,
                    None => return Err(Fault::Unavailable),
                },
                None => self.by(deadline, self.place(actor.kind, &refusals)).await??,
            };
            // A creation that dies with its node is tried again if that repeats nobody's input: if it
            // was another caller's, or a summons. The store says what comes of it.
            let may_repeat = owner.is_some() || verb == Verb::Summon;
            let letter = Letter::new(verb, actor.key.to_string(), input.to_vec())
                .within(Traceparent::current());
            match self.request(&Destination::Place(spot), letter, deadline, || ()).await {
                Ok(Ruling::Here { slot, incarnation, created }) => {
                    return Ok(Ok(Found {
                        place: Place::new(spot.run, slot),
                        incarnation,
                        created,
                    }));
                }
                Ok(Ruling::Rejected(reason)) => return Ok(Err(reason)),
                Ok(Ruling::Elsewhere) => {}
                Ok(Ruling::Full) => drop(refusals.full.insert(spot.run)),
                Ok(Ruling::Draining) => drop(refusals.draining.insert(spot.run)),
                Err(Fault::Unavailable) if may_repeat && self.has_died(spot.run) => {}
                Err(fault) => return Err(fault),
            }
        }
    }

    fn has_died(&self, run: RunId) -> bool {
        !self.route(|router| router.mesh.is_alive(run))
    }

    async fn owner_of(&self, actor: &ActorKey, deadline: Instant) -> Result<Option<RunId>, Fault> {
        match self.by(deadline, self.ownership(actor)).await?? {
            Ownership::Missing(_) => Ok(None),
            Ownership::Creating(run, _) | Ownership::Ready(Place { run, .. }, _) => Ok(Some(run)),
            Ownership::Lost(_) if actor.failover => Ok(None),
            Ownership::Lost(_) => Err(Fault::Unavailable),
        }
    }

    fn entry_spot_of(&self, run: RunId, kind: &str) -> Option<Place> {
        let slot = self.route(|router| router.mesh.profile(run)?.kinds.get(kind).copied());
        slot.map(|slot| Place::new(run, slot))
    }

    /// The next Entry Spot in rotation. If there is none it waits for one, unless all are full or
    /// this node is leaving.
    async fn place(&self, kind: &'static str, refusals: &Refusals) -> Result<Place, Fault> {
        loop {
            let peers_changed = self.0.peers_changed.notified();
            let hosts: Vec<_> = (self.0.peers.borrow())
                .iter()
                .filter(|peer| !refusals.draining.contains(&peer.run))
                .filter_map(|peer| Some(Place::new(peer.run, *peer.profile.kinds.get(kind)?)))
                .collect();
            if !hosts.is_empty() {
                let turn = self.route(|router| router.next_placement(kind));
                let mut in_turn = hosts.iter().cycle().skip(turn % hosts.len()).take(hosts.len());
                let spot = in_turn.find(|spot| !refusals.full.contains(&spot.run));
                return spot.copied().ok_or(Fault::CapacityExceeded);
            }
            if self.state() >= NodeState::Draining {
                return Err(Fault::ShuttingDown);
            }
            peers_changed.await;
        }
    }
}
