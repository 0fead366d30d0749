//! What a runtime puts behind an address. Applications never need this module.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::{ActorId, Addr, Bounced, Fault, Includes, Parcel};

/// How a message treats the bound of a mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// Enter only if there is room.
    IfRoom,
    /// Take the place that [`Process::poll_room`] reserved.
    Reserved,
    /// Pass the bound, but not the hard ceiling.
    Overdraft,
    /// Pass both, because the sender is about to be paused.
    Forced,
}

/// A message entered, or came back. `Some` is the address of a mailbox that an overdraft left full.
pub type Admitted<M> = Result<Option<Addr<M>>, Bounced<M>>;

/// A place in the line for room in a mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub u64);

/// A record that one actor waits for another, by which a runtime finds cycles.
pub trait Wait: Send + Sync {
    /// Removes the record. Calling it again does nothing.
    fn end(&self);
}

/// A future that ends when a timeout has passed.
pub type Timeout = Pin<Box<dyn Future<Output = ()> + Send>>;

/// The side of a port that is the same for every message type.
pub trait Process: Send + Sync + 'static {
    /// The actor's identity.
    fn id(&self) -> ActorId;

    /// The actor's type, for logs.
    fn name(&self) -> &'static str;

    /// Waits in line until a place is reserved or the mailbox closes. `ticket` starts as `None`.
    fn poll_room(&self, ticket: &mut Option<Ticket>, cx: &mut Context<'_>) -> Poll<()>;

    /// Leaves the line, or gives up the reserved place.
    fn leave_line(&self, ticket: Ticket);

    /// Clears async code to make a request, and records the wait if an actor is held by it.
    fn poll_request(&self, cx: &mut Context<'_>) -> Poll<Result<Option<Arc<dyn Wait>>, Fault>>;

    /// The time on the runtime's clock.
    fn uptime(&self) -> Duration;

    /// Starts a timeout on that clock.
    fn timeout(&self, after: Duration) -> Timeout;

    /// Hands to custody a reply that arrived and that its caller never read.
    fn unclaimed(&self, reply: Parcel) {
        drop(reply);
    }

    /// Lets a runtime recognise its own actors: they fill `slot` if it has the agreed type.
    fn reveal(&self, slot: &mut dyn Any);
}

/// A mailbox that takes `M`.
pub trait Port<M>: Process {
    /// Puts a message in. It takes `self` so that waking the actor needs no second reference.
    fn admit(self: Arc<Self>, message: M, admission: Admission) -> Admitted<M>;

    /// Takes the message if it can enter now. Its sender will only wait, so an idle actor may run
    /// on this thread. The sender gets its address back.
    fn request(self: Arc<Self>, message: &mut Option<M>) -> Addr<M>;
}

/// A port for one case of a wider address.
pub(crate) struct Narrowed<M>(pub(crate) Addr<M>);

fn returned<M: Includes<T>, T>(message: M) -> T {
    message.extract().expect("a port returns the case that was sent")
}

impl<M: Includes<T> + Send + 'static, T: Send + 'static> Port<T> for Narrowed<M> {
    fn admit(self: Arc<Self>, message: T, admission: Admission) -> Admitted<T> {
        match self.0.clone().admit(M::wrap(message), admission) {
            Ok(full) => Ok(full.map(|_| Addr::from_port(self))),
            Err(Bounced { fault, message, .. }) => {
                Err(Bounced { to: Addr::from_port(self), fault, message: returned(message) })
            }
        }
    }

    fn request(self: Arc<Self>, message: &mut Option<T>) -> Addr<T> {
        let mut wide = message.take().map(M::wrap);
        self.0.clone().request(&mut wide);
        *message = wide.map(returned);
        Addr::from_port(self)
    }
}

impl<M: Send + 'static> Process for Narrowed<M> {
    fn id(&self) -> ActorId {
        self.0.id()
    }

    fn name(&self) -> &'static str {
        self.0.process().name()
    }

    fn poll_room(&self, ticket: &mut Option<Ticket>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.process().poll_room(ticket, cx)
    }

    fn leave_line(&self, ticket: Ticket) {
        self.0.process().leave_line(ticket);
    }

    fn poll_request(&self, cx: &mut Context<'_>) -> Poll<Result<Option<Arc<dyn Wait>>, Fault>> {
        self.0.process().poll_request(cx)
    }

    fn uptime(&self) -> Duration {
        self.0.process().uptime()
    }

    fn timeout(&self, after: Duration) -> Timeout {
        self.0.process().timeout(after)
    }

    fn unclaimed(&self, reply: Parcel) {
        self.0.process().unclaimed(reply);
    }

    fn reveal(&self, slot: &mut dyn Any) {
        self.0.process().reveal(slot);
    }
}
