//! Each of the evaluator's actions, carried out.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::outbox::Outgoing;
use super::{Event, Executor};
use crate::evaluator::{Action, Input, Record};
use crate::plan::InteractionPlan;
use crate::{OperationId, Origin, Outcome, Progress};

impl Executor {
    pub(super) fn act(&mut self, id: OperationId, action: Action) {
        match action {
            Action::Survey => {
                self.ask_port(id, async |plan, origin| Input::Surveyed(plan.survey(&origin).await))
            }
            Action::Select(among) => self.ask_port(id, async |plan, origin| {
                Input::Selected(plan.select(among, origin).await)
            }),
            Action::Reduce => {
                let operation = self.evaluator.record(id).and_then(Record::operation);
                let successes = operation.into_iter().flat_map(|it| it.successes());
                let results = successes.map(|(_, result)| result.clone()).collect();
                self.ask_port(id, async |plan, _| Input::Reduced(plan.reduce(results).await));
            }
            Action::Send { attempt, needs_clearance: true } => {
                self.once_stored(id, move |it| it.clear_request(id, attempt));
            }
            Action::Send { attempt, needs_clearance: false } => {
                self.once_stored(id, move |it| it.send_request(id, attempt));
            }
            Action::Stop(attempt) => {
                if let Some(message) = self.addressed(id, attempt).and_then(|it| it.cancellation())
                {
                    self.once_stored(id, move |it| it.outbox.push(Outgoing::Notice(message)));
                }
            }
            Action::Begin => self.feed(id, Input::Begin),
            Action::StartStage(stage) => self.once_stored(id, move |it| it.start_stage(id, stage)),
            Action::CancelStage(stage) => self.cancel_stage(id, stage),
            Action::Changed(index) => self.show(id, |record| Some(record.progress_of(index))),
            Action::Late(index) => self
                .show(id, |record| Some(Progress::Late(record.operation()?.late()[index].clone()))),
            Action::Closed(outcome) => self.closed(id, outcome),
            Action::Forgotten => {
                self.followers.remove(&id);
                self.log.release(id);
            }
        }
    }

    fn ask_port<F>(
        &mut self,
        id: OperationId,
        ask: impl FnOnce(Arc<InteractionPlan>, Arc<Origin>) -> F,
    ) where
        F: Future<Output = Input> + Send + 'static,
    {
        let Some(origin) = self.evaluator.record(id).map(|it| Arc::clone(&it.origin)) else {
            return;
        };
        let Some(plan) = self.context.plans.interactions.get(&origin.name) else { return };
        let answer = ask(Arc::clone(plan), origin);
        self.once_stored(id, move |it| {
            it.spawn(async move |_| Some(Event::Feed(id, answer.await)))
        });
    }

    /// Builds the news only if somebody watches.
    fn show(&mut self, id: OperationId, news: impl FnOnce(&Record) -> Option<Progress>) {
        let watched = self.followers.get(&id).filter(|it| !it.watchers.is_empty());
        if let Some(watchers) = watched.map(|it| it.watchers.clone())
            && let Some(news) = self.evaluator.record(id).and_then(news)
        {
            self.once_stored(id, move |_| watchers.iter().for_each(|it| _ = it.send(news.clone())));
        }
    }

    fn closed(&mut self, id: OperationId, outcome: Arc<Outcome>) {
        self.show(id, |_| Some(Progress::Closed(Outcome::clone(&outcome))));
        let Some(record) = self.evaluator.record(id) else { return };
        let origin = Arc::clone(&record.origin);
        let took = Duration::from_millis(self.now.saturating_sub(record.admitted));
        self.volatile -= usize::from(!record.is_durable);
        let (callers, stages) = match self.followers.get_mut(&id) {
            Some(it) => (std::mem::take(&mut it.callers), std::mem::take(&mut it.stages)),
            None => Default::default(),
        };
        for (run, stage) in stages {
            self.end_stage(run, stage, &outcome);
        }
        self.once_stored(id, move |it| {
            it.observe(&origin, &outcome, Some(took));
            it.deliveries.extend(callers.into_iter().map(|caller| (caller, Arc::clone(&outcome))));
        });
    }

    pub(super) fn observe(&mut self, origin: &Origin, outcome: &Outcome, took: Option<Duration>) {
        let operation = outcome.operation;
        self.context.note_outcome(&origin.name, outcome, took);
        if let Some(observer) = &mut self.observer
            && catch_unwind(AssertUnwindSafe(|| observer(origin, outcome))).is_err()
        {
            tracing::error!(%operation, "the observer of outcomes panicked");
        }
    }
}
