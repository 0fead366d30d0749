//! What a runtime does for effects. Only those who write a new effect or a wrapper need this module.

use std::any::{Any, TypeId};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures_util::Stream;

#[doc(hidden)]
pub use crate::brood::Brood;
use crate::port::Process;
use crate::{
    ActorId, Addr, Behavior, Bounced, ChildEvent, Exit, Fault, Never, Parcel, Provides, Reason,
    ReplyTo, Task,
};

/// A value that asks the runtime to do something for the behaviour `B`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an effect that `{B}` can use",
    note = "put `#[effects]` on an enum to combine several effects"
)]
pub trait Effect<B: Behavior>: Send + 'static {
    /// Does it, with static dispatch.
    fn perform(self, scope: &mut impl Scope<B>);
}

impl<B: Behavior> Effect<B> for Never {
    fn perform(self, _: &mut impl Scope<B>) {
        match self {}
    }
}

/// A conversion that outlives the turn.
pub trait Lift<From, To>: Fn(From) -> To + Copy + Send + Sync + 'static {}

impl<From, To, L: Fn(From) -> To + Copy + Send + Sync + 'static> Lift<From, To> for L {}

/// A host as `B` sees it. `B` is the actor's behaviour, or one wrapped inside it.
pub trait Scope<B: Behavior>: Sized {
    /// The actor.
    type Host: Host<Report = B::Report>;
    /// Turns a fact of `B` into a fact of the actor.
    type Lift: Lift<B::Fact, <Self::Host as Host>::Fact>;

    /// The actor, and the resources of `B`.
    fn parts(&mut self) -> (&mut Self::Host, &B::Resources);

    /// See [`Scope::Lift`].
    fn lift(&self) -> Self::Lift;

    /// The actor.
    #[inline]
    fn host(&mut self) -> &mut Self::Host {
        self.parts().0
    }

    /// A resource of `B`.
    fn provide<R>(&mut self) -> R
    where
        B::Resources: Provides<R>,
    {
        self.parts().1.provide()
    }

    /// Returns a refused message to `B` if it handles the bounce, and to custody if not.
    #[cold]
    fn bounce<M: Send + 'static, To: 'static>(&mut self, bounced: Bounced<M, To>) {
        let outcome = bounced.outcome::<B, _>(self.lift());
        self.host().settle(outcome);
    }

    /// The scope of a behaviour that `B` wraps.
    #[inline]
    fn nest<Inner: Behavior<Report = B::Report>>(
        &mut self,
        resources: impl FnOnce(&B::Resources) -> &Inner::Resources,
        wrap: impl Lift<Inner::Fact, B::Fact>,
    ) -> impl Scope<Inner> {
        let outer = self.lift();
        let (host, all) = self.parts();
        Frame { host, resources: resources(all), lift: move |fact| outer(wrap(fact)) }
    }
}

/// The one implementation of [`Scope`].
pub struct Frame<'a, H, R, L> {
    /// See [`Scope::host`].
    pub host: &'a mut H,
    /// See [`Scope::provide`].
    pub resources: &'a R,
    /// See [`Scope::Lift`].
    pub lift: L,
}

impl<B, H, L> Scope<B> for Frame<'_, H, B::Resources, L>
where
    B: Behavior,
    H: Host<Report = B::Report>,
    L: Lift<B::Fact, H::Fact>,
{
    type Host = H;
    type Lift = L;

    #[inline]
    fn parts(&mut self) -> (&mut H, &B::Resources) {
        (self.host, self.resources)
    }

    #[inline]
    fn lift(&self) -> L {
        self.lift
    }
}

/// What outstanding work does to its actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Mail waits until the work is done. Tasks at this pace run one at a time, in order.
    Hold,
    /// Mail goes on until this much concurrent work is outstanding. Further tasks wait their turn.
    Concurrent(NonZeroU32),
    /// The task holds neither mail nor the actor's exit, and is never cancelled. Its system waits
    /// for it, and takes its result into custody if the actor is gone.
    Background,
}

impl Pace {
    /// [`Pace::Concurrent`] with this limit.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[track_caller]
    pub fn concurrent(limit: u32) -> Pace {
        Pace::Concurrent(NonZeroU32::new(limit).expect("a concurrency limit is at least 1"))
    }
}

/// What a piece of work leaves behind for an actor with facts `F` and reports `R`.
pub enum Outcome<F, R> {
    /// Nothing.
    Nothing,
    /// A fact for the behaviour.
    Fact(F),
    /// A report for the parent.
    Report(R),
    /// A value for custody.
    Leftover(Reason, Parcel),
}

/// The end of a [`ReplyTo`].
pub trait Responder<R>: Send + Sync {
    /// Takes the answer. Returns the value if the caller no longer waits.
    fn respond(&self, answer: Result<R, Fault>) -> Option<R>;

    /// The label of a test's stand-in caller.
    fn label(&self) -> Option<u64> {
        None
    }
}

/// An answer that an actor is about to wait for.
pub struct Expected<'a> {
    /// Whether mail waits too.
    pub pace: Pace,
    /// When to stop waiting. `None` if the one who answers keeps the deadline.
    pub timeout: Option<Duration>,
    /// The local actor that answers, so that a cycle of holds can be found.
    pub from: Option<&'a dyn Process>,
}

/// The name under which a timer or a stream can be replaced or cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label(TypeId, u64);

impl Label {
    /// Numbers are scoped by `T`, so a wrapper's labels never meet those of its inner behaviour.
    pub fn of<T: 'static>(number: u64) -> Self {
        Label(TypeId::of::<T>(), number)
    }
}

/// A running actor, as its effects see it.
pub trait Host: Sized {
    /// The fact type of its outermost behaviour.
    type Fact: Send + 'static;
    /// What it tells its parent.
    type Report: Send + 'static;

    /// Sends a message. If that fills the mailbox, this actor pauses after its turn.
    fn send<M: Send + 'static>(&mut self, to: Addr<M>, message: M) -> Result<(), Bounced<M>>;

    /// Takes an outcome now. A fact is handled before the next mail.
    fn settle(&mut self, outcome: Outcome<Self::Fact, Self::Report>);

    /// Waits for one answer, and settles what `finish` makes of it.
    ///
    /// Returns `None`, having settled [`Fault::Deadlock`], if the wait could never end.
    fn expect<T: Send + 'static>(
        &mut self,
        expected: Expected<'_>,
        finish: impl FnOnce(Result<T, Fault>) -> Outcome<Self::Fact, Self::Report> + Send + 'static,
    ) -> Option<ReplyTo<T>>;

    /// Runs a task, and settles what `finish` makes of its output.
    fn run<T: Task, C: Send + 'static>(
        &mut self,
        task: T,
        uses: T::Uses,
        pace: Pace,
        carry: C,
        finish: impl FnOnce(T::Output, C) -> Outcome<Self::Fact, Self::Report> + Send + 'static,
    );

    /// Brings `fact` after `delay`, in place of any timer with the same label.
    fn set_timer(&mut self, label: Option<Label>, delay: Duration, fact: Self::Fact);

    /// Brings `fact` after `delay`, or hands it to custody if the actor ends first.
    fn defer(&mut self, delay: Duration, fact: Self::Fact);

    /// Cancels a timer. It never fires afterwards, even if it is already due.
    fn cancel_timer(&mut self, label: Label);

    /// Takes facts from a stream whenever the actor takes mail, in place of any with that label.
    fn listen(
        &mut self,
        label: Option<Label>,
        facts: impl Stream<Item = Self::Fact> + Send + 'static,
    );

    /// Drops a stream.
    fn unlisten(&mut self, label: Label);

    /// Starts a child. `capacity` overrides the system's mailbox bound.
    fn spawn<C: Behavior>(
        &mut self,
        child: C,
        resources: C::Resources,
        capacity: Option<u32>,
        fact: impl Fn(ChildEvent<C>) -> Self::Fact + Send + 'static,
    );

    /// Asks a child to stop, or kills it. Does nothing to any other actor.
    fn stop_child(&mut self, child: ActorId, force: bool);

    /// Brings a fact when `target` has exited, in place of any earlier watch on it.
    fn watch(
        &mut self,
        target: &dyn Process,
        fact: impl FnOnce(Exit) -> Self::Fact + Send + 'static,
    );

    /// Ends a watch. Its fact never comes afterwards.
    fn unwatch(&mut self, target: ActorId);

    /// Tells operators that the actor is replacing `count` workers of this type.
    fn note_restarts(&mut self, worker: &'static str, count: usize);

    /// Whether the actor has a timer, a task, an ask, a stream or a child.
    fn is_occupied(&self) -> bool;

    /// What the layer that started this actor attached to it, such as its cluster node.
    fn environment(&self) -> Option<&Environment>;

    /// Hands a value to custody.
    #[cold]
    fn give_custody(&mut self, reason: Reason, parcel: Parcel) {
        self.settle(Outcome::Leftover(reason, parcel));
    }
}

/// See [`Host::environment`]. Children inherit it.
pub type Environment = Arc<dyn Any + Send + Sync>;
