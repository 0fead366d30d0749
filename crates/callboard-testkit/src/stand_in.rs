//! Addresses and callers that lead nowhere, and compare by a number that the test chooses.

use std::any::Any;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use callboard_behavior::host::Responder;
use callboard_behavior::port::{Admission, Admitted, Port, Process, Ticket, Timeout, Wait};
use callboard_behavior::{ActorId, Addr, Bounced, Call, Fault, ReplyTo, Request};

/// An address that equals every other with this `number`. To a real sender it has stopped.
pub fn addr<M: Send + 'static>(number: u64) -> Addr<M> {
    Addr::from_port(Arc::new(StandIn(number)))
}

/// A call from a caller that equals every other with this `number`.
pub fn call<Q: Request>(number: u64, body: Q) -> Call<Q> {
    Call { body, reply_to: ReplyTo::new(Arc::new(StandIn(number))) }
}

struct StandIn(u64);

impl<R> Responder<R> for StandIn {
    fn respond(&self, _: Result<R, Fault>) -> Option<R> {
        None
    }

    fn label(&self) -> Option<u64> {
        Some(self.0)
    }
}

impl<M: Send + 'static> Port<M> for StandIn {
    fn admit(self: Arc<Self>, message: M, _: Admission) -> Admitted<M> {
        Err(Bounced { to: Addr::from_port(self), fault: Fault::Stopped, message })
    }

    fn request(self: Arc<Self>, _: &mut Option<M>) -> Addr<M> {
        Addr::from_port(self)
    }
}

impl Process for StandIn {
    fn id(&self) -> ActorId {
        ActorId::new(0, self.0)
    }

    fn name(&self) -> &'static str {
        "addr"
    }

    fn poll_room(&self, _: &mut Option<Ticket>, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    fn leave_line(&self, _: Ticket) {}

    fn poll_request(&self, _: &mut Context<'_>) -> Poll<Result<Option<Arc<dyn Wait>>, Fault>> {
        Poll::Ready(Err(Fault::Stopped))
    }

    fn uptime(&self) -> Duration {
        Duration::ZERO
    }

    fn timeout(&self, _: Duration) -> Timeout {
        Box::pin(std::future::pending())
    }

    fn reveal(&self, _: &mut dyn Any) {}
}
