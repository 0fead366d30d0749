//! What an application holds to start operations.

mod builder;
mod operation;

use std::fmt;
use std::sync::Arc;

use callboard_runtime::Traceparent;
use futures_util::{FutureExt, future};
use tokio::sync::oneshot;
use tokio::task::unconstrained;
use tokio_util::task::AbortOnDropHandle;

pub use self::builder::CoordinatorBuilder;
pub use self::operation::{Operation, ReplySubject};
use crate::executor::{Caller, Context, Event, Started};
use crate::id::Secret;
use crate::{Halted, Interact, OperationId, Origin, Outcome};

/// Starts operations and takes each to its outcome. Clones share it.
///
/// Dropping the last clone, and the last [`Operation`], stops it at once: see [`Self::shutdown`].
#[derive(Clone)]
pub struct Coordinator(Arc<Shared>);

struct Shared {
    context: Arc<Context>,
    resumed: Vec<OperationId>,
    halted: future::Shared<oneshot::Receiver<Halted>>,
    _executor: AbortOnDropHandle<()>,
}

impl Coordinator {
    /// The name that fills `{coordinator}`, and under which its journal is kept.
    pub fn name(&self) -> &str {
        &self.0.context.name
    }

    /// Starts an operation and waits for its outcome. A call that is refused has one too.
    ///
    /// Dropping this future does not cancel an operation that has been admitted.
    pub async fn run(&self, call: Interact) -> Result<Outcome, Halted> {
        let (outcome, closed) = oneshot::channel();
        self.submit(call, Caller { started: None, outcome }).await;
        closed.await.map(Arc::unwrap_or_clone).map_err(|_| self.why_halted())
    }

    /// Starts an operation, and returns once it is admitted or rejected. By then, a durable one is
    /// in the journal.
    pub async fn start(&self, call: Interact) -> Result<Operation, Halted> {
        let ((started, admitted), (outcome, closed)) = (oneshot::channel(), oneshot::channel());
        self.submit(call, Caller { started: Some(started), outcome }).await;
        let started = admitted.await.map_err(|_| self.why_halted())?;
        Ok(Operation::new(self.clone(), started, closed))
    }

    /// The ports are asked here, on the caller's task, so that a slow one delays only its own call.
    async fn submit(&self, mut call: Interact, caller: Caller) {
        let Origin { name, traceparent, .. } = &mut call.origin;
        *traceparent = traceparent.take().or_else(|| Some(Traceparent::current()?.to_string()));
        let name = Arc::clone(name);
        let Context { broker, plans, .. } = &*self.0.context;
        let (id, secret) = (OperationId(broker.random.next()), Secret(broker.random.next()));
        match plans.admit(call, secret, broker.bus.max_payload()).await {
            Ok(admission) => self.send(Event::Admit(id, Box::new(admission), caller)),
            Err(rejection) => caller.reject(&self.0.context, &name, rejection.of(id)),
        }
    }

    /// An operation that is open, or is closed and still kept.
    pub async fn find(&self, id: OperationId) -> Option<Operation> {
        let ((started, found), (outcome, closed)) = (oneshot::channel(), oneshot::channel());
        self.send(Event::Find(id, Caller { started: Some(started), outcome }));
        let started: Started = found.await.ok()?;
        Some(Operation::new(self.clone(), started, closed))
    }

    /// The operations that were in its journal when it started, oldest first, be they open or
    /// closed. Those that are open go on whether or not anyone asks for them.
    pub async fn resumed(&self) -> Vec<Operation> {
        let found = futures_util::future::join_all(self.0.resumed.iter().map(|id| self.find(*id)));
        found.await.into_iter().flatten().collect()
    }

    /// Takes no more calls, waits for the operations that are only in memory, and sends what is
    /// queued. Durable operations that are open are left to the next coordinator of this name.
    pub async fn shutdown(&self) {
        self.send(Event::Shutdown);
        self.halted().await;
    }

    /// Waits until it has stopped, and says why.
    pub async fn halted(&self) -> Halted {
        self.0.halted.clone().await.unwrap_or(Halted::Stopped)
    }

    fn why_halted(&self) -> Halted {
        unconstrained(self.halted()).now_or_never().unwrap_or(Halted::Stopped)
    }

    fn send(&self, event: Event) {
        self.0.context.send(event);
    }
}

impl fmt::Debug for Coordinator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Coordinator").field("name", &self.name()).finish_non_exhaustive()
    }
}
