//! The far end of an ask or a task. Each settles with its actor exactly once, whatever happens.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use callboard_behavior::host::{Outcome, Pace, Responder};
use callboard_behavior::{Behavior, Failure, Fault, Parcel, Reason, Task};
use futures_util::FutureExt;
use tokio::task::AbortHandle;

use super::ending::survive;
use crate::cell::{AnyCell, Cell};
use crate::lock::Lock;
use crate::signal::{Order, Signal, WorkId};
use crate::trace::{Traced, Traceparent};
use crate::waits::{OWNER, Recorded};

/// Starts a task, and returns what cancels it if it started.
pub(super) type Launch = Box<dyn FnOnce() -> Option<AbortHandle> + Send>;

pub(super) trait Expire: Send + Sync {
    fn expire(&self, fault: Fault);
}

/// An answer that an actor waits for. The reply, a drop and the timeout race, and the first counts.
pub(super) struct Answer<B: Behavior, T> {
    actor: Arc<Cell<B>>,
    id: WorkId,
    /// The asker's, whatever the replier's is.
    trace: Option<Traceparent>,
    open: Lock<Option<Open<B, T>>>,
}

type Open<B, T> = (Finish<B, T>, Option<Recorded>);
type Finish<B, T> = Box<dyn FnOnce(Result<T, Fault>) -> Settled<B> + Send>;
type Settled<B> = Outcome<<B as Behavior>::Fact, <B as Behavior>::Report>;

impl<B: Behavior, T> Answer<B, T> {
    pub(super) fn new(
        actor: Arc<Cell<B>>,
        id: WorkId,
        finish: Finish<B, T>,
        wait: Option<Recorded>,
    ) -> Arc<Self> {
        let (trace, open) = (Traceparent::current(), Lock::new(Some((finish, wait))));
        Arc::new(Answer { actor, id, trace, open })
    }
}

impl<B: Behavior, T> Responder<T> for Answer<B, T> {
    fn respond(&self, answer: Result<T, Fault>) -> Option<T> {
        let open = self.open.lock().take();
        let Some((finish, wait)) = open else { return answer.ok() };
        drop(wait);
        // This is the asker's code in the replier's turn, so a panic has to be taken home.
        let mut outcome = Outcome::Nothing;
        if let Some(failure) = survive(|| outcome = finish(answer)) {
            self.actor.post(Signal::TaskPanicked(failure));
        }
        self.actor.post(Signal::Settled(self.id, outcome).within(self.trace));
        None
    }
}

impl<B: Behavior, T> Expire for Answer<B, T> {
    fn expire(&self, fault: Fault) {
        self.respond(Err(fault));
    }
}

/// A task's promise to settle, which it keeps when it is dropped.
struct Settling<B: Behavior, C: Send + 'static> {
    actor: Arc<Cell<B>>,
    id: WorkId,
    trace: Option<Traceparent>,
    carry: Option<C>,
    outcome: Option<Settled<B>>,
    /// Whether it returned or panicked, as opposed to being cancelled.
    ended: bool,
}

impl<B: Behavior, C: Send + 'static> Drop for Settling<B, C> {
    fn drop(&mut self) {
        // If Tokio itself dropped the task, the mail that it held must not be handled after all.
        if !self.ended {
            self.actor.order(Order::Kill);
        }
        let carry = self.carry.take().filter(|_| size_of::<C>() > 0);
        let interrupted = carry.map(|it| Outcome::Leftover(Reason::Interrupted, Parcel::new(it)));
        let outcome = self.outcome.take().or(interrupted).unwrap_or(Outcome::Nothing);
        self.actor.post(Signal::Settled(self.id, outcome).within(self.trace));
    }
}

pub(super) fn launcher<B: Behavior, T: Task, C: Send + 'static>(
    actor: &Arc<Cell<B>>,
    (id, pace): (WorkId, Pace),
    (task, uses, carry): (T, T::Uses, C),
    finish: impl FnOnce(T::Output, C) -> Settled<B> + Send + 'static,
) -> Launch {
    let actor = Arc::clone(actor);
    let settling = Settling {
        actor: Arc::clone(&actor),
        id,
        trace: Traceparent::current(),
        carry: Some(carry),
        outcome: None,
        ended: false,
    };
    let run = Traced::task(std::any::type_name::<T>(), run(task, uses, pace, finish, settling));
    Box::new(move || {
        if pace != Pace::Background && !actor.may_start_task() {
            survive(|| drop(run));
            return None;
        }
        let tokio = &actor.system.tokio;
        if T::BLOCKS && actor.system.uses_threads {
            // It can be cancelled only while it waits for a thread.
            let runtime = tokio.clone();
            return Some(tokio.spawn_blocking(move || runtime.block_on(run)).abort_handle());
        }
        Some(tokio.spawn(run).abort_handle())
    })
}

/// `settling` is dropped last, so that nothing of a task is left when its actor hears of its end.
async fn run<B: Behavior, T: Task, C: Send + 'static>(
    task: T,
    uses: T::Uses,
    pace: Pace,
    finish: impl FnOnce(T::Output, C) -> Settled<B>,
    mut settling: Settling<B, C>,
) {
    let work = async {
        let output = match pace {
            Pace::Background => task.run(uses).await,
            _ => OWNER.scope((settling.actor.retain(), pace), task.run(uses)).await,
        };
        settling.outcome = settling.carry.take().map(|carry| finish(output, carry));
    };
    if let Err(panic) = AssertUnwindSafe(work).catch_unwind().await {
        settling.actor.post(Signal::TaskPanicked(Failure::from_panic(panic)));
    }
    settling.ended = true;
}
