//! Sends and requests from async code, which awaits the same values that a handler returns.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use crate::host::Responder;
use crate::port::{Admission, Ticket, Timeout, Wait};
use crate::{Addr, Ask, Bounced, Call, Fault, Includes, Parcel, ReplyTo, Request, Tell};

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

/// A request that waits for room and then for its reply, within one timeout.
///
/// If it is dropped after the request entered the mailbox, the handler still runs, and its reply
/// goes to custody.
#[must_use = "futures do nothing unless awaited"]
pub struct Asking<Q: Request, M: Send + 'static> {
    to: Addr<M>,
    request: Option<Q>,
    limit: Duration,
    sending: Option<Telling<M>>,
    reply: Option<oneshot::AsyncReceiver<Result<Q::Reply, Fault>>>,
    // Started only once the request has to wait, so that a quick one never reads the clock.
    timeout: Option<Timeout>,
    wait: Option<Arc<dyn Wait>>,
    answered: bool,
}

impl<Q: Request, M: Includes<Call<Q>> + Send + 'static> IntoFuture for Ask<Q, (), M> {
    type Output = Result<Q::Reply, Fault>;
    type IntoFuture = Asking<Q, M>;

    #[inline]
    fn into_future(self) -> Asking<Q, M> {
        Asking {
            to: self.to,
            request: Some(self.request),
            limit: self.timeout,
            sending: None,
            reply: None,
            timeout: None,
            wait: None,
            answered: false,
        }
    }
}

impl<Q: Request, M: Includes<Call<Q>> + Send + 'static> Asking<Q, M> {
    #[inline]
    fn begin(&mut self, body: Q) -> Result<(), Fault> {
        let (sender, receiver) = oneshot::async_channel();
        let mut reply_to = ReplyTo::channel(sender);
        if let Some(wait) = self.wait.clone() {
            reply_to = ReplyTo::new(Arc::new(EndingWait(wait, Mutex::new(Some(reply_to)))));
        }
        self.reply = Some(receiver);
        // Not through `sending`: reading back what has just been stored there stalls the processor.
        match self.to.clone().admit(M::wrap(Call { body, reply_to }), Admission::Request) {
            Ok(_) => {}
            Err(Bounced { to, fault: Fault::CapacityExceeded, message }) => {
                self.sending = Some(Tell { to, message }.into_future());
            }
            Err(refused) => return Err(refused.fault),
        }
        Ok(())
    }
}

impl<Q: Request, M: Send + 'static> Asking<Q, M> {
    /// Leaves the line, ends the recorded wait, and takes a reply that is already here to custody.
    #[cold]
    fn give_up(&mut self) {
        self.sending = None;
        self.wait.take().inspect(|wait| wait.end());
        let mut cx = Context::from_waker(Waker::noop());
        let unread = self.reply.take().map(|mut reply| Pin::new(&mut reply).poll(&mut cx));
        if let Some(Poll::Ready(Ok(Ok(reply)))) = unread {
            self.to.process().unclaimed(Parcel::new(reply));
        }
    }
}

impl<Q: Request, M: Send + 'static> Unpin for Asking<Q, M> {}

impl<Q: Request, M: Includes<Call<Q>> + Send + 'static> Future for Asking<Q, M> {
    type Output = Result<Q::Reply, Fault>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = &mut *self;
        if this.request.is_some() {
            this.wait = ready!(this.to.process().poll_request(cx))?;
        }
        if let Some(body) = this.request.take() {
            this.begin(body)?;
        }
        if let Some(sending) = &mut this.sending
            && Pin::new(sending).poll(cx)?.is_ready()
        {
            this.sending = None;
        }
        let reply = this.reply.as_mut().expect("a request is not polled after it ends");
        if this.sending.is_none()
            && let Poll::Ready(answer) = Pin::new(reply).poll(cx)
        {
            this.answered = true;
            return match answer {
                Ok(Ok(reply)) => Poll::Ready(Ok(reply)),
                Ok(Err(fault)) => Poll::Ready(Err(fault)),
                Err(_) => Poll::Ready(Err(Fault::Internal)),
            };
        }
        let timeout = this.timeout.get_or_insert_with(|| this.to.process().timeout(this.limit));
        ready!(timeout.as_mut().poll(cx));
        // Now, because the caller may keep this future.
        this.give_up();
        Poll::Ready(Err(Fault::DeadlineExceeded))
    }
}

impl<Q: Request, M: Send + 'static> Drop for Asking<Q, M> {
    #[inline]
    fn drop(&mut self) {
        // An answer has already ended the recorded wait.
        if !self.answered {
            self.give_up();
        }
    }
}

/// Ends a recorded wait at the moment of the reply. If that were left to the caller, the replier
/// could ask back before then and be told, wrongly, that it closes a cycle.
struct EndingWait<R>(Arc<dyn Wait>, Mutex<Option<ReplyTo<R>>>);

impl<R: Send> Responder<R> for EndingWait<R> {
    fn respond(&self, answer: Result<R, Fault>) -> Option<R> {
        self.0.end();
        self.1.lock().ok()?.take()?.resolve(answer)
    }
}
