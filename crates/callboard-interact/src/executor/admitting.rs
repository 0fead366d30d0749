//! Calls become operations, and those who wait for them are remembered.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::{Context, Executor};
use crate::evaluator::{Admission, Input};
use crate::outcome::Ending;
use crate::{OperationId, Origin, Outcome, Progress, ReplySubject, Why};

pub(crate) struct Caller {
    pub started: Option<oneshot::Sender<Started>>,
    pub outcome: oneshot::Sender<Arc<Outcome>>,
}

pub(crate) struct Started {
    pub id: OperationId,
    pub origin: Option<Arc<Origin>>,
    pub reply_subjects: Vec<ReplySubject>,
}

impl Caller {
    pub fn reject(self, context: &Context, name: &Arc<str>, outcome: Outcome) {
        context.note_outcome(name, &outcome, None);
        let started = Started { id: outcome.operation, origin: None, reply_subjects: Vec::new() };
        _ = self.outcome.send(Arc::new(outcome));
        _ = self.started.map(|it| it.send(started));
    }
}

#[derive(Default)]
pub(super) struct Followers {
    pub callers: Vec<oneshot::Sender<Arc<Outcome>>>,
    pub watchers: Vec<mpsc::UnboundedSender<Progress>>,
    /// The runs and stages whose work this is.
    pub stages: Vec<(OperationId, usize)>,
}

/// Those who have left are dropped whenever the list would have to grow.
fn add<T>(list: &mut Vec<T>, item: T, has_left: impl Fn(&T) -> bool) {
    if list.len() == list.capacity() {
        list.retain(|it| !has_left(it));
    }
    list.push(item);
}

impl Executor {
    pub(super) fn admit_call(&mut self, id: OperationId, admission: Admission, caller: Caller) {
        if self.is_draining {
            return;
        }
        let name = Arc::clone(&admission.origin.name);
        match self.admit(id, admission, self.has_room()) {
            Ok(id) => self.introduce(id, caller),
            Err(rejection) => caller.reject(&self.context, &name, rejection.of(id)),
        }
    }

    pub(super) fn has_room(&self) -> bool {
        self.evaluator.load() < self.max_operations
    }

    /// Gives the operation that does the work: an earlier one, if the call repeats its key.
    pub(super) fn admit(
        &mut self,
        id: OperationId,
        admission: Admission,
        has_room: bool,
    ) -> Result<OperationId, Ending> {
        match admission.claim.and_then(|claim| self.evaluator.holder(claim)) {
            Some((holder, true)) => return Ok(holder),
            Some((holder, false)) => {
                let why = format!("the key belongs to {holder}, which is a different call");
                return Err(Ending::rejected(Why::Conflict, why));
            }
            None if !has_room => {
                let why = format!("there are {} operations already", self.max_operations);
                return Err(Ending::rejected(Why::Capacity, why));
            }
            None if admission.is_durable && self.log.is_full() => {
                return Err(Ending::rejected(Why::Capacity, "the journal has fallen behind"));
            }
            None => {}
        }
        self.volatile += usize::from(!admission.is_durable);
        self.feed(id, Input::Admit(Box::new(admission)));
        Ok(id)
    }

    pub(super) fn introduce(&mut self, id: OperationId, Caller { started, outcome }: Caller) {
        let Some(record) = self.evaluator.record(id) else { return };
        let (origin, closed) = (Arc::clone(&record.origin), record.outcome.clone());
        match closed {
            Some(closed) => self.once_stored(id, move |_| _ = outcome.send(closed)),
            None => {
                let callers = &mut self.followers.entry(id).or_default().callers;
                add(callers, outcome, oneshot::Sender::is_closed);
            }
        }
        if let Some(started) = started {
            let about =
                Started { id, origin: Some(origin), reply_subjects: self.reply_subjects(id) };
            self.once_stored(id, move |_| _ = started.send(about));
        }
    }

    fn reply_subjects(&self, id: OperationId) -> Vec<ReplySubject> {
        let attempts = (0..).map_while(|attempt| self.addressed(id, attempt));
        let subjects = attempts.take_while(|it| it.plan.request.is_none()).filter_map(|it| {
            let (branch, peer) = (it.operation.branch_of(it.attempt), it.peer());
            Some(ReplySubject {
                branch: branch.into(),
                peer: peer.to_string(),
                subject: it.reply_subject()?,
            })
        });
        subjects.collect()
    }

    pub(super) fn watch(&mut self, id: OperationId, watcher: mpsc::UnboundedSender<Progress>) {
        let Some(missed) = self.evaluator.record(id).map(|it| it.progress()) else { return };
        let watchers = &mut self.followers.entry(id).or_default().watchers;
        add(watchers, watcher.clone(), mpsc::UnboundedSender::is_closed);
        self.once_stored(id, move |_| missed.into_iter().for_each(|it| _ = watcher.send(it)));
    }
}
