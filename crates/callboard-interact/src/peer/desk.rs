//! A peer's running jobs, and the cancellations that reach them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, Stream, StreamExt};
use tokio::task::{JoinSet, unconstrained};
use tokio_util::sync::CancellationToken;

use super::Withdrawn;
use super::post::{Post, identity};
use crate::broker::Incoming;
use crate::limits::MAX_EARLY_CANCELS;

pub(super) struct Desk {
    post: Arc<Post>,
    max_jobs: usize,
    jobs: JoinSet<Option<Withdrawn>>,
    running: BTreeMap<Withdrawn, CancellationToken>,
    /// Requests and cancellations come by different subscriptions, so either may be read first.
    cancelled: BTreeSet<Withdrawn>,
    cancelled_in_order: VecDeque<Withdrawn>,
}

impl Desk {
    pub fn new(post: Post, max_jobs: usize) -> Desk {
        Desk {
            post: Arc::new(post),
            max_jobs,
            jobs: JoinSet::new(),
            running: BTreeMap::new(),
            cancelled: BTreeSet::new(),
            cancelled_in_order: VecDeque::new(),
        }
    }

    pub async fn run(
        mut self,
        requests: BoxStream<'static, Incoming>,
        mut cancellations: impl Stream<Item = Incoming> + Unpin,
        closing: CancellationToken,
    ) {
        let (mut requests, mut is_closing) = (Some(requests), false);
        let mut closed = std::pin::pin!(closing.cancelled());
        while requests.is_some() || !self.jobs.is_empty() {
            let has_room = requests.is_some() && self.jobs.len() < self.max_jobs;
            tokio::select! {
                biased;
                () = &mut closed, if !is_closing => {
                    is_closing = true;
                    requests = requests.map(|requests| self.only_arrived(requests));
                }
                Some(cancellation) = cancellations.next() => self.cancel(&cancellation),
                Some(done) = self.jobs.join_next() => {
                    done.ok().flatten().and_then(|it| self.running.remove(&it));
                }
                request = async { requests.as_mut()?.next().await }, if has_room => match request {
                    Some(request) => self.take(request),
                    None => requests = None,
                },
            }
        }
        self.post.broker.bus.flush().await;
    }

    /// What a subscription has would be lost with it. What a stream has stays there.
    fn only_arrived(
        &self,
        mut requests: BoxStream<'static, Incoming>,
    ) -> BoxStream<'static, Incoming> {
        let mut arrived = Vec::new();
        while self.post.stream.is_none()
            && let Some(Some(request)) = unconstrained(requests.next()).now_or_never()
        {
            arrived.push(request);
        }
        stream::iter(arrived).boxed()
    }

    fn take(&mut self, request: Incoming) {
        let (identity, cancellation) = (identity(&request.message), CancellationToken::new());
        if let Some(identity) = &identity {
            // A stream delivers again what it has not heard about, as after a restart.
            if self.running.contains_key(identity) {
                return;
            }
            let latest = Withdrawn { attempt: u32::MAX, ..identity.clone() };
            if self.cancelled.range(identity..=&latest).next().is_some() {
                cancellation.cancel();
            }
            self.running.insert(identity.clone(), cancellation.clone());
        }
        let post = Arc::clone(&self.post);
        self.jobs.spawn(async move {
            post.attend(request, cancellation).await;
            identity
        });
    }

    /// A cancellation ends its own attempt, and the earlier ones of its branch.
    fn cancel(&mut self, cancellation: &Incoming) {
        let Some(latest) = identity(&cancellation.message) else { return };
        let first = Withdrawn { attempt: 0, ..latest.clone() };
        self.running.range(&first..=&latest).for_each(|(_, job)| job.cancel());
        if self.cancelled.insert(latest.clone()) {
            self.cancelled_in_order.push_back(latest);
        }
        if self.cancelled.len() > MAX_EARLY_CANCELS {
            self.cancelled_in_order.pop_front().inspect(|it| _ = self.cancelled.remove(it));
        }
    }
}
