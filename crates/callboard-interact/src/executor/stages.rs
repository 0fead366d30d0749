//! A run's stages become operations and publications, and their ends go back to the run.

use std::sync::Arc;

use callboard_cluster::bus::BusMessage;

use super::{Context, Event, Executor};
use crate::broker::NamedStream;
use crate::evaluator::{Admission, Input, Millis, Record};
use crate::id::Secret;
use crate::limits::BROKER_PAUSE;
use crate::outcome::Ending;
use crate::plan::StageWork;
use crate::{BrokerError, OperationId, Outcome, Status, Why};

impl Executor {
    /// The id of a stage's work, while the run still wants it.
    fn wanted(&self, run: OperationId, stage: usize) -> Option<OperationId> {
        let run = self.evaluator.record(run)?.run()?;
        run.is_running(stage).then(|| run.operation_of(stage))
    }

    /// Follows a stage's work if it has begun already, as it may have under an earlier process.
    pub(super) fn rejoin_stage(&mut self, run: OperationId, stage: usize) -> bool {
        let begun = self.wanted(run, stage).filter(|id| self.evaluator.record(*id).is_some());
        begun.inspect(|id| self.follow(*id, run, stage)).is_some()
    }

    pub(super) fn start_stage(&mut self, run: OperationId, stage: usize) {
        if self.rejoin_stage(run, stage) {
            return;
        }
        let Some((id, record)) = self.wanted(run, stage).zip(self.evaluator.record(run)) else {
            return;
        };
        let Some((plan, state)) =
            self.context.plans.pipelines.get(&record.origin.name).zip(record.run())
        else {
            return;
        };
        let (name, max_message) =
            (&state.stages()[stage].stage, self.context.broker.bus.max_payload());
        let retry_until = state.due().filter(|_| record.is_durable).unwrap_or(0);
        let work = plan.stage_work(name, state.document(), (run, &record.origin), id, max_message);
        self.spawn(async move |context| {
            let ending = match work {
                Ok(StageWork::Run(call)) => {
                    let secret = Secret(context.broker.random.next());
                    let admission = context.plans.admit(call, secret, max_message).await;
                    return Some(Event::Staged(run, stage, admission.map(Box::new)));
                }
                Ok(StageWork::Publish { message, stream }) => {
                    publish(&context, message, stream, retry_until).await
                }
                Err(rejection) => rejection,
            };
            Some(Event::Feed(run, Input::StageEnded { stage, outcome: Box::new(ending.of(id)) }))
        });
    }

    pub(super) fn admit_stage(
        &mut self,
        run: OperationId,
        stage: usize,
        admission: Result<Box<Admission>, Ending>,
    ) {
        let Some(id) = self.wanted(run, stage) else { return };
        // A run that was let in is not then starved of room for its stages.
        match admission.and_then(|admission| self.admit(id, *admission, true)) {
            Ok(id) => self.follow(id, run, stage),
            Err(rejection) => self.end_stage(run, stage, &rejection.of(id)),
        }
    }

    fn follow(&mut self, id: OperationId, run: OperationId, stage: usize) {
        match self.evaluator.record(id).and_then(|it| it.outcome.as_ref()).map(Arc::clone) {
            Some(outcome) => self.end_stage(run, stage, &outcome),
            None => self.followers.entry(id).or_default().stages.push((run, stage)),
        }
    }

    pub(super) fn end_stage(&mut self, run: OperationId, stage: usize, outcome: &Outcome) {
        let Outcome { operation, status, reason, detail, value, .. } = outcome;
        let ending = Ending { status: *status, reason: *reason, detail: detail.clone() };
        // In the journal, `null` and no value read alike.
        let value = value.clone().filter(|it| !it.is_null());
        let outcome = Box::new(Outcome { value, ..ending.of(*operation) });
        let input = Input::StageEnded { stage, outcome };
        if self.is_durable(run) {
            // In the same batch as the work's own end, so that a crash cannot come between them.
            self.feed(run, input);
        } else {
            self.once_stored(*operation, move |it| it.feed(run, input));
        }
    }

    pub(super) fn cancel_stage(&mut self, run: OperationId, stage: usize) {
        if let Some(state) = self.evaluator.record(run).and_then(Record::run) {
            self.feed(state.operation_of(stage), Input::Cancel);
        }
    }
}

async fn publish(
    Context { broker, .. }: &Context,
    message: BusMessage,
    stream: Option<NamedStream>,
    retry_until: Millis,
) -> Ending {
    loop {
        let published = async {
            if let Some(stream) = &stream {
                return broker.streams.store(&stream.name, message.clone()).await;
            }
            let connection = broker.bus.connection();
            broker.bus.publish(message.clone()).await?;
            broker.inbox.confirm(connection).await
        };
        match published.await {
            Ok(()) => return Ending::plain(Status::Completed),
            Err(BrokerError::Unavailable(_)) if broker.clock.now() < retry_until => {
                tokio::time::sleep(BROKER_PAUSE).await;
            }
            Err(why) => return Ending::failed(Why::PartialDispatch, why),
        }
    }
}
