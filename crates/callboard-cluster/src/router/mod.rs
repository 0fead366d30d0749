//! Takes a node's sends and requests to their targets: routes, credit, order and deadlines.
//!
//! It is pure. It is fed calls, packets, rosters and the time, and leaves [`Action`]s for the node to
//! carry out. `D` is whatever the node needs to tell a caller how its call ended.

mod admission;
mod credit;
mod letter;
#[cfg(test)]
mod limit_tests;
mod lines;
mod mesh;
mod returns;
mod routes;
#[cfg(test)]
mod stranger_tests;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::mem;
use std::ops::RangeInclusive;
use std::sync::Arc;

use callboard_behavior::Fault;
use tokio::time::Instant;

pub(crate) use admission::Sent;
pub(crate) use letter::Letter;
pub use mesh::Peer;
pub(crate) use mesh::{Roster, Survey, Traffic};

use self::credit::Credit;
use self::lines::{Line, Position, Ticket};
use self::mesh::Mesh;
use self::returns::Retired;
use self::routes::Routes;
use crate::batch::frames;
use crate::frame::{DeadLetter, Frame, NO_SLOT, SlotId, Verb};
use crate::link::Header;
use crate::records::RunId;

/// A slot of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub(crate) run: RunId,
    pub(crate) slot: SlotId,
}

impl Place {
    pub(crate) fn new(run: RunId, slot: SlotId) -> Self {
        Place { run, slot }
    }

    fn all_of(run: RunId) -> RangeInclusive<Place> {
        Place::new(run, SlotId::MIN)..=Place::new(run, SlotId::MAX)
    }
}

/// A global id, without its type.
#[derive(Clone, Debug, Eq, PartialOrd, Ord)]
pub struct ActorKey {
    pub(crate) kind: &'static str,
    pub(crate) key: Arc<str>,
    /// The choices of its [`Kind`](crate::Kind).
    pub(crate) on_demand: bool,
    pub(crate) failover: bool,
}

/// The key in a send is most often a clone of the one in its route, so the texts need no comparing.
impl PartialEq for ActorKey {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let is_same = |a: &str, b: &str| std::ptr::eq(a, b) || a == b;
        is_same(&self.key, &other.key)
            && is_same(self.kind, other.kind)
            && (self.on_demand, self.failover) == (other.on_demand, other.failover)
    }
}

/// Every send hashes one, and the key alone tells nearly all of them apart.
impl Hash for ActorKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.key.as_bytes());
    }
}

/// Whom a call is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    Actor(ActorKey),
    Channel(&'static str, Option<Arc<str>>),
    Place(Place),
}

impl Destination {
    /// The verb of an ordinary message to it.
    pub(crate) fn mail(&self) -> Verb {
        match self {
            Destination::Actor(actor) if actor.on_demand => Verb::ReturnableMail,
            _ => Verb::Mail,
        }
    }
}

pub(crate) type CallId = u64;

pub(crate) enum Action<D> {
    /// A send was admitted, or a call failed.
    End(D, Result<(), Fault>),
    /// Find this actor, or have it made if its kind is on demand, and tell [`Router::found`].
    LookUp(ActorKey),
    Bury(DeadLetter, Fault),
}

pub(crate) struct Router<D> {
    pub(crate) mesh: Mesh,
    routes: Routes,
    credit: Credit,
    calls: BTreeMap<CallId, OpenCall<D>>,
    deadlines: BTreeSet<(Instant, CallId)>,
    /// Calls that have yet to be admitted, in order for each destination.
    lines: BTreeMap<Destination, Line>,
    /// The lines that wait for each target's credit, longest-waiting first.
    starved: BTreeMap<Ticket, Destination>,
    last_ticket: u64,
    retired: BTreeMap<Place, Retired>,
    waiting_bytes: usize,
    last_call: CallId,
    rotations: BTreeMap<&'static str, usize>,
    placements: BTreeMap<&'static str, usize>,
    /// Why no call is taken any more.
    closed: Option<Fault>,
    pub(crate) store_is_up: bool,
    pub(crate) peers_changed: bool,
    pub(crate) actions: Vec<Action<D>>,
}

struct OpenCall<D> {
    /// `None` for a send that came back, whose caller was told of its admission long ago.
    done: Option<D>,
    deadline: Instant,
    stage: Stage,
}

enum Stage {
    InLine(Destination, Position),
    AwaitingReply(RunId),
}

impl<D> Router<D> {
    pub(crate) fn new(me: RunId) -> Self {
        Router {
            mesh: Mesh::new(me),
            routes: Routes::default(),
            credit: Credit::default(),
            calls: BTreeMap::new(),
            deadlines: BTreeSet::new(),
            lines: BTreeMap::new(),
            starved: BTreeMap::new(),
            last_ticket: 0,
            retired: BTreeMap::new(),
            waiting_bytes: 0,
            last_call: 0,
            rotations: BTreeMap::new(),
            placements: BTreeMap::new(),
            closed: None,
            store_is_up: true,
            peers_changed: false,
            actions: Vec::new(),
        }
    }

    pub(crate) fn open_calls(&self) -> usize {
        self.calls.len()
    }

    pub(crate) fn route(&self, actor: &ActorKey) -> Option<Place> {
        self.routes.get(actor)
    }

    /// Counts a creation of `kind`. Each run starts its rotation at a different node.
    pub(crate) fn next_placement(&mut self, kind: &'static str) -> usize {
        let turn = self.placements.entry(kind).or_insert(self.mesh.me.0 as u16 as usize);
        mem::replace(turn, turn.wrapping_add(1))
    }

    /// Takes a request that `from` has answered. A late answer finds nothing.
    pub(crate) fn answered(&mut self, id: CallId, from: RunId) -> Option<D> {
        self.awaits_reply(id, from).then(|| self.take_call(id)?.done).flatten()
    }

    fn awaits_reply(&self, id: CallId, from: RunId) -> bool {
        let stage = self.calls.get(&id).map(|call| &call.stage);
        matches!(stage, Some(Stage::AwaitingReply(run)) if *run == from)
    }

    /// Drops a call. If it was still in line, it is never delivered.
    pub(crate) fn cancel(&mut self, id: CallId) -> Option<D> {
        self.withdraw(id);
        self.take_call(id)?.done
    }

    fn fail(&mut self, id: CallId, fault: Fault) {
        let unsent = self.withdraw(id);
        self.end_call(id, Err(fault), unsent);
    }

    fn withdraw(&mut self, id: CallId) -> Option<Letter> {
        let Stage::InLine(destination, position) = &self.calls.get(&id)?.stage else { return None };
        self.leave_line(&destination.clone(), *position)
    }

    fn next_call(&mut self) -> CallId {
        self.last_call += 1;
        self.last_call
    }

    fn open_call(&mut self, id: CallId, done: Option<D>, deadline: Instant, stage: Stage) {
        self.calls.insert(id, OpenCall { done, deadline, stage });
        self.deadlines.insert((deadline, id));
    }

    fn take_call(&mut self, id: CallId) -> Option<OpenCall<D>> {
        let call = self.calls.remove(&id)?;
        self.deadlines.remove(&(call.deadline, id));
        Some(call)
    }

    /// Tells the caller. With no caller to tell, a letter that failed is a dead letter.
    fn end_call(&mut self, id: CallId, result: Result<(), Fault>, letter: Option<Letter>) {
        match (self.take_call(id).and_then(|call| call.done), result, letter) {
            (Some(done), ..) => self.actions.push(Action::End(done, result)),
            (None, Err(fault), Some(letter)) => self.bury(&letter.frame(NO_SLOT), fault),
            (None, ..) => {}
        }
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    /// Ends the calls whose deadline has passed, and notices links that have fallen silent.
    pub(crate) fn tick(&mut self, now: Instant) {
        while let Some(&(_, id)) = self.deadlines.first().filter(|(at, _)| *at <= now) {
            let reachable = match &self.calls[&id].stage {
                Stage::AwaitingReply(run) => self.mesh.is_up(*run, now),
                Stage::InLine(destination, _) => self.is_reachable(destination, now),
            };
            self.fail(id, if reachable { Fault::DeadlineExceeded } else { Fault::Unavailable });
        }
        self.review(now);
    }

    fn is_reachable(&self, destination: &Destination, now: Instant) -> bool {
        match destination {
            Destination::Place(place) => self.mesh.is_up(place.run, now),
            Destination::Channel(channel, _) => !self.mesh.servers(channel).is_empty(),
            Destination::Actor(actor) => match self.route(actor) {
                Some(place) => self.mesh.is_up(place.run, now),
                None if actor.on_demand && !self.mesh.reaches_hosts_of(actor.kind, now) => false,
                None => self.store_is_up,
            },
        }
    }

    /// Takes a packet's header. Returns whether its batch is to be delivered.
    pub(crate) fn receive(&mut self, header: &Header, size: usize, now: Instant) -> bool {
        let (deliver, link_changed) = self.mesh.receive(header, size, now);
        if link_changed {
            self.review(now);
        }
        deliver
    }

    fn review(&mut self, now: Instant) {
        if self.mesh.review(now) {
            self.peers_changed = true;
            self.retry_all_lines();
        }
    }

    /// Takes the store's word on who is alive. Returns the runs that have died.
    pub(crate) fn replace_roster(&mut self, roster: Roster, now: Instant) -> Vec<RunId> {
        if self.closed.is_some() {
            return Vec::new();
        }
        let mut dead = Vec::new();
        for (run, link) in self.mesh.replace_roster(roster, now) {
            self.routes.forget_run(run);
            self.credit.forget_run(run);
            self.settle_all(Place::all_of(run));
            self.fail_where(
                Fault::Unavailable,
                |stage| matches!(stage, Stage::AwaitingReply(asked) if *asked == run),
            );
            link.into_unacknowledged().for_each(|batch| self.bury_batch(&batch));
            dead.push(run);
        }
        self.review(now);
        if !dead.is_empty() {
            self.retry_all_lines();
        }
        dead
    }

    fn bury(&mut self, frame: &Frame<'_>, fault: Fault) {
        self.actions.extend(frame.dead_letter().map(|letter| Action::Bury(letter, fault)));
    }

    fn bury_batch(&mut self, batch: &[u8]) {
        frames(batch).flatten().for_each(|frame| self.bury(&frame, Fault::Unavailable));
    }

    fn fail_where(&mut self, fault: Fault, doomed: impl Fn(&Stage) -> bool) {
        let calls = self.calls.iter().filter(|(_, call)| doomed(&call.stage));
        for id in calls.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.fail(id, fault);
        }
    }

    /// Whether every admitted frame has been acknowledged, and none waits for admission.
    pub(crate) fn is_flushed(&self) -> bool {
        self.waiting_bytes == 0 && self.mesh.is_flushed()
    }

    /// Ends everything for good. Later calls end with `fault`.
    pub(crate) fn close(&mut self, fault: Fault, now: Instant) {
        self.settle_all(..);
        self.fail_where(Fault::Unavailable, |_| true);
        self.routes = Routes::default();
        self.replace_roster(Roster::new(), now);
        self.closed.get_or_insert(fault);
        let looped = self.mesh.take_loopback();
        self.bury_batch(&looped);
        self.lines.clear();
        self.starved.clear();
    }
}
