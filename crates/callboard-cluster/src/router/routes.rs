use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{ActorKey, Place};
use crate::limits::MAX_ROUTES;
use crate::records::RunId;

/// Where Ready actors are, so that a warm send touches no store.
#[derive(Default)]
pub(super) struct Routes {
    /// Never iterated, so its order affects nothing.
    places: HashMap<ActorKey, Place>,
    actors: BTreeMap<Place, ActorKey>,
}

impl Routes {
    #[inline]
    pub(super) fn get(&self, actor: &ActorKey) -> Option<Place> {
        self.places.get(actor).copied()
    }

    /// Returns the route that made way: the actor's earlier one, or any if the table is full.
    pub(super) fn insert(&mut self, actor: ActorKey, place: Place) -> Option<(Place, ActorKey)> {
        // Two declarations of one kind may lead to the same place.
        self.forget(place);
        let is_full = self.actors.len() >= MAX_ROUTES;
        let old =
            self.get(&actor).or_else(|| self.actors.keys().next().copied().filter(|_| is_full));
        let displaced = old.and_then(|old| Some((old, self.forget(old)?)));
        self.places.insert(actor.clone(), place);
        self.actors.insert(place, actor);
        displaced
    }

    pub(super) fn forget(&mut self, place: Place) -> Option<ActorKey> {
        let actor = self.actors.remove(&place)?;
        self.places.remove(&actor);
        Some(actor)
    }

    pub(super) fn forget_run(&mut self, run: RunId) {
        for (_, actor) in self.actors.extract_if(Place::all_of(run), |_, _| true) {
            self.places.remove(&actor);
        }
    }
}
