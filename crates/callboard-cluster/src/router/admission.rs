//! How a call gets onto a link: at once if it has a route and credit, and otherwise from a line.

use callboard_behavior::Fault;
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::credit::Shortage;
use super::{Action, ActorKey, CallId, Destination, Letter, Place, Router, Stage};
use crate::limits::{MAX_OPEN_CALLS, MAX_WAITING_BYTES};
use crate::records::RunId;

/// When a call is over.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sent {
    /// Once it is admitted.
    OneWay,
    /// Once it is answered.
    ForReply,
}

pub(super) enum Obstacle {
    NoRoute(ActorKey),
    NoServer,
    NoCredit(Place),
    Refused(Fault),
}

/// Whether a letter may take credit for which lines are waiting.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Priority {
    Newcomer,
    LongestWaiting,
}

impl<D> Router<D> {
    /// Admits a send if nothing is in its way. This is the warm path, and keeps no record.
    pub(crate) fn try_send(&mut self, to: &Destination, letter: &Letter) -> bool {
        self.admit_at_once(to, letter).is_some()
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
        let id = self.next_call();
        if self.calls.len() >= MAX_OPEN_CALLS || self.waiting_bytes >= MAX_WAITING_BYTES {
            self.mesh.announce_loss(to, &letter);
            self.actions.push(Action::End(done, Err(Fault::CapacityExceeded)));
            return id;
        }
        letter.request = (sent == Sent::ForReply).then_some(id);
        match (self.admit_at_once(to, &letter), sent) {
            (Some(_), Sent::OneWay) => self.actions.push(Action::End(done, Ok(()))),
            (Some(run), Sent::ForReply) => {
                self.open_call(id, Some(done), deadline, Stage::AwaitingReply(run));
            }
            (None, _) => {
                let stage = self.join_back(to, id, letter);
                self.open_call(id, Some(done), deadline, stage);
                self.advance_line(to, Priority::Newcomer);
            }
        }
        id
    }

    /// Sends a reply or a control frame. It needs no credit, but stays behind earlier calls to `to`.
    pub(crate) fn post(&mut self, to: Place, letter: Letter) {
        let to = Destination::Place(to);
        if !self.try_send(&to, &letter) {
            let id = self.next_call();
            self.join_back(&to, id, letter);
            self.advance_line(&to, Priority::Newcomer);
        }
    }

    fn admit_at_once(&mut self, to: &Destination, letter: &Letter) -> Option<RunId> {
        if self.lines.contains_key(to) {
            return None;
        }
        self.admit(to, letter, Priority::Newcomer).ok()
    }

    pub(super) fn admit(
        &mut self,
        to: &Destination,
        letter: &Letter,
        priority: Priority,
    ) -> Result<RunId, Obstacle> {
        if let Some(fault) = self.closed {
            return Err(Obstacle::Refused(fault));
        }
        let cost = letter.cost();
        let target = self.target(to, cost)?;
        if !self.mesh.reaches(target.run) {
            return Err(Obstacle::Refused(Fault::Unavailable));
        }
        if cost > 0 {
            self.take_credit(target, cost, priority)?;
        }
        self.mesh.push(target.run, &letter.frame(target.slot));
        Ok(target.run)
    }

    fn target(&mut self, to: &Destination, cost: usize) -> Result<Place, Obstacle> {
        match to {
            Destination::Place(place) => Ok(*place),
            Destination::Actor(actor) => {
                self.routes.get(actor).ok_or_else(|| Obstacle::NoRoute(actor.clone()))
            }
            Destination::Channel(channel, key) => {
                match self.choose_server(channel, key.as_deref(), cost) {
                    Some(server) => Ok(server),
                    // Waiting for a server that may never come would hold up this node's leave.
                    None if self.mesh.is_draining() => Err(Obstacle::Refused(Fault::ShuttingDown)),
                    None => Err(Obstacle::NoServer),
                }
            }
        }
    }

    fn take_credit(&mut self, of: Place, cost: usize, priority: Priority) -> Result<(), Obstacle> {
        match self.credit.check(of, cost) {
            Err(Shortage::Budget) => Err(Obstacle::Refused(Fault::CapacityExceeded)),
            Ok(())
                if self.starved.is_empty()
                    || priority == Priority::LongestWaiting
                    || self.first_starved(of).is_none() =>
            {
                self.credit.take(of, cost);
                Ok(())
            }
            Ok(()) | Err(Shortage::Target) => Err(Obstacle::NoCredit(of)),
        }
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
}
