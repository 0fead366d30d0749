//! An actor's streams. Its own runner polls them, so no item is read before it can be handled.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

use callboard_behavior::host::Label;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;

use crate::cell::AnyCell;
use crate::signal::Notice;

pub(super) struct Streams<F> {
    open: BTreeMap<u64, Open<F>>,
    labels: BTreeMap<Label, u64>,
    ready: VecDeque<u64>,
    serial: u64,
    /// A stream had the last turn, so mail gets the next.
    had_turn: bool,
}

struct Open<F> {
    facts: BoxStream<'static, F>,
    label: Option<Label>,
    waker: Waker,
    ready: bool,
}

struct StreamWaker(Weak<dyn AnyCell>, u64);

impl Wake for StreamWaker {
    fn wake(self: Arc<Self>) {
        if let Some(actor) = self.0.upgrade() {
            actor.notify(Notice::StreamReady(self.1));
        }
    }
}

impl<F> Default for Streams<F> {
    fn default() -> Self {
        let (open, labels) = (BTreeMap::new(), BTreeMap::new());
        Streams { open, labels, ready: VecDeque::new(), serial: 0, had_turn: false }
    }
}

impl<F> Streams<F> {
    pub(super) fn open(
        &mut self,
        actor: Weak<dyn AnyCell>,
        label: Option<Label>,
        facts: BoxStream<'static, F>,
    ) {
        self.serial += 1;
        if let Some(replaced) = label.and_then(|label| self.labels.insert(label, self.serial)) {
            self.open.remove(&replaced);
        }
        let waker = Waker::from(Arc::new(StreamWaker(actor, self.serial)));
        self.open.insert(self.serial, Open { facts, label, waker, ready: false });
        self.mark_ready(self.serial);
    }

    pub(super) fn close(&mut self, label: Label) {
        if let Some(stream) = self.labels.remove(&label) {
            self.open.remove(&stream);
        }
    }

    pub(super) fn clear(&mut self) {
        *self = Streams { serial: self.serial, ..Streams::default() };
    }

    pub(super) fn mark_ready(&mut self, stream: u64) {
        if let Some(open) = self.open.get_mut(&stream).filter(|open| !open.ready) {
            open.ready = true;
            self.ready.push_back(stream);
        }
    }

    #[inline]
    pub(super) fn any_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// The next item. Streams take turns with each other, and with mail when there is some.
    pub(super) fn next(&mut self, mail_waits: bool) -> Option<F> {
        if std::mem::take(&mut self.had_turn) && mail_waits {
            return None;
        }
        while let Some(stream) = self.ready.pop_front() {
            let Some(open) = self.open.get_mut(&stream) else { continue };
            match open.facts.poll_next_unpin(&mut Context::from_waker(&open.waker)) {
                Poll::Pending => open.ready = false,
                Poll::Ready(Some(fact)) => {
                    self.ready.push_back(stream);
                    self.had_turn = true;
                    return Some(fact);
                }
                Poll::Ready(None) => {
                    let label = self.open.remove(&stream).and_then(|ended| ended.label);
                    label.map(|label| self.labels.remove(&label));
                }
            }
        }
        None
    }
}
