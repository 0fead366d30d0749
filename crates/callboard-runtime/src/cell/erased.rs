use std::sync::Arc;

use callboard_behavior::port::{Process, Ticket};
use callboard_behavior::{ActorId, Behavior, Exit};

use super::Cell;
use crate::Beacon;
use crate::signal::{Notice, Order, Signal};
use crate::waits::{Edge, EdgeKey, Waiter};

/// How far an actor has got towards its end.
#[derive(Clone)]
pub(crate) enum Progress {
    Running,
    HadLastTurn,
    Exited(Exit),
}

/// A cell, to those who do not know its behaviour.
pub(crate) trait AnyCell: Process {
    fn retain(&self) -> Arc<dyn AnyCell>;
    fn notify(&self, notice: Notice);
    fn order(&self, order: Order);
    fn progress(&self) -> Arc<Beacon<Progress>>;
    /// How many messages count against its bound, unless it has exited.
    fn depth(&self) -> Option<usize>;

    fn add_watcher(&self, watcher: Arc<dyn AnyCell>);
    fn remove_watcher(&self, watcher: ActorId);

    fn add_wait(&self, edge: &Edge);
    fn remove_wait(&self, key: EdgeKey);
    fn set_at_limit(&self, at_limit: bool);
    fn waits(&self) -> Vec<Edge>;

    fn issue_ticket(&self) -> Ticket;
    /// Returns whether the sender has to wait.
    fn join_line(&self, ticket: Ticket, waiter: Waiter) -> bool;
    /// Takes a sender out of line without waking it. Returns whether it was still there.
    fn withdraw(&self, ticket: Ticket) -> bool;
    /// Wakes a sender although there is no room. Returns whether it was in line.
    fn excuse(&self, ticket: Ticket) -> bool;
}

/// The cell behind an address, unless that is a test's stand-in.
pub(crate) fn recognise(process: &dyn Process) -> Option<Arc<dyn AnyCell>> {
    let mut cell: Option<Arc<dyn AnyCell>> = None;
    process.reveal(&mut cell);
    cell
}

// Each method lets go of the lock before it drops what it removed, which may reach another cell.
impl<B: Behavior> AnyCell for Cell<B> {
    fn retain(&self) -> Arc<dyn AnyCell> {
        self.shared()
    }

    fn notify(&self, notice: Notice) {
        self.post(Signal::Notice(notice));
    }

    fn order(&self, order: Order) {
        let mut inbox = self.inbox.lock();
        let order = inbox.order.max(order);
        inbox.order = order;
        let parked = inbox.parked.take();
        drop(inbox);
        if let Some(mut actor) = parked {
            actor.take_order(order);
            actor.schedule_for(self, self.shared());
        }
    }

    fn progress(&self) -> Arc<Beacon<Progress>> {
        let mut inbox = self.inbox.lock();
        if let Some(exit) = &inbox.exit {
            return Arc::new(Beacon::new(Progress::Exited(exit.clone())));
        }
        let progress = &mut inbox.rare().progress;
        Arc::clone(progress.get_or_insert_with(|| Arc::new(Beacon::new(Progress::Running))))
    }

    fn depth(&self) -> Option<usize> {
        let inbox = self.inbox.lock();
        inbox.exit.is_none().then(|| inbox.mailbox.len())
    }

    fn add_watcher(&self, watcher: Arc<dyn AnyCell>) {
        let mut inbox = self.inbox.lock();
        if let Some(exit) = inbox.exit.clone() {
            drop(inbox);
            watcher.notify(Notice::Exited(self.id(), exit));
        } else {
            inbox.rare().watchers.insert(watcher.id(), watcher);
        }
    }

    fn remove_watcher(&self, watcher: ActorId) {
        let removed = self.inbox.lock().rare().watchers.remove(&watcher);
        drop(removed);
    }

    fn add_wait(&self, edge: &Edge) {
        self.inbox.lock().rare().waits.add(edge);
    }

    fn remove_wait(&self, key: EdgeKey) {
        let removed = self.inbox.lock().rare().waits.remove(key);
        drop(removed);
    }

    fn set_at_limit(&self, at_limit: bool) {
        self.inbox.lock().rare().waits.at_limit = at_limit;
    }

    fn waits(&self) -> Vec<Edge> {
        self.inbox.lock().rare.as_ref().map(|rare| rare.waits.holding()).unwrap_or_default()
    }

    fn issue_ticket(&self) -> Ticket {
        self.inbox.lock().mailbox.issue_ticket()
    }

    fn join_line(&self, ticket: Ticket, waiter: Waiter) -> bool {
        let turned_away = self.inbox.lock().mailbox.join(ticket, waiter);
        turned_away.is_none()
    }

    fn withdraw(&self, ticket: Ticket) -> bool {
        let waiter = self.inbox.lock().mailbox.withdraw(ticket);
        waiter.is_some()
    }

    fn excuse(&self, ticket: Ticket) -> bool {
        let waiter = self.inbox.lock().mailbox.excuse(ticket);
        waiter.map(|waiter| waiter.wake(self.id())).is_some()
    }
}
