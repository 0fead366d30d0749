//! The end of a system: orderly first, by force after a deadline.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use callboard_behavior::Exit;

use crate::cell::{AnyCell, Progress};
use crate::registry::Stage;
use crate::signal::Order;
use crate::system::Shared;

/// The proof that a system has nothing left to settle: no actor, no task and no message.
///
/// Only a finished shutdown makes one.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settlement {
    /// Whether anything had to be killed.
    pub forced: bool,
    /// How many values went to custody in the system's whole life.
    pub leftovers: u64,
}

impl Shared {
    /// Starts an orderly shutdown, unless one has begun, and forces it after `deadline`.
    pub(crate) fn begin_shutdown(self: &Arc<Self>, deadline: Duration) {
        if let Some(youngest_first) = self.registry.advance(Stage::Stopping) {
            self.tokio.spawn(stop_in_order(youngest_first));
        }
        let system = Arc::clone(self);
        self.tokio.spawn(async move {
            if tokio::time::timeout(deadline, system.registry.emptied()).await.is_err() {
                system.kill();
                system.registry.emptied().await;
            }
            system.end();
        });
    }

    pub(crate) fn kill(&self) {
        for actor in self.registry.advance(Stage::Killing).unwrap_or_default() {
            actor.order(Order::Kill);
        }
    }

    /// Notes that a kill found something to end. Only the system's own makes its end a forced one.
    pub(crate) fn note_kill(&self) {
        if self.registry.stage() == Stage::Killing {
            self.forced.store(true, Ordering::Relaxed);
        }
    }

    /// Ends the system's own tasks. Actors are left only if Tokio itself is going away.
    pub(crate) fn end(&self) {
        self.kill();
        self.scheduler.close();
        crate::watchdog::forget(self);
        self.ended.set(true);
    }

    pub(crate) async fn settled(&self) -> Settlement {
        self.ended.until(|ended| ended.then_some(())).await;
        Settlement { forced: self.forced.load(Ordering::Relaxed), leftovers: self.custody.count() }
    }
}

/// An actor is usually younger than those it sends to, so they are still there for its last words.
/// Neighbours of one type overlap their cleanup, or a thousand sessions would take turns at it.
async fn stop_in_order(youngest_first: Vec<Arc<dyn AnyCell>>) {
    for alike in youngest_first.chunk_by(|a, b| a.name() == b.name()) {
        for actor in alike {
            let progress = actor.progress();
            actor.order(Order::Stop);
            progress.until(|progress| (!matches!(progress, Progress::Running)).then_some(())).await;
        }
        for actor in alike {
            exit_of(&**actor).await;
        }
    }
}

pub(crate) async fn exit_of(actor: &dyn AnyCell) -> Exit {
    let exit = |progress| if let Progress::Exited(exit) = progress { Some(exit) } else { None };
    actor.progress().until(exit).await
}
