//! One run of a pipeline. It says which stage may start, and is told how each one ended.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Action, Flow, Input, Millis, Step};
use crate::id::Secret;
use crate::outcome::Ending;
use crate::{OperationId, Outcome, StageReport, StageState, Status, Why};

#[derive(Debug, PartialEq)]
pub(crate) struct Run {
    flow: Arc<Flow>,
    secret: Secret,
    time: Time,
    /// What pointers point into: `/input` and `/stages/NAME/value`.
    document: Value,
    stages: Vec<StageReport>,
    is_closed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Time {
    /// It will have this long.
    Unstarted(Millis),
    Until(Millis),
}

impl Run {
    /// No stage starts until [`Run::advance`], since the run may have to wait for its turn.
    pub(super) fn new(flow: Arc<Flow>, input: Value, secret: Secret, time: Time) -> Run {
        let waiting = |stage| StageReport { stage, state: StageState::Waiting, outcome: None };
        let stages = flow.0.iter().map(|it| waiting(it.stage.clone())).collect();
        let document = json!({ "input": input, "stages": {} });
        Run { flow, secret, time, document, stages, is_closed: false }
    }

    /// Its deadline, while its time is running.
    pub fn due(&self) -> Option<Millis> {
        match self.time {
            Time::Until(deadline) if !self.is_closed => Some(deadline),
            _ => None,
        }
    }

    pub(super) fn apply(&mut self, input: Input, step: &mut Step) {
        if self.due().is_some_and(|due| due <= step.now) {
            self.close(Ending::because(Status::Failed, Why::Deadline), step);
        }
        match input {
            Input::Cancel if !self.is_closed => self.close(Ending::plain(Status::Cancelled), step),
            Input::Begin => {
                if let Time::Unstarted(span) = self.time {
                    self.time = Time::Until(step.now.saturating_add(span));
                    self.advance(step);
                }
            }
            Input::Resume => self.running().for_each(|stage| step.push(Action::StartStage(stage))),
            Input::StageEnded { stage, outcome } if self.is_running(stage) => {
                let report = &mut self.stages[stage];
                let mut state = StageState::Failed;
                if outcome.is_completed() {
                    self.document["stages"][&report.stage] = json!({ "value": outcome.value });
                    state = StageState::Completed;
                }
                report.outcome = Some(*outcome);
                self.set(stage, state, step);
                self.advance(step);
            }
            _ => {}
        }
    }

    /// One pass is enough, because each stage comes after those that it waits for.
    pub(super) fn advance(&mut self, step: &mut Step) {
        if let Time::Unstarted(_) = self.time {
            return step.push(Action::Begin);
        }
        if self.due().is_none_or(|due| due <= step.now) {
            return;
        }
        for stage in 0..self.stages.len() {
            match self.may_start(stage) {
                Some(true) => {
                    self.set(stage, StageState::Running, step);
                    step.push(Action::StartStage(stage));
                }
                Some(false) => self.set(stage, StageState::Skipped, step),
                None => {}
            }
        }
        if self.running().next().is_none() {
            let ending = match self.stages.iter().find(|it| it.state == StageState::Failed) {
                Some(it) => Ending::failed(Why::Stage, format!("`{}` did not complete", it.stage)),
                None => Ending::plain(Status::Completed),
            };
            self.close(ending, step);
        }
    }

    /// For a waiting stage, once it is certain.
    fn may_start(&self, stage: usize) -> Option<bool> {
        let edges = &self.flow.0[stage];
        let joins = edges.after.iter().map(|it| (*it, StageState::Completed));
        let mut is_certain = true;
        for (earlier, needed) in joins.chain(edges.on_failure_of.map(|it| (it, StageState::Failed)))
        {
            match self.stages[earlier].state {
                StageState::Waiting | StageState::Running => is_certain = false,
                state if state == needed => {}
                _ => return (self.stages[stage].state == StageState::Waiting).then_some(false),
            }
        }
        (is_certain && self.stages[stage].state == StageState::Waiting).then_some(true)
    }

    fn set(&mut self, stage: usize, state: StageState, step: &mut Step) {
        self.stages[stage].state = state;
        step.push(Action::Changed(stage));
    }

    fn close(&mut self, ending: Ending, step: &mut Step) {
        for stage in 0..self.stages.len() {
            match self.stages[stage].state {
                StageState::Waiting => self.set(stage, StageState::Skipped, step),
                StageState::Running => {
                    self.set(stage, StageState::Cancelled, step);
                    step.push(Action::CancelStage(stage));
                }
                _ => {}
            }
        }
        (self.is_closed, self.document) = (true, Value::Null);
        let values = self
            .stages
            .iter()
            .filter_map(|it| Some((it.stage.as_str(), it.outcome.as_ref()?.value.clone()?)));
        let value = (ending.status == Status::Completed).then(|| values.collect());
        step.close(Outcome { value, stages: self.stages.clone(), ..ending.of(step.id) });
    }

    pub fn is_running(&self, stage: usize) -> bool {
        self.stages.get(stage).is_some_and(|it| it.state == StageState::Running)
    }

    pub fn running(&self) -> impl Iterator<Item = usize> {
        (0..self.stages.len()).filter(|stage| self.is_running(*stage))
    }

    /// The operation that does a stage's work. A resumed run finds it again under the same id.
    pub fn operation_of(&self, stage: usize) -> OperationId {
        OperationId(self.secret.derive(self.stages[stage].stage.as_bytes()))
    }

    pub fn document(&self) -> &Value {
        &self.document
    }

    pub fn stages(&self) -> &[StageReport] {
        &self.stages
    }
}
