//! The other side: a peer that takes requests, and answers them.

mod desk;
mod handler;
mod job;
mod post;
mod stand_ins;

use std::num::NonZeroUsize;

use callboard_contract::Contract;
use futures_util::stream;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::desk::Desk;
pub use self::handler::Handler;
pub use self::job::{Job, JobError, Withdrawn};
use self::post::Post;
pub use self::stand_ins::StandIns;
use crate::limits::MAX_JOBS;
use crate::{Broker, SetupError};

/// Stored requests that are fetched ahead wait with their `ackWait` running, so they are few.
const FETCH_AHEAD: usize = 256;

/// A peer that is about to serve.
#[derive(Clone, Debug)]
#[must_use = "nothing runs until `serve`"]
pub struct Responder {
    broker: Broker,
    contract: Contract,
    name: String,
    max_jobs: usize,
}

/// A peer at work. Dropping it stops it at once, as if its process had died.
#[derive(Debug)]
#[must_use = "dropping it stops the peer"]
pub struct Serving {
    closing: CancellationToken,
    desk: AbortOnDropHandle<()>,
}

impl Responder {
    pub(crate) fn new(broker: Broker, contract: Contract, name: String) -> Self {
        Responder { broker, contract, name, max_jobs: MAX_JOBS }
    }

    /// Replaces the limit of 1,024 jobs at once. Further requests wait. With 1 they run in order.
    pub fn max_jobs(self, limit: NonZeroUsize) -> Self {
        Responder { max_jobs: limit.get(), ..self }
    }

    /// Answers an interaction's requests with an async function: see [`Responder::serve_with`].
    pub async fn serve<Q, R, F>(
        &self,
        interaction: &str,
        work: impl Fn(Job<Q>) -> F + Send + Sync + 'static,
    ) -> Result<Serving, SetupError>
    where
        Q: DeserializeOwned,
        R: Serialize,
        F: Future<Output = Result<R, JobError>> + Send + 'static,
    {
        self.serve_with(interaction, Handler::function(work)).await
    }

    /// Answers an interaction's requests, and renews its claims while it works. It returns once the
    /// broker knows that the peer is listening.
    ///
    /// A request does not say which interaction sent it. So this also serves the others that send on
    /// the same channel, and a peer should serve each channel once.
    pub async fn serve_with(
        &self,
        interaction: &str,
        handler: Handler,
    ) -> Result<Serving, SetupError> {
        let Responder { broker, contract, name, max_jobs } = self;
        let post = Post::new(broker.clone(), contract, interaction, Some(name), handler)?;
        Serving::start(post, *max_jobs).await
    }
}

impl Serving {
    async fn start(post: Post, max_jobs: usize) -> Result<Serving, SetupError> {
        let broker = &post.broker;
        if let Some(stream) = &post.stream {
            broker.streams.open(stream).await?;
        }
        let mut cancellations = Vec::new();
        for filter in &post.cancel_filters {
            cancellations.push(broker.listen(filter, None, 0).await?);
        }
        let batch = max_jobs.min(FETCH_AHEAD);
        let requests = broker.listen(&post.filter, post.consumer().as_ref(), batch).await?;
        broker.settle().await?;
        let closing = CancellationToken::new();
        let desk = Desk::new(post, max_jobs);
        let serving = desk.run(requests, stream::select_all(cancellations), closing.clone());
        Ok(Serving { closing, desk: AbortOnDropHandle::new(tokio::spawn(serving)) })
    }

    /// Takes no more requests, and waits until the jobs that it has are done and answered.
    pub async fn stop(self) {
        self.closing.cancel();
        _ = self.desk.await;
    }
}
