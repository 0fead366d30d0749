use std::any::Any;

use crate::{Acted, Addr, Effect, Fault, Now, Parcel};

/// A type with no values: the mail, fact, effect or report of a behaviour that has none.
pub type Never = std::convert::Infallible;

/// Everything that `B` accepts. An `Addr<Mail<B>>` takes any of its messages.
pub type Mail<B> = <B as Behavior>::Mail;

/// An actor's state and the pure function that advances it.
///
/// `#[behavior]` writes this impl from a block of handlers. Write it by hand for a wrapper around
/// another behaviour.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a behaviour",
    note = "put `#[behavior]` on the `impl {Self}` block that holds its handlers"
)]
pub trait Behavior: Sized + Send + 'static {
    /// What others send. Mail waits in a bounded mailbox.
    type Mail: Send + 'static;
    /// What comes back from its own effects. Facts go ahead of mail, and nothing holds them.
    type Fact: Send + 'static;
    /// What it may ask the runtime to do.
    type Effects: Effect<Self>;
    /// What its tasks use. It is given at spawn and never reaches a handler.
    type Resources: Send + 'static;
    /// What it tells its parent.
    type Report: Send + 'static;

    /// Whether [`Event::Start`] matters to it. If not, it is idle from the moment that it exists.
    const HAS_FIRST_TURN: bool = true;

    /// What logs and metrics call it. A wrapper that means nothing to an operator may give the name
    /// of its inner behaviour.
    fn type_name() -> &'static str {
        std::any::type_name::<Self>()
    }

    /// Decides one turn. `now` is the time of the turn, which costs nothing unless it is used.
    fn transition(&mut self, event: Event<Self::Mail, Self::Fact>, now: &impl Now) -> Acted<Self>;

    /// The event for an `input` that a behaviour is free not to handle, such as a bounce.
    ///
    /// Gives `input` back when there is no handler for it.
    fn optional<I: 'static>(input: I) -> Result<Event<Self::Mail, Self::Fact>, I> {
        Err(input)
    }

    /// Packs mail that will never be handled. A call in it fails now, with `fault`.
    fn abandon_mail(mail: Self::Mail, fault: Fault) -> Parcel {
        let _ = fault;
        Parcel::new(mail)
    }

    /// Packs a fact that will never be handled.
    fn abandon_fact(fact: Self::Fact) -> Parcel {
        Parcel::new(fact)
    }

    /// Packs what the state still holds for others when the actor ends, such as jobs that a killed
    /// pool had accepted. The rest of the state is dropped.
    fn abandon_state(self) -> Vec<Parcel> {
        Vec::new()
    }
}

/// The input of one turn.
#[derive(Debug, PartialEq)]
pub enum Event<M, F> {
    /// The first turn. It brings the actor's own address.
    Start(Addr<M>),
    /// A message from the mailbox.
    Mail(M),
    /// The result of an earlier effect.
    Fact(F),
    /// Someone asked for an orderly stop. The usual answer is [`Actions::finish`]; a behaviour that
    /// continues instead has to stop by itself later. It comes ahead of queued mail, and only
    /// once, unless a wrapper's time limit asks too.
    ///
    /// [`Actions::finish`]: crate::Actions::finish
    StopRequested,
    /// The last turn of an orderly stop, after all mail and all outstanding work. Tasks and asks
    /// that it starts are waited for, and their results are still handled.
    Stopping,
}

impl<M, F> Event<M, F> {
    /// Converts a fact, as a wrapper does for its inner behaviour. Any other event is kept.
    #[inline]
    pub fn try_map_fact<G, E>(self, map: impl FnOnce(F) -> Result<G, E>) -> Result<Event<M, G>, E> {
        Ok(match self {
            Event::Start(me) => Event::Start(me),
            Event::Mail(mail) => Event::Mail(mail),
            Event::Fact(fact) => Event::Fact(map(fact)?),
            Event::StopRequested => Event::StopRequested,
            Event::Stopping => Event::Stopping,
        })
    }

    /// [`Event::try_map_fact`] for a conversion that cannot fail.
    #[inline]
    pub fn map_fact<G>(self, map: impl FnOnce(F) -> G) -> Event<M, G> {
        let Ok(event) = self.try_map_fact(|fact| Ok::<_, Never>(map(fact)));
        event
    }
}

/// A behaviour with a handler for the fact `F`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no handler for `{F}`",
    label = "one of these effects produces it",
    note = "add a method that takes `{F}` to the `#[behavior]` block of `{Self}`"
)]
pub trait Handles<F>: Behavior {
    /// Wraps the fact.
    fn fact(fact: F) -> Self::Fact;
}

/// A closed sum, of mail or of effects, that has `T` among its cases. Every type includes itself.
#[diagnostic::on_unimplemented(
    message = "`{T}` is neither a declared effect nor a message that the receiver handles",
    label = "`{Self}` does not include it",
    note = "a message needs a handler in the receiver's `#[behavior]` block",
    note = "an effect has to be in `#[behavior(effects = ...)]`, alone or in an `#[effects]` enum"
)]
pub trait Includes<T>: Sized {
    /// Wraps the case.
    fn wrap(case: T) -> Self;
    /// The case, if this is the one.
    fn extract(self) -> Option<T>;
}

#[diagnostic::do_not_recommend]
impl<T> Includes<T> for T {
    #[inline]
    fn wrap(case: T) -> T {
        case
    }

    fn extract(self) -> Option<T> {
        Some(self)
    }
}

/// Turns `value` into a `T` if it is one, for [`Behavior::optional`]. The compiler decides which.
#[inline]
pub fn cast<V: 'static, T: 'static>(value: V) -> Result<T, V> {
    let mut slot = Some(value);
    let taken = (&mut slot as &mut dyn Any).downcast_mut::<Option<T>>().and_then(Option::take);
    taken.ok_or_else(|| slot.expect("a value of another type stays in its slot"))
}
