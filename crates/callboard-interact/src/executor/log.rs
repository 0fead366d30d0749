//! Group commit: what is fed while one batch is being written goes into the next.

use std::collections::BTreeSet;

use foldhash::HashMap;
use tokio::sync::mpsc;

use super::Executor;
use crate::OperationId;
use crate::broker::Stored;
use crate::evaluator::{Entry, Input};
use crate::journal::{Batch, encode};
use crate::limits::MAX_UNWRITTEN;

pub(super) type Deferred = Box<dyn FnOnce(&mut Executor) + Send>;

/// What waits for one batch: things to do, and stored messages to acknowledge.
type Waiting = (Vec<Deferred>, Vec<String>);

#[derive(Default)]
pub(super) struct Log {
    /// `None` if nothing is durable.
    writer: Option<mpsc::UnboundedSender<Batch>>,
    entries: Vec<u8>,
    next: Waiting,
    being_written: Option<Waiting>,
    position: u64,
    /// For each durable operation, a position that is not after its admission.
    starts: HashMap<OperationId, u64>,
    oldest: BTreeSet<(u64, OperationId)>,
}

impl Log {
    pub fn open(&mut self, writer: mpsc::UnboundedSender<Batch>, position: u64) {
        (self.writer, self.position) = (Some(writer), position);
    }

    pub fn record(&mut self, entry: &Entry) {
        if let Input::Admit(_) = entry.input {
            self.hold(entry.id, self.position);
        }
        encode(entry, &mut self.entries);
    }

    pub fn hold(&mut self, id: OperationId, start: u64) {
        self.oldest.insert((*self.starts.entry(id).or_insert(start), id));
    }

    pub fn release(&mut self, id: OperationId) {
        if let Some(start) = self.starts.remove(&id) {
            self.oldest.remove(&(start, id));
        }
    }

    pub fn holds(&self, id: OperationId) -> bool {
        self.starts.contains_key(&id)
    }

    pub fn defer(&mut self, then: Deferred) {
        self.next.0.push(then);
    }

    /// Even a message that changed nothing waits for a batch, which proves that this process is
    /// still the coordinator. Otherwise it could swallow its successor's results.
    pub fn acknowledge(&mut self, stored: Option<Stored>) {
        self.next.1.extend(stored.and_then(|it| it.receipt));
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() > MAX_UNWRITTEN
    }

    fn has_next(&self) -> bool {
        !(self.entries.is_empty() && self.next.0.is_empty() && self.next.1.is_empty())
    }

    pub fn is_idle(&self) -> bool {
        self.being_written.is_none() && !self.has_next()
    }

    pub fn flush(&mut self) {
        if let Some(writer) = &self.writer
            && self.being_written.is_none()
            && self.has_next()
        {
            let needed_from = self.oldest.first().map_or(self.position, |(start, _)| *start);
            _ = writer.send(Batch { entries: std::mem::take(&mut self.entries), needed_from });
            self.being_written = Some(std::mem::take(&mut self.next));
        }
    }

    pub fn written(&mut self, position: u64) -> Waiting {
        self.position = position;
        self.being_written.take().unwrap_or_default()
    }
}
