use std::{error::Error, fmt};

use crate::host::{Host, Outcome, Scope};
use crate::port::Admission;
use crate::{Addr, Behavior, Effect, Event, Fault, Handles, Includes, Parcel, Reason};

/// The effect that sends a message. Async code awaits it instead.
///
/// If the message fills the mailbox, the sender finishes its turn and takes no more mail until there
/// is room. A refused message comes back as [`Bounced`] if the sender handles that, and otherwise
/// goes to custody.
#[derive(Debug, PartialEq)]
#[must_use = "return this effect from a handler, or await it"]
pub struct Tell<M> {
    /// The receiver.
    pub to: Addr<M>,
    /// The message.
    pub message: M,
}

/// The effect that sends a message only if there is room. It never pauses the sender, so one stuck
/// receiver cannot freeze a fan-out. Otherwise the message comes back as [`Bounced`].
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Offer<M> {
    /// The receiver.
    pub to: Addr<M>,
    /// The message.
    pub message: M,
}

/// A message that was not delivered, whole.
#[derive(PartialEq)]
pub struct Bounced<M, To = Addr<M>> {
    /// Where it was going.
    pub to: To,
    /// Why it did not arrive.
    pub fault: Fault,
    /// The message.
    pub message: M,
}

impl<M: Send + 'static> Addr<M> {
    /// Sends a message: see [`Tell`].
    #[inline]
    pub fn tell<T>(&self, message: T) -> Tell<M>
    where
        M: Includes<T>,
    {
        Tell { to: self.clone(), message: M::wrap(message) }
    }

    /// Sends a message if there is room: see [`Offer`].
    #[inline]
    pub fn offer<T>(&self, message: T) -> Offer<M>
    where
        M: Includes<T>,
    {
        Offer { to: self.clone(), message: M::wrap(message) }
    }
}

impl<B: Behavior, M: Send + 'static> Effect<B> for Tell<M> {
    #[inline(always)]
    fn perform(self, scope: &mut impl Scope<B>) {
        if let Err(bounced) = scope.host().send(self.to, self.message) {
            scope.bounce(bounced);
        }
    }
}

impl<B: Handles<Bounced<M>>, M: Send + 'static> Effect<B> for Offer<M> {
    #[inline]
    fn perform(self, scope: &mut impl Scope<B>) {
        if let Err(bounced) = self.to.admit(self.message, Admission::IfRoom) {
            let fact = scope.lift()(B::fact(bounced));
            scope.host().settle(Outcome::Fact(fact));
        }
    }
}

impl<M: Send + 'static, To: 'static> Bounced<M, To> {
    /// For an effect: a fact if `B` handles this bounce, and otherwise the message for custody.
    #[doc(hidden)]
    pub fn outcome<B: Behavior, F>(self, lift: impl Fn(B::Fact) -> F) -> Outcome<F, B::Report> {
        let (fault, reason) = (self.fault, Reason::Undelivered(self.fault));
        match B::optional(self) {
            Ok(Event::Fact(fact)) => Outcome::Fact(lift(fact)),
            // The handler names the bounce through an alias, which made it mail.
            Ok(Event::Mail(mail)) => Outcome::Leftover(reason, B::abandon_mail(mail, fault)),
            Ok(Event::Start(_) | Event::StopRequested | Event::Stopping) => Outcome::Nothing,
            Err(bounced) => Outcome::Leftover(reason, Parcel::new(bounced.message)),
        }
    }
}

// Written by hand so that `?` and `unwrap` work for a message that is not `Debug`.
impl<M, To: fmt::Debug> fmt::Debug for Bounced<M, To> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Bounced");
        fields.field("to", &self.to).field("fault", &self.fault).finish_non_exhaustive()
    }
}

impl<M, To: fmt::Debug> fmt::Display for Bounced<M, To> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a message to {:?} was not delivered: {}", self.to, self.fault)
    }
}

impl<M, To: fmt::Debug> Error for Bounced<M, To> {}

impl<M, To> From<Bounced<M, To>> for Fault {
    fn from(bounced: Bounced<M, To>) -> Fault {
        bounced.fault
    }
}
