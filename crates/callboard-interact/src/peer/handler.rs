//! The ways to do a job: a function, an actor, a global actor or a pool.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use callboard_behavior::atomic::{Execute, Payload};
use callboard_behavior::{Addr, Call, Failure, Request};
use callboard_cluster::{Accepts, Address, Message, Node};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Job, JobError, Withdrawn};
use crate::json;

type Work =
    dyn Fn(Job<Value>, Duration) -> BoxFuture<'static, Result<Value, JobError>> + Send + Sync;
type Pool<Q, R, K = ()> = Addr<Call<Execute<Job<Q>, Result<R, JobError>, K>>>;
type Notice = dyn Fn(Withdrawn) -> BoxFuture<'static, ()> + Send + Sync;

/// What does a peer's work.
///
/// A cancelled function is dropped. An actor or a pool cannot be interrupted, so it is told, and the
/// cancellation is acknowledged only once it has answered the job or dropped it.
#[derive(Clone)]
#[must_use]
pub struct Handler {
    /// It is given the time that an ask may take.
    work: Arc<Work>,
    pub(super) stops_when_dropped: bool,
    pub(super) notice: Option<Arc<Notice>>,
}

impl Handler {
    fn new<Q, R, F>(work: impl Fn(Job<Q>, Duration) -> F + Send + Sync + 'static) -> Handler
    where
        Q: DeserializeOwned,
        R: Serialize,
        F: Future<Output = Result<R, JobError>> + Send + 'static,
    {
        let work = move |job: Job<Value>, patience| {
            let working = job.try_map(|it| json::typed(&it)).map(|job| work(job, patience));
            async { Ok(serde_json::to_value(working.map_err(JobError::permanent)?.await?)?) }
                .boxed()
        };
        Handler { work: Arc::new(work), stops_when_dropped: false, notice: None }
    }

    /// A panic is a transient error.
    pub(super) async fn run(&self, job: Job<Value>, patience: Duration) -> Result<Value, JobError> {
        let working = AssertUnwindSafe(async { (self.work)(job, patience).await });
        let done = working.catch_unwind().await;
        done.unwrap_or_else(|panic| Err(JobError::transient(Failure::from_panic(panic))))
    }

    /// An async function.
    pub fn function<Q, R, F>(work: impl Fn(Job<Q>) -> F + Send + Sync + 'static) -> Handler
    where
        Q: DeserializeOwned,
        R: Serialize,
        F: Future<Output = Result<R, JobError>> + Send + 'static,
    {
        Handler { stops_when_dropped: true, ..Handler::new(move |job, _| work(job)) }
    }

    /// An actor that handles `Call<Job<Q>>`.
    pub fn actor<Q>(actor: Addr<Call<Job<Q>>>) -> Handler
    where
        Q: Request<Reply: Serialize> + DeserializeOwned,
    {
        Handler::new(move |job: Job<Q>, patience| {
            let answer = actor.ask(job).timeout(patience).into_future();
            async { answer.await? }
        })
    }

    /// A global actor or a channel that accepts `Call<Job<Q>>`. `to` picks one for each job.
    pub fn global<Q, A>(node: &Node, to: impl Fn(&Job<Q>) -> A + Send + Sync + 'static) -> Handler
    where
        Q: Message + Request<Reply: Serialize + DeserializeOwned>,
        A: Address<Service: Accepts<Call<Job<Q>>>> + Sync,
    {
        let node = node.clone();
        Handler::new(move |job, patience| {
            let (node, to) = (node.clone(), to(&job));
            async move { node.ask_within(&to, job, patience).await? }
        })
    }

    /// A FIFO pool whose workers take a `Job<Q>`, and complete it with a `Result<R, JobError>`.
    pub fn pool<Q, R>(pool: Pool<Q, R>) -> Handler
    where
        Q: Payload + DeserializeOwned,
        R: Serialize + Send + 'static,
    {
        Handler::keyed_pool(pool, |_| ())
    }

    /// The same for a keyed pool. Jobs with one `key` run one after another.
    pub fn keyed_pool<Q, R, K>(
        pool: Pool<Q, R, K>,
        key: impl Fn(&Job<Q>) -> K + Send + Sync + 'static,
    ) -> Handler
    where
        Q: Payload + DeserializeOwned,
        R: Serialize + Send + 'static,
        K: Send + 'static,
    {
        Handler::new(move |job, patience| {
            let answer = pool.ask(Execute::keyed(key(&job), job)).timeout(patience).into_future();
            async { answer.await?.map_err(JobError::transient)? }
        })
    }

    /// Sends an actor [`Withdrawn`] for each running job that is cancelled.
    pub fn cancelling(self, actor: Addr<Withdrawn>) -> Handler {
        self.on_cancel(move |withdrawn| actor.tell(withdrawn).into_future().map(drop))
    }

    /// Calls a function for each running job that is cancelled, as to tell a global actor.
    pub fn on_cancel<F>(self, tell: impl Fn(Withdrawn) -> F + Send + Sync + 'static) -> Handler
    where
        F: Future<Output = ()> + Send + 'static,
    {
        Handler { notice: Some(Arc::new(move |withdrawn| tell(withdrawn).boxed())), ..self }
    }
}
