use std::{fmt, ops::Deref, sync::Arc};

use crate::host::{Host, Responder, Scope};
use crate::{Behavior, Effect, Fault, Parcel, Reason};

/// A message that is answered. `#[request(Reply)]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a request",
    note = "name its reply type with `#[request(TheReply)]`"
)]
pub trait Request: Send + 'static {
    /// The type of the answer.
    type Reply: Send + 'static;
}

/// A request on its way to a handler, with the one chance to answer it.
///
/// It dereferences to the request. Dropping it fails the caller at once with [`Fault::Internal`].
#[derive(Debug, PartialEq)]
pub struct Call<Q: Request> {
    /// The request.
    pub body: Q,
    /// Where the answer goes.
    pub reply_to: ReplyTo<Q::Reply>,
}

impl<Q: Request> Call<Q> {
    /// The effect that answers the call.
    #[inline]
    pub fn reply(self, value: Q::Reply) -> Reply<Q> {
        Reply { to: self.reply_to, value }
    }

    /// Fails the caller now, and keeps the request.
    #[doc(hidden)]
    pub fn refuse(self, fault: Fault) -> Q {
        self.reply_to.fail(fault);
        self.body
    }
}

impl<Q: Request> Deref for Call<Q> {
    type Target = Q;

    #[inline]
    fn deref(&self) -> &Q {
        &self.body
    }
}

/// The single-use route back to a caller. Dropping it fails the caller at once.
pub struct ReplyTo<R>(Option<Route<R>>);

enum Route<R> {
    Channel(oneshot::Sender<Result<R, Fault>>),
    Responder(Arc<dyn Responder<R>>),
}

impl<R> ReplyTo<R> {
    #[inline]
    pub(crate) fn channel(sender: oneshot::Sender<Result<R, Fault>>) -> Self {
        ReplyTo(Some(Route::Channel(sender)))
    }

    /// For a runtime: a route that ends in `responder`.
    #[doc(hidden)]
    pub fn new(responder: Arc<dyn Responder<R>>) -> Self {
        ReplyTo(Some(Route::Responder(responder)))
    }

    /// For a runtime: answers now. Returns the value if the caller no longer waits.
    #[doc(hidden)]
    #[inline(always)]
    pub fn send(mut self, value: R) -> Option<R> {
        self.resolve(Ok(value))
    }

    /// For a runtime: fails the caller now.
    #[doc(hidden)]
    pub fn fail(mut self, fault: Fault) {
        self.resolve(Err(fault));
    }

    #[inline(always)]
    pub(crate) fn resolve(&mut self, answer: Result<R, Fault>) -> Option<R> {
        match self.0.take()? {
            Route::Channel(sender) => sender.send(answer).err()?.into_inner().ok(),
            Route::Responder(responder) => responder.respond(answer),
        }
    }

    fn label(&self) -> Option<u64> {
        match &self.0 {
            Some(Route::Responder(responder)) => responder.label(),
            _ => None,
        }
    }
}

impl<R> Drop for ReplyTo<R> {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            self.resolve(Err(Fault::Internal));
        }
    }
}

/// A live route equals only itself. The testkit's routes are equal when their labels are.
impl<R> PartialEq for ReplyTo<R> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.label().is_some() && self.label() == other.label())
    }
}

impl<R> fmt::Debug for ReplyTo<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.label() {
            Some(label) => write!(f, "caller#{label}"),
            None => f.write_str("caller"),
        }
    }
}

/// The effect that answers a call. A reply that nobody waits for any more goes to custody.
#[must_use]
pub struct Reply<Q: Request> {
    /// The caller.
    pub to: ReplyTo<Q::Reply>,
    /// The answer.
    pub value: Q::Reply,
}

impl<B: Behavior, Q: Request> Effect<B> for Reply<Q> {
    #[inline(always)]
    fn perform(self, scope: &mut impl Scope<B>) {
        if let Some(unclaimed) = self.to.send(self.value) {
            scope.host().give_custody(Reason::Unclaimed, Parcel::new(unclaimed));
        }
    }
}

impl<Q: Request<Reply: PartialEq>> PartialEq for Reply<Q> {
    fn eq(&self, other: &Self) -> bool {
        self.to == other.to && self.value == other.value
    }
}

impl<Q: Request<Reply: fmt::Debug>> fmt::Debug for Reply<Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply").field("to", &self.to).field("value", &self.value).finish()
    }
}
