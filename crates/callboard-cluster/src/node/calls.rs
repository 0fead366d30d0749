//! Sends and requests from async code.

use std::time::Duration;

use callboard_behavior::{Bounced, Call, DEFAULT_TIMEOUT, Fault, Request};
use callboard_runtime::Traceparent;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::Node;
use crate::frame::Verb;
use crate::limits::SEND_TIMEOUT;
use crate::router::{CallId, Destination, Letter, Sent};
use crate::{Accepts, ActorRef, Address, Kind, Message};

/// Tells a caller how its call ended: with the reply's bytes, or with none for an admitted send.
pub(crate) type Done = Box<dyn FnOnce(Result<&[u8], Fault>) + Send>;

/// `Duration::MAX`, as people write "never", must not overflow.
pub(crate) fn deadline(timeout: Duration) -> Instant {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
    Instant::now() + timeout.min(YEAR)
}

impl Node {
    /// Sends a message to a global actor or a channel. It creates no actor, unless the kind is
    /// `on_demand`.
    ///
    /// It ends when this node has admitted the message, which promises neither delivery nor
    /// handling. It waits up to 5 seconds for a route and for room. A send that fails, or is dropped
    /// while it waits, is never delivered.
    pub async fn tell<A, M>(&self, to: &A, message: M) -> Result<(), Bounced<M, A>>
    where
        A: Address<Service: Accepts<M>>,
        M: Message,
    {
        let destination = to.destination();
        let sent = match self.letter(destination.mail(), &message) {
            Ok(letter) => self.send(&destination, letter).await,
            Err(fault) => Err(fault),
        };
        sent.map_err(|fault| Bounced { to: to.clone(), fault, message })
    }

    /// Makes a request of a global actor or a channel, and waits up to 30 seconds for the reply.
    ///
    /// Nothing is ever handled twice. A timeout, or dropping this future, does not cancel the handler.
    pub async fn ask<A, Q>(&self, to: &A, request: Q) -> Result<Q::Reply, Fault>
    where
        A: Address<Service: Accepts<Call<Q>>>,
        Q: Message + Request<Reply: DeserializeOwned>,
    {
        self.ask_within(to, request, DEFAULT_TIMEOUT).await
    }

    /// [`Node::ask`] with another timeout, which covers the lookup, the admission and the reply.
    pub async fn ask_within<A, Q>(
        &self,
        to: &A,
        request: Q,
        timeout: Duration,
    ) -> Result<Q::Reply, Fault>
    where
        A: Address<Service: Accepts<Call<Q>>>,
        Q: Message + Request<Reply: DeserializeOwned>,
    {
        let to = to.destination();
        let letter = self.letter(to.mail(), &request)?;
        self.request(&to, letter, deadline(timeout), || ()).await
    }

    /// Stops a global actor: it refuses new messages, finishes its mailbox, and leaves its id Missing.
    ///
    /// Returns `false`, having done nothing, if that life of the actor is already over.
    pub async fn stop<K: Kind>(&self, actor: &ActorRef<K>) -> Result<bool, Fault> {
        let deadline = deadline(DEFAULT_TIMEOUT);
        if !self.by(deadline, self.is_alive(actor.place.run)).await? {
            return Ok(false);
        }
        let (to, stop) = (Destination::Place(actor.place), Letter::control(Verb::Stop));
        self.request(&to, stop, deadline, || ()).await
    }

    pub(crate) fn letter<M: Message>(&self, verb: Verb, message: &M) -> Result<Letter, Fault> {
        let body = self.0.cluster.codec.encode(message)?;
        Ok(Letter::new(verb, M::NAME, body).within(Traceparent::current()))
    }

    pub(crate) async fn send(&self, to: &Destination, letter: Letter) -> Result<(), Fault> {
        if !self.may_act() {
            self.fence();
        }
        if self.route(|router| router.try_send(to, &letter)) {
            return Ok(());
        }
        self.wait_for(to, letter, Sent::OneWay, deadline(SEND_TIMEOUT), |sent| sent.map(drop)).await
    }

    /// `on_reply` runs as the reply or the failure arrives, before any frame that follows it is delivered.
    pub(crate) async fn request<R: DeserializeOwned + Send + 'static>(
        &self,
        to: &Destination,
        letter: Letter,
        deadline: Instant,
        on_reply: impl FnOnce() + Send + 'static,
    ) -> Result<R, Fault> {
        let codec = self.0.cluster.codec;
        let read = move |reply: Result<&[u8], Fault>| {
            on_reply();
            codec.decode_reply(reply?)
        };
        self.wait_for(to, letter, Sent::ForReply, deadline, read).await
    }

    async fn wait_for<R: Send + 'static>(
        &self,
        to: &Destination,
        letter: Letter,
        sent: Sent,
        deadline: Instant,
        read: impl FnOnce(Result<&[u8], Fault>) -> Result<R, Fault> + Send + 'static,
    ) -> Result<R, Fault> {
        let (sender, ended) = oneshot::channel();
        let done: Done = Box::new(move |result| drop(sender.send(read(result))));
        let id = self.route(|router| router.call(to, letter, sent, deadline, done));
        let cancels = CancelsWhenDropped(self, id);
        let result = ended.await.unwrap_or(Err(Fault::Internal));
        std::mem::forget(cancels);
        result
    }
}

struct CancelsWhenDropped<'a>(&'a Node, CallId);

impl Drop for CancelsWhenDropped<'_> {
    fn drop(&mut self) {
        self.0.route(|router| router.cancel(self.1));
    }
}
