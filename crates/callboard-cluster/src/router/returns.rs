//! Takes mail that an entity refused as it stopped to its next life, in the order it was sent.
//!
//! Credit says when the last such letter is back: every frame either enters the mailbox or is
//! returned, and both give its credit back. Until then the entity's line stands still.

use std::ops::RangeBounds;

use callboard_behavior::{DEFAULT_TIMEOUT, Fault};
use tokio::time::Instant;

use super::admission::Priority;
use super::{ActorKey, Destination, Letter, Place, Router, Stage};

/// An entity's route that is no longer used, and that still owes credit.
pub(super) struct Retired {
    actor: ActorKey,
    /// With the time at which each came back.
    returned: Vec<(Letter, Instant)>,
}

impl<D> Router<D> {
    pub(super) fn set_route(&mut self, actor: ActorKey, place: Place) {
        if let Some((old_place, actor)) = self.routes.insert(actor, place) {
            self.retire(old_place, actor);
        }
    }

    pub(crate) fn forget(&mut self, place: Place) {
        if let Some(actor) = self.routes.forget(place) {
            self.retire(place, actor);
        }
    }

    fn retire(&mut self, place: Place, actor: ActorKey) {
        if actor.on_demand && self.credit.is_owed_by(place) && !self.retired.contains_key(&place) {
            self.lines.entry(Destination::Actor(actor.clone())).or_default().unsettled += 1;
            self.retired.insert(place, Retired { actor, returned: Vec::new() });
        }
    }

    /// Takes back a letter that `from` refused, and so has not handled.
    pub(crate) fn returned(&mut self, from: Place, letter: Letter, now: Instant) {
        let cost = letter.cost();
        self.forget(from);
        if letter.request.is_some_and(|id| !self.awaits_reply(id, from.run)) {
            // Its caller has given up, or it was never with that run.
        } else if let Some(retired) = self.retired.get_mut(&from) {
            self.waiting_bytes += letter.size();
            retired.returned.push((letter, now));
        } else if let Some(id) = letter.request {
            self.fail(id, Fault::Unavailable);
        } else {
            self.bury(&letter.frame(from.slot), Fault::Unavailable);
        }
        self.credited(from, cost);
    }

    /// Nothing more will come back from `place`, so what has can go to the front of its line.
    pub(super) fn settle(&mut self, place: Place) {
        let Some(Retired { actor, returned }) = self.retired.remove(&place) else { return };
        let to = Destination::Actor(actor);
        for (letter, came_back) in returned.into_iter().rev() {
            self.waiting_bytes -= letter.size();
            self.send_again(&to, letter, came_back);
        }
        self.lines.entry(to.clone()).and_modify(|line| line.unsettled -= 1);
        self.advance_line(&to, Priority::Newcomer);
    }

    pub(super) fn settle_all(&mut self, places: impl RangeBounds<Place>) {
        for place in self.retired.range(places).map(|(place, _)| *place).collect::<Vec<_>>() {
            self.settle(place);
        }
    }

    fn send_again(&mut self, to: &Destination, letter: Letter, came_back: Instant) {
        let Some(id) = letter.request else {
            let id = self.next_call();
            let stage = self.join_front(to, id, letter);
            return self.open_call(id, None, came_back + DEFAULT_TIMEOUT, stage);
        };
        // A request whose caller has given up is over.
        if self.calls.get(&id).is_some_and(|call| matches!(call.stage, Stage::AwaitingReply(_))) {
            let stage = self.join_front(to, id, letter);
            self.calls.entry(id).and_modify(|call| call.stage = stage);
        }
    }
}
