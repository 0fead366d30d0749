use crate::host::{Host, Outcome, Pace, Scope};
use crate::{Behavior, Call, Effect, Handles, Parcel, Provides, Reason, ReplyTo, Request};

/// Async or blocking work, as data that a test can compare. `#[task]` implements it.
///
/// While a task is outstanding its actor's mail is held, in order. If it panics, its actor does.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a task",
    note = "put `#[task]` on an `impl {Self}` block with an `async fn run(self)`"
)]
pub trait Task: Sized + Send + 'static {
    /// The resource that it needs, or [`NoResources`](crate::NoResources).
    type Uses: Send + 'static;
    /// Its result.
    type Output: Send + 'static;

    /// Whether it blocks its thread. It then gets a thread of its own, and cannot be cancelled.
    const BLOCKS: bool = false;

    /// Does the work. It may await anything, and ask other actors.
    fn run(self, uses: Self::Uses) -> impl Future<Output = Self::Output> + Send;

    /// The effect that runs the task and brings back [`Done`].
    fn start(self) -> Run<Self> {
        Run { task: self, carry: (), pace: Pace::Hold }
    }

    /// The effect that runs a task with no result, and so needs no handler.
    fn exec(self) -> Exec<Self>
    where
        Self: Task<Output = ()>,
    {
        Exec { task: self, pace: Pace::Hold }
    }
}

/// The effect that runs a task. Its output comes back as [`Done`], with the value that it carries.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Run<T, C = ()> {
    /// The task.
    pub task: T,
    /// What comes back with the output.
    pub carry: C,
    pace: Pace,
}

/// The output of a task, and the value that it carried.
pub struct Done<T: Task, C = ()>(pub T::Output, pub C);

/// The effect that runs a task with no result.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Exec<T> {
    /// The task.
    pub task: T,
    pace: Pace,
}

/// The effect that runs a task and answers a call with its output.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct ReplyAfter<T: Task> {
    /// The task.
    pub task: T,
    /// The caller.
    pub to: ReplyTo<T::Output>,
    pace: Pace,
}

impl<T> Run<T> {
    /// Carries a value, such as the call being served, to the handler of the output.
    pub fn carrying<C>(self, carry: C) -> Run<T, C> {
        Run { task: self.task, carry, pace: self.pace }
    }
}

impl<T, C> Run<T, C> {
    /// Holds neither mail nor the actor's exit, and is never cancelled. The system still waits for
    /// the task, and takes its output into custody if the actor is gone.
    pub fn in_background(self) -> Self {
        Run { pace: Pace::Background, ..self }
    }
}

impl<Q: Request> Call<Q> {
    /// Answers with the output of `task`: see [`ReplyAfter`].
    pub fn reply_after<T: Task<Output = Q::Reply>>(self, task: T) -> ReplyAfter<T> {
        ReplyAfter { task, to: self.reply_to, pace: Pace::Hold }
    }
}

macro_rules! concurrent {
    ($(impl<$($parameter:ident $(: $bound:path)?),*> $effect:ty;)*) => {$(
        impl<$($parameter $(: $bound)?),*> $effect {
            /// Lets mail go on while fewer than `limit` concurrent tasks and asks are outstanding.
            /// Past the limit, tasks wait their turn.
            ///
            /// # Panics
            /// If `limit` is zero.
            #[track_caller]
            pub fn concurrent(self, limit: u32) -> Self {
                Self { pace: Pace::concurrent(limit), ..self }
            }
        }
    )*};
}

concurrent! {
    impl<T, C> Run<T, C>;
    impl<T> Exec<T>;
    impl<T: Task> ReplyAfter<T>;
}

impl<B, T, C> Effect<B> for Run<T, C>
where
    B: Handles<Done<T, C>, Resources: Provides<T::Uses>>,
    T: Task,
    C: Send + 'static,
{
    fn perform(self, scope: &mut impl Scope<B>) {
        let (lift, uses) = (scope.lift(), scope.provide());
        let finish = move |output, carry| Outcome::Fact(lift(B::fact(Done(output, carry))));
        scope.host().run(self.task, uses, self.pace, self.carry, finish);
    }
}

impl<B: Behavior<Resources: Provides<T::Uses>>, T: Task<Output = ()>> Effect<B> for Exec<T> {
    fn perform(self, scope: &mut impl Scope<B>) {
        let uses = scope.provide();
        scope.host().run(self.task, uses, self.pace, (), |(), ()| Outcome::Nothing);
    }
}

impl<B: Behavior<Resources: Provides<T::Uses>>, T: Task> Effect<B> for ReplyAfter<T> {
    fn perform(self, scope: &mut impl Scope<B>) {
        let (uses, caller) = (scope.provide(), self.to);
        // The caller is captured, not carried, so that it fails at once if the task does.
        scope.host().run(self.task, uses, self.pace, (), |output, ()| match caller.send(output) {
            Some(unclaimed) => Outcome::Leftover(Reason::Unclaimed, Parcel::new(unclaimed)),
            None => Outcome::Nothing,
        });
    }
}
