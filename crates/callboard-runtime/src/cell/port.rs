//! The way in for mail.

use std::any::Any;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use callboard_behavior::port::{Admission, Admitted, Port, Process, Ticket, Timeout, Wait};
use callboard_behavior::{ActorId, Addr, Behavior, Bounced, Fault, Includes, Now, Parcel, Reason};

use super::{AnyCell, Cell, Inbox};
use crate::actor::Actor;
use crate::lock::Guard;
use crate::trace::Traceparent;
use crate::waits::{self, OWNER, Waiter};

/// What became of a message that entered.
pub(crate) struct Entered<B: Behavior> {
    /// The actor, if it was idle. It has the message in hand, and the sender must get it running.
    pub(crate) woken: Option<Box<Actor<B>>>,
    full: bool,
}

/// A mailbox that has agreed to take one message, and is locked until it does.
pub(crate) struct Entrance<'a, B: Behavior>(Guard<'a, Inbox<B>>);

impl<B: Behavior> Cell<B> {
    /// It does not take the message, which would be copied in pieces on its way through a `Result`.
    #[inline(always)]
    pub(crate) fn entrance(&self, admission: Admission) -> Result<Entrance<'_, B>, Fault> {
        let mut inbox = self.inbox.lock();
        inbox.mailbox.check(admission)?;
        Ok(Entrance(inbox))
    }

    #[cold]
    pub(crate) fn bounce<M: Send + 'static>(&self, fault: Fault, message: M) -> Bounced<M>
    where
        B::Mail: Includes<M>,
    {
        Bounced { to: Addr::from_port(self.shared()), fault, message }
    }
}

impl<B: Behavior> Entrance<'_, B> {
    #[inline(always)]
    pub(crate) fn enter<M>(self, message: M) -> Entered<B>
    where
        B::Mail: Includes<M>,
    {
        let Entrance(mut inbox) = self;
        let mut woken = if inbox.wakes_for_mail { inbox.parked.take() } else { None };
        match &mut woken {
            Some(actor) => {
                inbox.mailbox.hand_over();
                actor.hand(B::Mail::wrap(message));
            }
            None => inbox.mailbox.push(message),
        }
        if Traceparent::current().is_some() {
            match &mut woken {
                Some(actor) => actor.hand_trace(),
                None => inbox.trace_newest(),
            }
        }
        Entered { woken, full: inbox.mailbox.is_full() }
    }
}

impl<B: Behavior<Mail: Includes<M>>, M: Send + 'static> Port<M> for Cell<B> {
    fn admit(self: Arc<Self>, message: M, admission: Admission) -> Admitted<M> {
        let Entered { woken, full } = match self.entrance(admission) {
            Ok(entrance) => entrance.enter(message),
            Err(fault) => return Err(self.bounce(fault, message)),
        };
        let overdrawn = full && matches!(admission, Admission::Overdraft | Admission::Forced);
        match woken {
            None => Ok(overdrawn.then(|| Addr::from_port(self))),
            Some(actor) => {
                let full = overdrawn.then(|| Addr::from_port(Arc::clone(&self) as _));
                actor.schedule(self);
                Ok(full)
            }
        }
    }

    fn request(self: Arc<Self>, message: &mut Option<M>) -> Addr<M> {
        if let Ok(entrance) = self.entrance(Admission::IfRoom)
            && let Some(message) = message.take()
            && let Some(actor) = entrance.enter(message).woken
        {
            actor.serve_caller(&self);
        }
        Addr::from_port(self)
    }
}

impl<B: Behavior> Process for Cell<B> {
    fn id(&self) -> ActorId {
        ActorId::new(self.system.number, self.serial)
    }

    fn name(&self) -> &'static str {
        B::type_name()
    }

    fn poll_room(&self, ticket: &mut Option<Ticket>, cx: &mut Context<'_>) -> Poll<()> {
        let mut waker = cx.waker().clone();
        let waiting = match *ticket {
            None => {
                *ticket = waits::for_room(&self.retain(), waker);
                ticket.is_some()
            }
            Some(ticket) => match self.inbox.lock().mailbox.waiter(ticket) {
                Some(Waiter::Task(registered, _)) => {
                    mem::swap(registered, &mut waker);
                    true
                }
                _ => false,
            },
        };
        if waiting { Poll::Pending } else { Poll::Ready(()) }
    }

    fn leave_line(&self, ticket: Ticket) {
        if !self.withdraw(ticket) {
            let mut inbox = self.inbox.lock();
            inbox.mailbox.unreserve();
            let granted = inbox.mailbox.grant();
            drop(inbox);
            self.wake(granted);
        }
    }

    fn poll_request(&self, cx: &mut Context<'_>) -> Poll<Result<Option<Arc<dyn Wait>>, Fault>> {
        // A request that runs on the caller's thread never waits, so a loop of them has to yield.
        ready!(tokio::task::coop::poll_proceed(cx)).made_progress();
        Poll::Ready(match OWNER.try_with(Clone::clone) {
            Ok((owner, pace)) => {
                Ok(Some(Arc::new(waits::for_answer(&owner, &self.retain(), pace)?)))
            }
            Err(_) => Ok(None),
        })
    }

    fn uptime(&self) -> Duration {
        self.system.clock.for_turn().uptime()
    }

    fn timeout(&self, after: Duration) -> Timeout {
        let _runtime = self.system.tokio.enter();
        Box::pin(tokio::time::sleep(after))
    }

    fn unclaimed(&self, reply: Parcel) {
        self.give_custody(Reason::Unclaimed, reply);
    }

    fn reveal(&self, slot: &mut dyn Any) {
        if let Some(slot) = slot.downcast_mut::<Option<Arc<dyn AnyCell>>>() {
            *slot = Some(self.retain());
        }
    }
}
