use crate::host::{Host, Outcome, Scope};
use crate::{ActorId, Addr, Behavior, Effect, Exit, Fault, Handles, Provides};

/// The effect that starts a child. Its life comes back as [`FromChild`], under `key`.
///
/// The child's resources come from the parent's. A parent exits only after its children have: when
/// it ends, it asks them all to stop, youngest first.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Spawn<C, K = ()> {
    /// The parent's name for the child.
    pub key: K,
    /// The child.
    pub child: C,
    capacity: Option<u32>,
}

impl<C, K> Spawn<C, K> {
    /// Starts `child`, and tags what is heard from it with `key`.
    pub fn new(key: K, child: C) -> Self {
        Spawn { key, child, capacity: None }
    }

    /// Bounds the child's mailbox at `capacity` messages, or at 1 if that is zero.
    pub fn capacity(self, capacity: u32) -> Self {
        Spawn { capacity: Some(capacity), ..self }
    }
}

/// News of the child that was spawned under a key.
pub struct FromChild<C: Behavior, K = ()>(pub K, pub ChildEvent<C>);

/// A step in a child's life. `Rejected` comes alone. Otherwise `Created` is first and `Exited` last.
pub enum ChildEvent<C: Behavior> {
    /// The system is full or being killed. The child never ran. It is boxed so that a large child
    /// does not make all news of it large.
    Rejected(Box<C>, Fault),
    /// It exists, and takes mail.
    Created(Addr<C::Mail>),
    /// Its first turn is over, with all the work that held its mail. A child that fails or stops
    /// before then has no such event.
    Started {
        /// Whether a message that it sent on the way was refused and went to custody.
        undelivered: bool,
    },
    /// It sent a [`Report`].
    Reported(C::Report),
    /// It has ended, after its own children.
    Exited(Exit),
}

/// The effect that tells the parent something. With no parent, the report goes to custody.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Report<R>(pub R);

/// The effect that stops a child. It does nothing to an actor that is not this one's child.
#[derive(Debug, PartialEq)]
#[must_use]
pub enum StopChild {
    /// Ask it to finish its mail and its tasks, and stop.
    Orderly(ActorId),
    /// Kill it and its children: their tasks are cancelled, and their mail goes to custody.
    Forced(ActorId),
}

impl<B, C, K> Effect<B> for Spawn<C, K>
where
    B: Handles<FromChild<C, K>, Resources: Provides<C::Resources>>,
    C: Behavior,
    K: Clone + Send + 'static,
{
    fn perform(self, scope: &mut impl Scope<B>) {
        let (lift, resources, key) = (scope.lift(), scope.provide(), self.key);
        let fact = move |event| lift(B::fact(FromChild(key.clone(), event)));
        scope.host().spawn(self.child, resources, self.capacity, fact);
    }
}

impl<B: Behavior<Report = R>, R: Send + 'static> Effect<B> for Report<R> {
    #[inline]
    fn perform(self, scope: &mut impl Scope<B>) {
        scope.host().settle(Outcome::Report(self.0));
    }
}

impl<B: Behavior> Effect<B> for StopChild {
    fn perform(self, scope: &mut impl Scope<B>) {
        match self {
            StopChild::Orderly(child) => scope.host().stop_child(child, false),
            StopChild::Forced(child) => scope.host().stop_child(child, true),
        }
    }
}
