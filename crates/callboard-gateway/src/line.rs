//! What the cluster and a connection's task share, and the limits that all connections share.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::task::Poll;

use callboard_behavior::Fault;
use callboard_cluster::session::{GoneActor, Interruption, Sink};
use futures_util::task::AtomicWaker;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::Notify;

use crate::outbox::{Batch, Next, Outbox};
use crate::wire::Outgoing;
use crate::{CloseCode, Limits};

/// The most that goes to the socket between two checks for a stall.
const WRITE_BATCH: usize = 64 * 1024;

/// Every connection of one gateway.
pub(crate) struct Exchange {
    pub(crate) limits: Limits,
    pub(crate) shares_traces: bool,
    lines: Mutex<BTreeMap<u64, Arc<Line>>>,
    last_line: AtomicU64,
    queued: AtomicUsize,
}

impl Exchange {
    pub(crate) fn new(limits: Limits, shares_traces: bool) -> Arc<Self> {
        let (lines, last_line, queued) = Default::default();
        Arc::new(Exchange { limits, shares_traces, lines, last_line, queued })
    }

    pub(crate) fn len(&self) -> usize {
        self.lines.lock().len()
    }

    pub(crate) fn open_line(self: &Arc<Self>) -> Result<OpenLine, Fault> {
        let number = self.last_line.fetch_add(1, Ordering::Relaxed);
        let (outbox, gone, writer, reader) = Default::default();
        let line = Arc::new(Line { exchange: Arc::clone(self), outbox, gone, writer, reader });
        let mut lines = self.lines.lock();
        if lines.len() >= self.limits.sessions {
            return Err(Fault::CapacityExceeded);
        }
        lines.insert(number, Arc::clone(&line));
        Ok(OpenLine { line, number })
    }

    /// The longest queues pay for an overdrawn budget. They free an eighth of it, or else each push
    /// to a stalled crowd would search the whole crowd again.
    fn enforce_budget(&self) {
        let (budget, queued) =
            (self.limits.queued_bytes_in_all, || self.queued.load(Ordering::Relaxed));
        if queued() <= budget {
            return;
        }
        // Asked again under the lock, so that two threads do not close clients for one debt.
        let lines = self.lines.lock();
        if queued() <= budget {
            return;
        }
        let mut longest_first: Vec<_> = lines.values().collect();
        longest_first.sort_by_cached_key(|line| Reverse(line.outbox.lock().bytes()));
        for line in longest_first.into_iter().take_while(|_| queued() > budget - budget / 8) {
            line.close(CloseCode::TooSlow);
        }
    }
}

/// A line that counts towards the gateway's limits until this is dropped.
pub(crate) struct OpenLine {
    pub(crate) line: Arc<Line>,
    number: u64,
}

impl Drop for OpenLine {
    fn drop(&mut self) {
        self.line.exchange.lines.lock().remove(&self.number);
        self.line.close(CloseCode::TooSlow);
    }
}

pub(crate) struct Line {
    exchange: Arc<Exchange>,
    outbox: Mutex<Outbox>,
    gone: Mutex<VecDeque<GoneActor>>,
    writer: AtomicWaker,
    reader: Notify,
}

impl Line {
    /// Changes the outbox, keeps the accounts, and wakes whoever the change concerns.
    pub(crate) fn update(&self, update: impl FnOnce(&mut Outbox)) {
        self.change(update);
        self.exchange.enforce_budget();
    }

    fn change(&self, change: impl FnOnce(&mut Outbox)) {
        let closing = self.account(|outbox| {
            change(outbox);
            if outbox.bytes() > self.exchange.limits.queued_bytes {
                outbox.close(CloseCode::TooSlow);
            }
            outbox.closing()
        });
        self.writer.wake();
        if closing.is_some() {
            self.reader.notify_waiters();
        }
    }

    fn account<T>(&self, change: impl FnOnce(&mut Outbox) -> T) -> T {
        let mut outbox = self.outbox.lock();
        let before = outbox.bytes();
        let result = change(&mut outbox);
        if outbox.bytes() != before {
            self.exchange.queued.fetch_add(outbox.bytes().wrapping_sub(before), Ordering::Relaxed);
        }
        result
    }

    pub(crate) fn close(&self, code: CloseCode) {
        self.change(|outbox| outbox.close(code));
    }

    /// Waits for frames to write, or for the code with which to close.
    pub(crate) fn next_write(&self) -> impl Future<Output = Result<Batch, CloseCode>> {
        poll_fn(|context| {
            self.writer.register(context.waker());
            match self.account(|outbox| outbox.next(WRITE_BATCH)) {
                Next::Write(batch) => Poll::Ready(Ok(batch)),
                Next::Close(code) => Poll::Ready(Err(code)),
                Next::Wait => Poll::Pending,
            }
        })
    }

    pub(crate) fn push_frame(&self, mut frame: String) {
        if self.exchange.shares_traces {
            crate::traces::add_to_frame(&mut frame);
        }
        self.update(|outbox| outbox.push(frame));
    }

    pub(crate) fn close_code(&self) -> Option<CloseCode> {
        self.outbox.lock().closing()
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.close_code().is_some()
    }

    pub(crate) async fn closing(&self) {
        self.until(|| self.outbox.lock().closing()).await;
    }

    pub(crate) async fn next_gone_actor(&self) -> GoneActor {
        self.until(|| self.gone.lock().pop_front()).await
    }

    async fn until<T>(&self, ready: impl Fn() -> Option<T>) -> T {
        loop {
            let changed = self.reader.notified();
            if let Some(value) = ready() {
                return value;
            }
            changed.await;
        }
    }
}

impl Sink for Line {
    fn push(&self, name: &str, json: &[u8]) {
        let body = serde_json::from_slice::<&RawValue>(json);
        match body.and_then(|body| Outgoing::new(name, body).text()) {
            Ok(frame) => self.push_frame(frame),
            Err(error) => tracing::warn!(name, %error, "skipped a push that is not JSON"),
        }
    }

    fn answered(&self) {
        self.update(Outbox::answered);
    }

    fn interrupted(&self, why: Interruption) {
        match why {
            Interruption::Superseded => self.close(CloseCode::Superseded),
            Interruption::PushLost => self.close(CloseCode::TooSlow),
            Interruption::NodeEnding => self.close(CloseCode::GoingAway),
            Interruption::ActorGone(actor) => {
                self.gone.lock().push_back(actor);
                self.reader.notify_waiters();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overdrawn_budget_closes_the_longest_queues_until_an_eighth_is_free() {
        let exchange =
            Exchange::new(Limits { queued_bytes_in_all: 100_000, ..Limits::default() }, false);
        let queue = |bytes| {
            let open = exchange.open_line().unwrap();
            open.line.update(|outbox| outbox.push("x".repeat(bytes)));
            open
        };
        let sizes = [5000, 7000].into_iter().chain([5000; 16]).chain([6500, 2000]);
        let lines: Vec<_> = sizes.map(queue).collect();
        let closed: Vec<_> = (0..lines.len()).filter(|at| lines[*at].line.is_closing()).collect();
        assert_eq!(closed, [0, 1, 18]);
    }
}
