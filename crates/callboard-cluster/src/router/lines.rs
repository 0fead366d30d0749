//! Where calls wait, in order for each destination, for a route, a server or credit.

use std::collections::BTreeMap;

use callboard_behavior::Fault;
use tokio::time::Instant;

use super::admission::{Obstacle, Priority};
use super::{Action, ActorKey, CallId, Destination, Letter, Place, Router, Stage};
use crate::frame::SlotId;
use crate::records::RunId;

/// A place in a line. A new call's is its id, and a letter that comes back gets one below zero.
pub(super) type Position = i64;

/// A line's place among those that wait for one target's credit.
pub(super) type Ticket = (Place, u64);

#[derive(Default)]
pub(super) struct Line {
    letters: BTreeMap<Position, (CallId, Letter)>,
    /// The last call that the running lookup speaks for. A later one may know of a newer actor.
    lookup_covers: Option<Position>,
    starved: Option<Ticket>,
    /// How many old routes may yet return letters, which have to go first.
    pub(super) unsettled: usize,
}

impl Line {
    fn is_needed(&self) -> bool {
        !self.letters.is_empty() || self.lookup_covers.is_some() || self.unsettled > 0
    }
}

impl<D> Router<D> {
    pub(super) fn join_back(&mut self, to: &Destination, id: CallId, letter: Letter) -> Stage {
        self.join(to, id.cast_signed(), id, letter)
    }

    pub(super) fn join_front(&mut self, to: &Destination, id: CallId, letter: Letter) -> Stage {
        let first = self.lines.get(to).and_then(|line| line.letters.keys().next().copied());
        self.join(to, first.unwrap_or(0).min(0) - 1, id, letter)
    }

    fn join(&mut self, to: &Destination, at: Position, id: CallId, mut letter: Letter) -> Stage {
        letter.body.shrink_to_fit();
        self.waiting_bytes += letter.size();
        self.lines.entry(to.clone()).or_default().letters.insert(at, (id, letter));
        Stage::InLine(to.clone(), at)
    }

    pub(super) fn leave_line(&mut self, to: &Destination, at: Position) -> Option<Letter> {
        let line = self.lines.get_mut(to)?;
        let (_, letter) = line.letters.remove(&at)?;
        self.waiting_bytes -= letter.size();
        self.mesh.announce_loss(to, &letter);
        // What is left may be a control frame, which must not wait for credit that it does not need.
        if line.letters.values().next().is_none_or(|(_, next)| next.cost() == 0) {
            self.advance_line(to, Priority::Newcomer);
        }
        Some(letter)
    }

    /// Admits calls from the front of a line until one meets an obstacle.
    pub(super) fn advance_line(&mut self, to: &Destination, priority: Priority) {
        let Some((to, mut line)) = self.lines.remove_entry(to) else { return };
        let mut lacks_credit = None;
        while line.unsettled == 0
            && let Some(first) = line.letters.first_entry()
        {
            let admitted = match self.admit(&to, &first.get().1, priority) {
                Ok(run) => Ok(run),
                Err(Obstacle::Refused(fault)) => {
                    self.mesh.announce_loss(&to, &first.get().1);
                    Err(fault)
                }
                Err(Obstacle::NoServer) => break,
                Err(Obstacle::NoRoute(actor)) => {
                    if line.lookup_covers.is_none() {
                        line.lookup_covers = Some(self.last_call.cast_signed());
                        self.actions.push(Action::LookUp(actor));
                    }
                    break;
                }
                Err(Obstacle::NoCredit(target)) => {
                    lacks_credit = Some(target);
                    break;
                }
            };
            self.conclude(first.remove(), admitted);
        }
        self.note_starvation(&to, &mut line, lacks_credit);
        if line.is_needed() {
            self.lines.insert(to, line);
        }
    }

    /// A letter has left its line, for the link to a run or with a fault.
    fn conclude(&mut self, (id, letter): (CallId, Letter), admitted: Result<RunId, Fault>) {
        self.waiting_bytes -= letter.size();
        match (admitted, self.calls.get_mut(&id)) {
            (Ok(run), Some(call)) if letter.request.is_some() => {
                call.stage = Stage::AwaitingReply(run);
            }
            _ => self.end_call(id, admitted.map(drop), Some(letter)),
        }
    }

    /// A line has a ticket exactly while it lacks credit, and keeps it while the target is the same.
    fn note_starvation(&mut self, to: &Destination, line: &mut Line, lacks: Option<Place>) {
        if let Some(stale) = line.starved.take_if(|(target, _)| Some(*target) != lacks) {
            self.starved.remove(&stale);
        }
        if let (None, Some(target)) = (line.starved, lacks) {
            self.last_ticket += 1;
            self.starved.insert(*line.starved.insert((target, self.last_ticket)), to.clone());
        }
    }

    pub(super) fn first_starved(&self, target: Place) -> Option<(&Ticket, &Destination)> {
        self.starved.range((target, u64::MIN)..=(target, u64::MAX)).next()
    }

    /// Notes that `bytes` from `run` have left the backlog of `slot`.
    pub(crate) fn owe(&mut self, run: RunId, slot: SlotId, bytes: usize, now: Instant) {
        if run == self.mesh.me {
            self.credited(Place::new(run, slot), bytes);
        } else {
            self.mesh.owe(run, slot, bytes, now);
        }
    }

    pub(crate) fn credited(&mut self, target: Place, bytes: usize) {
        self.credit.give_back(target, bytes);
        if !self.credit.is_owed_by(target) {
            self.settle(target);
        }
        if self.starved.is_empty() {
            return;
        }
        while let Some((&ticket, to)) = self.first_starved(target) {
            self.advance_line(&to.clone(), Priority::LongestWaiting);
            if self.starved.contains_key(&ticket) {
                break;
            }
        }
        // A call with no key can use any server's credit, not only that of the one it queued for.
        for channel in self.rotations.keys().copied().collect::<Vec<_>>() {
            self.advance_line(&Destination::Channel(channel, None), Priority::Newcomer);
        }
    }

    /// The servers or the routes have changed, so any line may have another way now.
    pub(super) fn retry_all_lines(&mut self) {
        self.starved.clear();
        self.lines.values_mut().for_each(|line| line.starved = None);
        for to in self.lines.keys().cloned().collect::<Vec<_>>() {
            self.advance_line(&to, Priority::Newcomer);
        }
    }

    /// Whether anything still waits for the lookup of `actor`. If not, that lookup is over.
    pub(crate) fn still_wants(&mut self, actor: &ActorKey) -> bool {
        let to = Destination::Actor(actor.clone());
        let Some(line) = self.lines.get_mut(&to) else { return false };
        let wanted = !line.letters.is_empty();
        if !wanted {
            line.lookup_covers = None;
            self.advance_line(&to, Priority::Newcomer);
        }
        wanted
    }

    /// Takes the result of an [`Action::LookUp`].
    pub(crate) fn found(&mut self, actor: ActorKey, found: Result<Place, Fault>) {
        let to = Destination::Actor(actor.clone());
        let Some(line) = self.lines.get_mut(&to) else { return };
        let Some(covered) = line.lookup_covers.take() else { return };
        match found {
            // A creation may have brought a newer route while the store was being read.
            _ if self.routes.get(&actor).is_some() => {}
            Ok(place) if self.mesh.reaches(place.run) => self.set_route(actor, place),
            // Its owner has died or left since, so the store has more to say.
            Ok(place) if !self.mesh.is_alive(place.run) => {}
            _ => {
                let later = line.letters.split_off(&(covered + 1));
                for waiting in std::mem::replace(&mut line.letters, later).into_values() {
                    self.conclude(waiting, Err(found.err().unwrap_or(Fault::Unavailable)));
                }
            }
        }
        self.advance_line(&to, Priority::Newcomer);
    }

    /// Takes a route from the actor's owner.
    pub(crate) fn learn(&mut self, actor: ActorKey, place: Place) {
        if self.closed.is_none() && self.mesh.reaches(place.run) {
            self.set_route(actor.clone(), place);
            self.advance_line(&Destination::Actor(actor), Priority::Newcomer);
        }
    }
}
