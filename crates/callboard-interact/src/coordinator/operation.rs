use std::fmt;
use std::sync::Arc;

use futures_util::future::{BoxFuture, Shared};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot};

use super::Coordinator;
use crate::evaluator::Input;
use crate::executor::{Event, Started};
use crate::{CancelError, Halted, OperationId, Origin, Outcome, Progress};

/// An operation that has been started. Await it for its outcome. Dropping it cancels nothing.
#[derive(Clone)]
pub struct Operation {
    coordinator: Coordinator,
    started: Arc<Started>,
    closed: Shared<oneshot::Receiver<Arc<Outcome>>>,
}

/// Where the result of one branch of a gather is to be sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplySubject {
    /// The branch.
    pub branch: String,
    /// The only peer whose result counts.
    pub peer: String,
    /// The subject, which has a ticket in it: give it to nobody else.
    pub subject: String,
}

impl Operation {
    pub(super) fn new(
        coordinator: Coordinator,
        started: Started,
        closed: oneshot::Receiver<Arc<Outcome>>,
    ) -> Self {
        Operation { coordinator, started: Arc::new(started), closed: closed.shared() }
    }

    /// Its id. A call that repeats a `dedupe` key has the id of the first.
    pub fn id(&self) -> OperationId {
        self.started.id
    }

    /// Who called what. `None` if the call was rejected before it became an operation.
    pub fn origin(&self) -> Option<&Origin> {
        self.started.origin.as_deref()
    }

    /// A gather's reply subjects. Any other pattern has none.
    pub fn reply_subjects(&self) -> &[ReplySubject] {
        &self.started.reply_subjects
    }

    /// Waits for the outcome. It can be asked for any number of times.
    pub async fn outcome(&self) -> Result<Outcome, Halted> {
        let closed = self.closed.clone().await;
        closed.map(Arc::unwrap_or_clone).map_err(|_| self.coordinator.why_halted())
    }

    /// Gives the present state of each branch or stage, then each change, then the outcome, and
    /// then each late result. It ends when the operation is forgotten, or the coordinator halts.
    pub fn watch(&self) -> BoxStream<'static, Progress> {
        let (watcher, changes) = mpsc::unbounded_channel();
        self.coordinator.send(Event::Watch(self.id(), watcher));
        let progress =
            stream::unfold((changes, Some(self.clone())), async |(mut changes, unseen)| {
                match changes.recv().await {
                    Some(closed @ Progress::Closed(_)) => Some((closed, (changes, None))),
                    Some(change) => Some((change, (changes, unseen))),
                    // It was forgotten before the watch began.
                    None => {
                        Some((Progress::Closed(unseen?.outcome().await.ok()?), (changes, None)))
                    }
                }
            });
        progress.boxed()
    }

    /// Cancels it as its own caller. The outcome says whether that came in time.
    pub async fn cancel(&self) -> Result<(), CancelError> {
        self.cancel_by(self.origin().and_then(|it| it.caller.as_deref())).await
    }

    /// Cancels it as somebody else, if the contract's `cancel.by` and its policy allow that.
    pub async fn cancel_as(&self, who: &str) -> Result<(), CancelError> {
        self.cancel_by(Some(who)).await
    }

    async fn cancel_by(&self, who: Option<&str>) -> Result<(), CancelError> {
        let Some(origin) = &self.started.origin else { return Ok(()) };
        let is_allowed = match self.coordinator.0.context.plans.interactions.get(&origin.name) {
            Some(plan) => plan.may_cancel(who, origin).await.map_err(CancelError::Port)?,
            None => who == origin.caller.as_deref(),
        };
        if !is_allowed {
            return Err(CancelError::Denied);
        }
        Ok(self.tell(Input::Cancel).await?)
    }

    /// Says that a peer has lost its membership. Its branches go as `onRevoke` says.
    pub async fn revoke(&self, peer: &str) -> Result<(), Halted> {
        self.tell(Input::Revoke(peer.into())).await
    }

    async fn tell(&self, input: Input) -> Result<(), Halted> {
        let (taken, confirmation) = oneshot::channel();
        self.coordinator.send(Event::Command(self.id(), input, taken));
        confirmation.await.map_err(|_| self.coordinator.why_halted())
    }
}

impl IntoFuture for Operation {
    type Output = Result<Outcome, Halted>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move { self.outcome().await }.boxed()
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Operation").field(&self.id()).finish()
    }
}
