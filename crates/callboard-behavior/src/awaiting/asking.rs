use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use super::Telling;
use crate::host::Responder;
use crate::port::{Admission, Process, Timeout, Wait};
use crate::{Addr, Ask, Bounced, Call, Fault, Includes, Parcel, ReplyTo, Request, Tell};

/// A request that waits for room and then for its reply, within one timeout.
///
/// If it is dropped after the request entered the mailbox, the handler still runs, and its reply
/// goes to custody.
#[must_use = "futures do nothing unless awaited"]
pub struct Asking<Q: Request, M: Send + 'static> {
    /// It goes to the port with the request and comes back, which saves a second reference.
    to: Option<Addr<M>>,
    request: Option<Q>,
    limit: Duration,
    /// When it was enqueued, if it was.
    since: Option<Duration>,
    /// Only while the mailbox is full. It is boxed, so that the future is small enough to move fast.
    sending: Option<Box<Telling<M>>>,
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
        Asking::new(self.to, Some(self.request), self.timeout)
    }
}

impl<Q: Request, M: Includes<Call<Q>> + Send + 'static> Ask<Q, (), M> {
    /// Waits only until the request is in the mailbox, and gives the future of its reply.
    ///
    /// With it one task can keep many requests in flight, in order. The timeout runs from now. The wait
    /// for the reply is not recorded, since anyone may do it or nobody, so a cycle through it ends by
    /// that timeout and not with [`Fault::Deadlock`].
    #[inline]
    pub async fn enqueue(self) -> Result<Asking<Q, M>, Fault> {
        let (sender, receiver) = oneshot::async_channel();
        let mut asking = Asking::new(self.to.clone(), None, self.timeout);
        (asking.reply, asking.since) = (Some(receiver), Some(self.to.process().uptime()));
        let call = M::wrap(Call { body: self.request, reply_to: ReplyTo::channel(sender) });
        if let Err(Bounced { to, message, .. }) = self.to.admit(call, Admission::IfRoom) {
            asking.sending = Some(Box::new(Tell { to, message }.into_future()));
        }
        poll_fn(|cx| match asking.poll_entered(cx) {
            Poll::Pending => asking.poll_timeout(cx).map(Err),
            entered => entered,
        })
        .await?;
        Ok(asking)
    }
}

impl<Q: Request, M: Includes<Call<Q>> + Send + 'static> Asking<Q, M> {
    /// Ready once the request is in the mailbox.
    #[inline(always)]
    fn poll_entered(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Fault>> {
        if self.request.is_some() {
            self.wait = ready!(asked(&self.to).poll_request(cx))?;
        }
        if let Some(body) = self.request.take() {
            let (sender, receiver) = oneshot::async_channel();
            self.reply = Some(receiver);
            // A call in each arm, because merging the two routes would copy them through memory.
            match self.wait.clone() {
                None => self.begin(Call { body, reply_to: ReplyTo::channel(sender) }),
                Some(wait) => {
                    let ending = EndingWait(wait, Mutex::new(Some(ReplyTo::channel(sender))));
                    self.begin(Call { body, reply_to: ReplyTo::new(Arc::new(ending)) });
                }
            }
        }
        if let Some(sending) = &mut self.sending {
            ready!(Pin::new(sending).poll(cx))?;
            self.sending = None;
        }
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn begin(&mut self, call: Call<Q>) {
        let mut unsent = Some(M::wrap(call));
        self.to = self.to.take().map(|to| to.request(&mut unsent));
        if let (Some(message), Some(to)) = (unsent, &self.to) {
            self.sending = Some(Box::new(Tell { to: to.clone(), message }.into_future()));
        }
    }
}

#[inline]
fn asked<M>(to: &Option<Addr<M>>) -> &dyn Process {
    to.as_ref().expect("a port gives the address back").process()
}

impl<Q: Request, M: Send + 'static> Asking<Q, M> {
    #[inline]
    fn new(to: Addr<M>, request: Option<Q>, limit: Duration) -> Self {
        Asking {
            to: Some(to),
            request,
            limit,
            since: None,
            sending: None,
            reply: None,
            timeout: None,
            wait: None,
            answered: false,
        }
    }

    fn poll_timeout(&mut self, cx: &mut Context<'_>) -> Poll<Fault> {
        // A task that is only yielding has made no request yet.
        if self.request.is_some() {
            return Poll::Pending;
        }
        let timeout = self.timeout.get_or_insert_with(|| {
            let asked = asked(&self.to);
            let used = self.since.map(|since| asked.uptime().saturating_sub(since));
            asked.timeout(self.limit.saturating_sub(used.unwrap_or_default()))
        });
        ready!(timeout.as_mut().poll(cx));
        // Now, because the caller may keep this future.
        self.give_up();
        Poll::Ready(Fault::DeadlineExceeded)
    }

    /// Leaves the line, ends the recorded wait, and takes a reply that is already here to custody.
    #[cold]
    fn give_up(&mut self) {
        self.sending = None;
        self.wait.take().inspect(|wait| wait.end());
        let mut cx = Context::from_waker(Waker::noop());
        let unread = self.reply.take().map(|mut reply| Pin::new(&mut reply).poll(&mut cx));
        if let Some(Poll::Ready(Ok(Ok(reply)))) = unread {
            asked(&self.to).unclaimed(Parcel::new(reply));
        }
    }
}

impl<Q: Request, M: Send + 'static> Unpin for Asking<Q, M> {}

impl<Q: Request, M: Includes<Call<Q>> + Send + 'static> Future for Asking<Q, M> {
    type Output = Result<Q::Reply, Fault>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = &mut *self;
        if this.poll_entered(cx)?.is_ready()
            && let reply = this.reply.as_mut().expect("a request is not polled after it ends")
            && let Poll::Ready(answer) = Pin::new(reply).poll(cx)
        {
            this.answered = true;
            // Spelled out, because combinators copy the reply through memory, which stalls.
            return match answer {
                Ok(Ok(reply)) => Poll::Ready(Ok(reply)),
                Ok(Err(fault)) => Poll::Ready(Err(fault)),
                Err(_) => Poll::Ready(Err(Fault::Internal)),
            };
        }
        this.poll_timeout(cx).map(Err)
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
