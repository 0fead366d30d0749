//! How a call gets onto a link: at once if it has a route and credit, and otherwise in its turn.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::mem;

use callboard_behavior::Fault;
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::credit::Shortage;
use super::{Action, ActorKey, CallId, Destination, OpenCall, Place, Router, Stage};
use crate::frame::{Frame, SlotId, Verb};
use crate::limits::{MAX_OPEN_CALLS, MAX_WAITING_BYTES};
use crate::records::RunId;

/// A frame that has yet to learn its slot.
pub(crate) struct Letter {
    pub(crate) verb: Verb,
    pub(crate) request: Option<CallId>,
    pub(crate) name: Cow<'static, str>,
    pub(crate) body: Vec<u8>,
}

impl Letter {
    pub(crate) fn new(verb: Verb, name: impl Into<Cow<'static, str>>, body: Vec<u8>) -> Self {
        Letter { verb, request: None, name: name.into(), body }
    }

    pub(crate) fn control(verb: Verb) -> Self {
        Letter::new(verb, "", Vec::new())
    }

    fn frame(&self, slot: SlotId) -> Frame<'_> {
        Frame { slot, verb: self.verb, request: self.request, name: &self.name, body: &self.body }
    }

    fn size(&self) -> usize {
        self.frame(0).cost().max(self.body.len()).max(1)
    }
}

/// When a call is over.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sent {
    /// Once it is admitted.
    OneWay,
    /// Once it is answered.
    ForReply,
}

#[derive(Default)]
pub(super) struct Line {
    letters: BTreeMap<CallId, Letter>,
    /// The last call that the running lookup speaks for. A later one may know of a newer actor.
    lookup_covers: Option<CallId>,
    starved: bool,
}

enum Obstacle {
    NoRoute(ActorKey),
    NoServer,
    NoCredit(Place),
    Refused(Fault),
}

impl<D> Router<D> {
    /// Admits a send if nothing is in its way. This is the warm path, and keeps no record.
    pub(crate) fn try_send(&mut self, to: &Destination, letter: &Letter) -> bool {
        !self.lines.contains_key(to) && self.admit(to, letter, false).is_ok()
    }

    /// Opens a call, which ends in exactly one [`Action::End`], [`Router::answered`] or cancel.
    pub(crate) fn call(
        &mut self,
        to: &Destination,
        mut letter: Letter,
        sent: Sent,
        deadline: Instant,
        done: D,
    ) -> CallId {
        self.last_call += 1;
        let id = self.last_call;
        if self.calls.len() >= MAX_OPEN_CALLS || self.waiting_bytes >= MAX_WAITING_BYTES {
            self.actions.push(Action::End(done, Err(Fault::CapacityExceeded)));
            return id;
        }
        letter.request = (sent == Sent::ForReply).then_some(id);
        let at_once = sent == Sent::ForReply && !self.lines.contains_key(to);
        let admitted = at_once.then(|| self.admit(to, &letter, false).ok()).flatten();
        let stage = admitted.map_or_else(|| Stage::InLine(to.clone()), Stage::AwaitingReply);
        self.calls.insert(id, OpenCall { done, deadline, stage });
        self.deadlines.insert((deadline, id));
        if admitted.is_none() {
            self.join_line(to, id, letter);
        }
        id
    }

    /// Sends a reply or a control frame. It needs no credit, but stays behind earlier calls to `to`.
    pub(crate) fn post(&mut self, to: Place, letter: Letter) {
        let to = Destination::Place(to);
        if !self.try_send(&to, &letter) {
            self.last_call += 1;
            self.join_line(&to, self.last_call, letter);
        }
    }

    fn join_line(&mut self, to: &Destination, id: CallId, letter: Letter) {
        self.waiting_bytes += letter.size();
        let line = self.lines.entry(to.clone()).or_default();
        line.letters.insert(id, letter);
        if !line.starved {
            self.advance_line(to, false);
        }
    }

    pub(super) fn leave_line(&mut self, to: &Destination, id: CallId) {
        let Some(line) = self.lines.get_mut(to) else { return };
        self.waiting_bytes -= line.letters.remove(&id).map_or(0, |letter| letter.size());
        // What is left may be a control frame, which must not wait for credit that it does not need.
        if line.letters.first_key_value().is_none_or(|(_, next)| next.frame(0).cost() == 0) {
            self.advance_line(to, false);
        }
    }

    /// Admits calls from the front of a line until one meets an obstacle.
    fn advance_line(&mut self, to: &Destination, has_turn: bool) {
        let Some(mut line) = self.lines.remove(to) else { return };
        while let Some((&id, letter)) = line.letters.first_key_value() {
            let result = match self.admit(to, letter, has_turn) {
                Ok(run) => Ok(run),
                Err(Obstacle::Refused(fault)) => Err(fault),
                Err(Obstacle::NoServer) => break,
                Err(Obstacle::NoRoute(actor)) => {
                    if line.lookup_covers.is_none() {
                        line.lookup_covers = Some(self.last_call);
                        self.actions.push(Action::LookUp(actor));
                    }
                    break;
                }
                Err(Obstacle::NoCredit(target)) => {
                    if !mem::replace(&mut line.starved, true) {
                        self.starved.entry(target).or_default().push_back(to.clone());
                    }
                    break;
                }
            };
            self.waiting_bytes -= letter.size();
            match (result, self.calls.get_mut(&id)) {
                (Ok(run), Some(call)) if letter.request.is_some() => {
                    call.stage = Stage::AwaitingReply(run);
                }
                _ => {
                    let ended = self.take_call(id).map(|done| Action::End(done, result.map(drop)));
                    self.actions.extend(ended);
                }
            }
            line.letters.pop_first();
        }
        if !line.letters.is_empty() || line.lookup_covers.is_some() {
            self.lines.insert(to.clone(), line);
        }
    }

    /// `has_turn` is for a line that has waited for credit, which others may not take from it.
    fn admit(
        &mut self,
        to: &Destination,
        letter: &Letter,
        has_turn: bool,
    ) -> Result<RunId, Obstacle> {
        if let Some(fault) = self.closed {
            return Err(Obstacle::Refused(fault));
        }
        let cost = letter.frame(0).cost();
        let target = match to {
            Destination::Place(place) => *place,
            Destination::Actor(actor) => {
                self.routes.get(actor).ok_or_else(|| Obstacle::NoRoute(actor.clone()))?
            }
            Destination::Channel(channel, key) => {
                match self.choose_server(channel, key.as_deref(), cost) {
                    Some(server) => server,
                    // Waiting for a server that may never come would hold up this node's leave.
                    None if self.mesh.is_draining() => {
                        return Err(Obstacle::Refused(Fault::ShuttingDown));
                    }
                    None => return Err(Obstacle::NoServer),
                }
            }
        };
        if !self.mesh.reaches(target.run) {
            return Err(Obstacle::Refused(Fault::Unavailable));
        }
        if cost > 0 {
            match self.credit.check(target, cost) {
                Err(Shortage::Budget) => return Err(Obstacle::Refused(Fault::CapacityExceeded)),
                Ok(()) if has_turn || !self.starved.contains_key(&target) => {}
                Ok(()) | Err(Shortage::Target) => return Err(Obstacle::NoCredit(target)),
            }
            self.credit.take(target, cost);
        }
        self.mesh.push(target.run, &letter.frame(target.slot));
        Ok(target.run)
    }

    fn choose_server(
        &mut self,
        channel: &'static str,
        key: Option<&str>,
        cost: usize,
    ) -> Option<Place> {
        let servers = self.mesh.servers(channel);
        if let Some(key) = key {
            // Rendezvous hashing: a server that joins or leaves moves only its own share of keys.
            let score = |server: &Place| xxh3_64_with_seed(key.as_bytes(), server.run.0);
            return servers.iter().copied().max_by_key(score);
        }
        let turn = self.rotations.entry(channel).or_default();
        let mut in_turn = (1..=servers.len()).map(|step| (*turn + step) % servers.len());
        let next = in_turn.clone().next()?;
        *turn = in_turn.find(|at| self.credit.check(servers[*at], cost).is_ok()).unwrap_or(next);
        Some(servers[*turn])
    }

    /// Whether anything still waits for the lookup of `actor`. If not, that lookup is over.
    pub(crate) fn still_wants(&mut self, actor: &ActorKey) -> bool {
        let to = Destination::Actor(actor.clone());
        let wanted = self.lines.get(&to).is_some_and(|line| !line.letters.is_empty());
        if !wanted {
            self.lines.remove(&to);
        }
        wanted
    }

    /// Takes the result of an [`Action::LookUp`].
    pub(crate) fn found(&mut self, actor: ActorKey, found: Result<Place, Fault>) {
        let to = Destination::Actor(actor.clone());
        let Some(line) = self.lines.get_mut(&to) else { return };
        let Some(covered) = line.lookup_covers.take() else { return };
        let reached = |place: Place| self.mesh.reaches(place.run).then_some(place);
        match found.and_then(|place| reached(place).ok_or(Fault::Unavailable)) {
            // A creation may have brought a newer route while the store was being read.
            _ if self.routes.get(&actor).is_some() => {}
            Ok(place) => self.routes.insert(actor, place),
            Err(fault) => {
                let later = line.letters.split_off(&(covered + 1));
                for (id, letter) in mem::replace(&mut line.letters, later) {
                    self.waiting_bytes -= letter.size();
                    let ended = self.take_call(id).map(|done| Action::End(done, Err(fault)));
                    self.actions.extend(ended);
                }
            }
        }
        self.advance_line(&to, false);
    }

    /// Takes a route from the actor's owner.
    pub(crate) fn learn(&mut self, actor: ActorKey, place: Place) {
        if self.closed.is_none() && self.mesh.reaches(place.run) {
            self.routes.insert(actor.clone(), place);
            self.advance_line(&Destination::Actor(actor), false);
        }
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
        if self.starved.is_empty() {
            return;
        }
        self.feed_starved(target);
        // A call with no key can use any server's credit, not only that of the one it queued for.
        for channel in self.rotations.keys().copied().collect::<Vec<_>>() {
            self.advance_line(&Destination::Channel(channel, None), false);
        }
    }

    fn feed_starved(&mut self, target: Place) {
        let Some(mut waiting) = self.starved.remove(&target) else { return };
        while let Some(to) = waiting.pop_front() {
            if let Some(line) = self.lines.get_mut(&to) {
                line.starved = false;
                self.advance_line(&to, true);
            }
            if let Some(again) = self.starved.get_mut(&target) {
                waiting.append(again);
                *again = waiting;
                return;
            }
        }
    }

    /// The servers or the routes have changed, so any line may have another way now.
    pub(super) fn retry_all_lines(&mut self) {
        self.starved.clear();
        self.lines.values_mut().for_each(|line| line.starved = false);
        for to in self.lines.keys().cloned().collect::<Vec<_>>() {
            self.advance_line(&to, false);
        }
    }
}
