use std::collections::{BTreeMap, HashMap};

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
    pub(super) fn get(&self, actor: &ActorKey) -> Option<Place> {
        self.places.get(actor).copied()
    }

    pub(super) fn insert(&mut self, actor: ActorKey, place: Place) {
        if let Some(earlier) = self.places.insert(actor.clone(), place) {
            self.actors.remove(&earlier);
        }
        if self.actors.len() >= MAX_ROUTES
            && let Some((_, evicted)) = self.actors.pop_first()
        {
            self.places.remove(&evicted);
        }
        self.actors.insert(place, actor);
    }

    pub(super) fn forget(&mut self, place: Place) {
        if let Some(actor) = self.actors.remove(&place) {
            self.places.remove(&actor);
        }
    }

    pub(super) fn forget_run(&mut self, run: RunId) {
        for (_, actor) in self.actors.extract_if(Place::all_of(run), |_, _| true) {
            self.places.remove(&actor);
        }
    }
}
