use std::pin::Pin;
use std::task::{Context, Poll};

use crate::port::{Admission, Ticket};
use crate::{Bounced, Fault, Tell};

/// A send that waits for room, in order of arrival. It ends when the message is in the mailbox.
///
/// If it is dropped before then, the message is dropped with it and never delivered.
#[must_use = "futures do nothing unless awaited"]
pub struct Telling<M: Send + 'static> {
    unsent: Option<Tell<M>>,
    ticket: Option<Ticket>,
}

impl<M: Send + 'static> IntoFuture for Tell<M> {
    type Output = Result<(), Bounced<M>>;
    type IntoFuture = Telling<M>;

    #[inline]
    fn into_future(self) -> Telling<M> {
        Telling { unsent: Some(self), ticket: None }
    }
}

impl<M: Send + 'static> Telling<M> {
    /// Stops waiting, and gives the message back unless the send has ended.
    pub fn withdraw(mut self) -> Option<M> {
        self.leave_line();
        self.unsent.take().map(|unsent| unsent.message)
    }

    #[inline]
    fn leave_line(&mut self) {
        if let (Some(unsent), Some(ticket)) = (&self.unsent, self.ticket.take()) {
            unsent.to.process().leave_line(ticket);
        }
    }
}

impl<M: Send + 'static> Unpin for Telling<M> {}

impl<M: Send + 'static> Future for Telling<M> {
    type Output = Result<(), Bounced<M>>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = &mut *self;
        let mut unsent = this.unsent.take().expect("a send is not polled after it ends");
        if this.ticket.is_none() {
            match unsent.to.admit(unsent.message, Admission::IfRoom) {
                Err(Bounced { to, fault: Fault::CapacityExceeded, message }) => {
                    unsent = Tell { to, message };
                }
                settled => return Poll::Ready(settled.map(drop)),
            }
        }
        if unsent.to.process().poll_room(&mut this.ticket, cx).is_pending() {
            this.unsent = Some(unsent);
            return Poll::Pending;
        }
        Poll::Ready(unsent.to.admit(unsent.message, Admission::Reserved).map(drop))
    }
}

impl<M: Send + 'static> Drop for Telling<M> {
    #[inline]
    fn drop(&mut self) {
        self.leave_line();
    }
}
