//! Who waits for whom. Each actor records its own waits, and whoever adds one then looks for a way
//! back to itself. Of two that race to close a cycle, at least one therefore sees it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Waker;

use callboard_behavior::host::Pace;
use callboard_behavior::port::{Ticket, Wait};
use callboard_behavior::{ActorId, Fault};

use crate::cell::AnyCell;
use crate::mailbox::InLine;
use crate::primitives::AtomicBool;
use crate::signal::Notice;

tokio::task_local! {
    /// The actor whose mail the current task holds, or may hold at its concurrent limit.
    pub(crate) static OWNER: (Arc<dyn AnyCell>, Pace);
}

/// What an actor waits for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// Room in a mailbox. This is the one wait that can be excused.
    Room(Ticket),
    Answer,
    /// It holds mail only at the concurrent limit, and then any other answer would do as well.
    ConcurrentAnswer,
}

/// One reason why an actor takes no mail.
#[derive(Clone)]
pub(crate) struct Edge {
    on: Arc<dyn AnyCell>,
    need: Need,
}

pub(crate) type EdgeKey = (ActorId, Need);

impl Edge {
    fn key(&self) -> EdgeKey {
        (self.on.id(), self.need)
    }
}

/// An actor's records. Equal edges are counted, so a thousand asks of one actor are one step.
#[derive(Default)]
pub(crate) struct Waits {
    edges: BTreeMap<EdgeKey, (Edge, usize)>,
    pub(crate) at_limit: bool,
}

impl Waits {
    pub(crate) fn add(&mut self, edge: &Edge) {
        self.edges.entry(edge.key()).or_insert_with(|| (edge.clone(), 0)).1 += 1;
    }

    /// Returns the edge if that was the last of its kind.
    pub(crate) fn remove(&mut self, key: EdgeKey) -> Option<Edge> {
        let Entry::Occupied(mut entry) = self.edges.entry(key) else { return None };
        entry.get_mut().1 -= 1;
        (entry.get().1 == 0).then(|| entry.remove().0)
    }

    pub(crate) fn holding(&self) -> Vec<Edge> {
        let edges = self.edges.values().map(|(edge, _)| edge);
        edges.filter(|edge| self.at_limit || edge.need != Need::ConcurrentAnswer).cloned().collect()
    }
}

/// An edge in its actor's records.
pub(crate) struct Recorded {
    by: Arc<dyn AnyCell>,
    key: EdgeKey,
    ended: AtomicBool,
}

impl Recorded {
    fn new(by: &Arc<dyn AnyCell>, on: &Arc<dyn AnyCell>, need: Need) -> Self {
        let edge = Edge { on: Arc::clone(on), need };
        by.add_wait(&edge);
        Recorded { by: Arc::clone(by), key: edge.key(), ended: AtomicBool::new(false) }
    }
}

impl Wait for Recorded {
    fn end(&self) {
        if !self.ended.swap(true, Ordering::AcqRel) {
            self.by.remove_wait(self.key);
        }
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.end();
    }
}

/// A sender in line for room. Dropping it ends its recorded wait.
pub(crate) enum Waiter {
    Task(Waker, Option<Recorded>),
    Paused(Recorded),
}

impl Waiter {
    pub(crate) fn wake(self, room_in: ActorId) {
        match self {
            Waiter::Task(waker, wait) => {
                drop(wait);
                waker.wake();
            }
            Waiter::Paused(wait) => {
                wait.end();
                wait.by.notify(Notice::Room(room_in));
            }
        }
    }
}

impl InLine for Waiter {
    fn needs_place(&self) -> bool {
        matches!(self, Waiter::Task(..))
    }
}

/// Records that `asker` waits, at `pace`, until `asked` answers.
///
/// A cycle of holding answers can never end, so it is refused. In any other cycle, the waits for
/// room are excused.
pub(crate) fn for_answer(
    asker: &Arc<dyn AnyCell>,
    asked: &Arc<dyn AnyCell>,
    pace: Pace,
) -> Result<Recorded, Fault> {
    let need = if pace == Pace::Hold { Need::Answer } else { Need::ConcurrentAnswer };
    let wait = Recorded::new(asker, asked, need);
    if leads_back(asked, asker.id()) {
        if need == Need::Answer && is_stuck_behind(asked, asker.id()) {
            return Err(Fault::Deadlock);
        }
        excuse_cycles(asker);
    }
    Ok(wait)
}

/// Records whether `actor` is at its concurrent limit, where its concurrent asks hold its mail.
pub(crate) fn note_limit(actor: &Arc<dyn AnyCell>, at_limit: bool) {
    actor.set_at_limit(at_limit);
    if at_limit {
        excuse_cycles(actor);
    }
}

/// Puts `sender` in line for room in `full`. Returns no ticket if it must not wait, or need not.
pub(crate) fn pause(sender: &Arc<dyn AnyCell>, full: &Arc<dyn AnyCell>) -> Option<Ticket> {
    let ticket = full.issue_ticket();
    let waiter = Waiter::Paused(Recorded::new(sender, full, Need::Room(ticket)));
    if !full.join_line(ticket, waiter) {
        return None;
    }
    if leads_back(full, sender.id()) && full.withdraw(ticket) {
        return None;
    }
    Some(ticket)
}

/// Puts the current task in line for room in `full`. Returns no ticket if it has a place at once.
pub(crate) fn for_room(full: &Arc<dyn AnyCell>, waker: Waker) -> Option<Ticket> {
    let ticket = full.issue_ticket();
    let held = OWNER.try_with(|(owner, _)| Arc::clone(owner)).ok();
    let wait = held.as_ref().map(|held| Recorded::new(held, full, Need::Room(ticket)));
    if !full.join_line(ticket, Waiter::Task(waker, wait)) {
        return None;
    }
    if held.is_some_and(|held| leads_back(full, held.id())) {
        full.excuse(ticket);
    }
    Some(ticket)
}

/// Whether `from` is `to`, or waits for it through any chain of actors.
pub(crate) fn leads_back(from: &Arc<dyn AnyCell>, to: ActorId) -> bool {
    from.id() == to || walk(from).iter().any(|(_, edge)| edge.on.id() == to)
}

/// Whether `actor` can answer nothing until `blocker` does.
///
/// A walk sees each actor at another moment, so it can join waits that never held together. Going
/// back over them proves each one against an actor that is already known to be stuck.
fn is_stuck_behind(actor: &Arc<dyn AnyCell>, blocker: ActorId) -> bool {
    let mut stuck = BTreeSet::from([blocker]);
    for (by, edge) in walk_along(actor, |need| need == Need::Answer).into_iter().rev() {
        if stuck.contains(&edge.on.id()) && by.waits().iter().any(|now| now.key() == edge.key()) {
            stuck.insert(by.id());
        }
    }
    stuck.contains(&actor.id())
}

/// Breaks every cycle through `actor` that has a wait for room in it. A sender that is still joining
/// its line cannot be excused, and will find the cycle itself.
fn excuse_cycles(actor: &Arc<dyn AnyCell>) {
    for (_, edge) in walk(actor).into_iter().rev() {
        if let Need::Room(ticket) = edge.need
            && leads_back(&edge.on, actor.id())
        {
            edge.on.excuse(ticket);
        }
    }
}

fn walk(from: &Arc<dyn AnyCell>) -> Vec<(Arc<dyn AnyCell>, Edge)> {
    walk_along(from, |_| true)
}

/// Every wait that can be reached from `from`, with its actor, nearest first.
fn walk_along(from: &Arc<dyn AnyCell>, follow: fn(Need) -> bool) -> Vec<(Arc<dyn AnyCell>, Edge)> {
    let waits_of = |actor: Arc<dyn AnyCell>| {
        let edges = actor.waits().into_iter().filter(move |edge| follow(edge.need));
        edges.map(move |edge| (Arc::clone(&actor), edge))
    };
    let mut found: Vec<_> = waits_of(Arc::clone(from)).collect();
    let (mut seen, mut next) = (BTreeSet::new(), 0);
    while let Some((_, Edge { on, .. })) = found.get(next) {
        if on.id() != from.id() && seen.insert(on.id()) {
            found.extend(waits_of(Arc::clone(on)));
        }
        next += 1;
    }
    found
}
