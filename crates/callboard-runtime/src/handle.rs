use std::fmt;
use std::sync::Arc;

use callboard_behavior::host::Environment;
use callboard_behavior::port::{Admission, Process};
use callboard_behavior::{
    ActorId, Addr, Ask, Behavior, Bounced, Call, Exit, Fault, Includes, Parcel, Reason, Request,
};

use crate::Unneeded;
use crate::actor::Actor;
use crate::cell::{AnyCell, Cell};
use crate::shutdown::exit_of;
use crate::signal::Order;
use crate::system::Shared;
use crate::trace::Traceparent;

/// An application's hold on an actor: it can send to it, stop it and wait for its exit.
///
/// Other actors get an [`Addr`], which can only send. Dropping a handle does not stop the actor.
pub struct Handle<B: Behavior>(Arc<Cell<B>>);

impl<B: Behavior> Handle<B> {
    /// The actor's identity.
    pub fn id(&self) -> ActorId {
        self.0.id()
    }

    /// An address for one message type, or for `Mail<B>`, which takes them all.
    #[inline]
    pub fn addr<M: Send + 'static>(&self) -> Addr<M>
    where
        B::Mail: Includes<M>,
    {
        Addr::from_port(Arc::clone(&self.0) as _)
    }

    /// Puts a message in the mailbox, waiting for room. It comes back if the actor has stopped.
    ///
    /// If the future is dropped first, the message is dropped with it and never delivered.
    #[inline]
    pub async fn tell<M: Send + 'static>(&self, message: M) -> Result<(), Bounced<M>>
    where
        B::Mail: Includes<M>,
    {
        if let Ok(entrance) = self.0.entrance(Admission::IfRoom) {
            self.wake(entrance.enter(message).woken);
            return Ok(());
        }
        self.addr::<M>().tell(message).await
    }

    /// Sends at once, or gives the message back because the mailbox is full or closed.
    #[inline]
    pub fn try_tell<M: Send + 'static>(&self, message: M) -> Result<(), Bounced<M>>
    where
        B::Mail: Includes<M>,
    {
        match self.0.entrance(Admission::IfRoom) {
            Ok(entrance) => self.wake(entrance.enter(message).woken),
            Err(fault) => return Err(self.0.bounce(fault, message)),
        }
        Ok(())
    }

    #[inline(always)]
    fn wake(&self, woken: Option<Box<Actor<B>>>) {
        if let Some(actor) = woken {
            actor.schedule_for(&self.0, Arc::clone(&self.0));
        }
    }

    /// Makes a request. Await it for the reply: see [`Asking`](callboard_behavior::Asking).
    #[inline]
    pub fn ask<Q: Request>(&self, request: Q) -> Ask<Q>
    where
        B::Mail: Includes<Call<Q>>,
    {
        Ask::new(self.addr(), request)
    }

    /// Asks the actor to finish its mail and its tasks and then stop, and waits for its exit.
    ///
    /// For an actor that has already exited, this gives that exit again.
    pub async fn stop(&self) -> Exit {
        self.request_stop();
        self.exited().await
    }

    /// [`Handle::stop`] without the wait.
    pub fn request_stop(&self) {
        self.0.order(Order::Stop);
    }

    /// Ends the actor and its children by force: tasks are cancelled, and mail goes to custody.
    pub async fn kill(&self) -> Exit {
        self.0.order(Order::Kill);
        self.exited().await
    }

    /// Waits until the actor has exited.
    pub async fn exited(&self) -> Exit {
        exit_of(&*self.0).await
    }

    /// How the actor ended, if it has.
    pub fn exit(&self) -> Option<Exit> {
        self.0.exit()
    }
}

impl<B: Behavior> Clone for Handle<B> {
    fn clone(&self) -> Self {
        Handle(Arc::clone(&self.0))
    }
}

impl<B: Behavior> fmt::Debug for Handle<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.0.name(), self.id())
    }
}

/// The place of an actor that has an address and has yet to start.
///
/// If it is dropped, the mail that waited goes to custody.
#[must_use = "mail waits until the slot is started"]
pub struct Slot<B: Behavior> {
    unstarted: Option<Handle<B>>,
    environment: Option<Environment>,
    keeps_trace: bool,
}

impl<B: Behavior> Slot<B> {
    pub(crate) fn new(system: &Arc<Shared>, capacity: Option<u32>) -> Self {
        let unstarted = Some(Handle(Cell::new(system, capacity)));
        Slot { unstarted, environment: None, keeps_trace: false }
    }

    /// The handle that the actor will have.
    pub fn handle(&self) -> &Handle<B> {
        self.unstarted.as_ref().expect("starting consumes the slot")
    }

    /// An address that the actor will have: see [`Handle::addr`].
    pub fn addr<M: Send + 'static>(&self) -> Addr<M>
    where
        B::Mail: Includes<M>,
    {
        self.handle().addr()
    }

    /// If the actor is started within a trace, has all its turns run in that one.
    ///
    /// This suits an actor that stands for one piece of work, such as an order.
    pub fn keep_trace(mut self) -> Self {
        self.keeps_trace = true;
        self
    }

    /// For the layers above: the environment of this actor and its children.
    #[doc(hidden)]
    pub fn within(mut self, environment: Environment) -> Self {
        self.environment = Some(environment);
        self
    }

    /// Starts an actor that needs no resources. See [`System::spawn`](crate::System::spawn).
    pub fn start(self, behavior: B) -> Handle<B>
    where
        B::Resources: Unneeded,
    {
        self.start_with(behavior, Unneeded::none())
    }

    /// Starts an actor with the resources that its tasks use.
    pub fn start_with(mut self, behavior: B, resources: B::Resources) -> Handle<B> {
        let handle = self.unstarted.take().expect("starting consumes the slot");
        let cell = &handle.0;
        match cell.system.registry.enrol(Arc::clone(cell) as _, true) {
            Ok(key) => {
                let mut actor = Actor::new(key, behavior, resources, None, self.environment.take());
                if let Some(trace) = Traceparent::current() {
                    actor.begin_in(trace, self.keeps_trace);
                }
                actor.launch(cell);
            }
            Err(fault) => {
                cell.give_custody(Reason::Undelivered(fault), Parcel::new(behavior));
                cell.refuse(Exit::Refused(fault));
            }
        }
        handle
    }
}

impl<B: Behavior> Drop for Slot<B> {
    fn drop(&mut self) {
        if let Some(Handle(cell)) = &self.unstarted {
            cell.refuse(Exit::Refused(Fault::Stopped));
        }
    }
}
