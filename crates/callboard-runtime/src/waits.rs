//! Who waits for whom. Each actor records its own waits, and whoever adds one then looks for a way
//! back to itself. Of two that race to close a cycle, at least one therefore sees it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

use callboard_behavior::port::{Ticket, Wait};
use callboard_behavior::{ActorId, Fault};

use crate::cell::AnyCell;
use crate::mailbox::InLine;
use crate::signal::Notice;

tokio::task_local! {
    /// The actor whose mail is held by the current task.
    pub(crate) static HELD: Arc<dyn AnyCell>;
}

/// One reason why an actor takes no mail.
#[derive(Clone)]
pub(crate) struct Edge {
    on: Arc<dyn AnyCell>,
    /// Its place in line if it waits for room, a wait that can be excused. `None` for an answer.
    ticket: Option<Ticket>,
}

/// An edge in its actor's records.
pub(crate) struct Recorded {
    by: Arc<dyn AnyCell>,
    key: usize,
    ended: AtomicBool,
}

impl Recorded {
    fn new(by: &Arc<dyn AnyCell>, on: &Arc<dyn AnyCell>, ticket: Option<Ticket>) -> Self {
        let key = by.add_wait(Edge { on: Arc::clone(on), ticket });
        Recorded { by: Arc::clone(by), key, ended: AtomicBool::new(false) }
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

/// Records that `asker` is held until `asked` answers.
///
/// A cycle of answers can never end, so it is refused. Any other cycle has a wait for room in it,
/// which is excused.
pub(crate) fn for_answer(
    asker: &Arc<dyn AnyCell>,
    asked: &Arc<dyn AnyCell>,
) -> Result<Recorded, Fault> {
    let wait = Recorded::new(asker, asked, None);
    while let Some(way) = way_back(asked, asker.id(), |_| true) {
        let Way::ThroughLine(mailbox, ticket) = way else { return Err(Fault::Deadlock) };
        if way_back(asked, asker.id(), |edge| edge.ticket.is_none()).is_some() {
            return Err(Fault::Deadlock);
        }
        if !mailbox.excuse(ticket) {
            // That sender is still joining the line, and will find this cycle itself.
            break;
        }
    }
    Ok(wait)
}

/// Puts `sender` in line for room in `full`. Returns no ticket if it must not wait, or need not.
pub(crate) fn pause(sender: &Arc<dyn AnyCell>, full: &Arc<dyn AnyCell>) -> Option<Ticket> {
    let ticket = full.issue_ticket();
    let waiter = Waiter::Paused(Recorded::new(sender, full, Some(ticket)));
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
    let held = HELD.try_with(Arc::clone).ok();
    let wait = held.as_ref().map(|held| Recorded::new(held, full, Some(ticket)));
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
    way_back(from, to, |_| true).is_some()
}

#[derive(Clone)]
enum Way {
    AllAnswers,
    ThroughLine(Arc<dyn AnyCell>, Ticket),
}

fn way_back(from: &Arc<dyn AnyCell>, to: ActorId, follow: fn(&Edge) -> bool) -> Option<Way> {
    let (mut seen, mut frontier) = (BTreeSet::new(), Vec::new());
    let mut next = Some((Arc::clone(from), Way::AllAnswers));
    while let Some((actor, way)) = next {
        if actor.id() == to {
            return Some(way);
        }
        for edge in actor.waits().into_iter().filter(follow) {
            if seen.insert(edge.on.id()) {
                let in_line = edge.ticket.map(|ticket| Way::ThroughLine(edge.on.clone(), ticket));
                frontier.push((edge.on, in_line.unwrap_or_else(|| way.clone())));
            }
        }
        next = frontier.pop();
    }
    None
}
