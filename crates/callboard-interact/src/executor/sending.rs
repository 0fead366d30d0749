//! A request's way out: past the dispatch policy, then onto the bus or into a stream.

use std::sync::Arc;

use callboard_cluster::bus::BusMessage;
use callboard_contract::model::{Checkpoint, Retention};

use super::outbox::{Outgoing, dispatched};
use super::{Event, Executor};
use crate::broker::{Consumer, NamedStream};
use crate::evaluator::{Input, Receipt};
use crate::limits::BROKER_PAUSE;
use crate::plan::Addressed;
use crate::{BrokerError, OperationId, wire};

impl Executor {
    pub(super) fn addressed(&self, id: OperationId, attempt: usize) -> Option<Addressed<'_>> {
        let record = self.evaluator.record(id)?;
        let operation = record.operation().filter(|it| attempt < it.attempts().len())?;
        let plan = self.context.plans.interactions.get(&record.origin.name)?;
        Some(Addressed { plan, coordinator: &self.context.name, id, record, operation, attempt })
    }

    pub(super) fn clear_request(&mut self, id: OperationId, attempt: usize) {
        let Some(addressed) = self.addressed(id, attempt) else { return };
        if addressed.plan.request.is_none() || !addressed.plan.asks_at(Checkpoint::Dispatch) {
            return self.send_request(id, attempt);
        }
        let (peer, origin) = (addressed.peer().clone(), Arc::clone(&addressed.record.origin));
        self.spawn(async move |context| {
            let plan = &context.plans.interactions[&origin.name];
            let receipt = match plan.allows_peer(Checkpoint::Dispatch, &peer, &origin).await {
                Ok(true) => return Some(Event::Cleared(id, attempt)),
                Ok(false) => Receipt::Denied,
                Err(why) => Receipt::Failed(why),
            };
            Some(Event::Feed(id, Input::Dispatched { attempt, receipt }))
        });
    }

    pub(super) fn send_request(&mut self, id: OperationId, attempt: usize) {
        let Some(addressed) = self.addressed(id, attempt) else { return };
        match (addressed.request(), addressed.plan.stream.clone()) {
            (None, _) => {}
            (Some(Err(why)), _) => {
                self.context.send(dispatched(id, attempt, Err(BrokerError::Refused(why))));
            }
            (Some(Ok(message)), None) => {
                let needs_receipt = addressed.plan.result.is_none();
                self.outbox.push(Outgoing::Request { message, id, attempt, needs_receipt });
            }
            (Some(Ok(message)), Some(stream)) => {
                // Such a stream drops a message that no consumer is there for.
                let reader = (stream.model.retention == Retention::Interest)
                    .then(|| reader_of(&addressed, &stream))
                    .flatten();
                self.store_request(id, attempt, message, stream, reader);
            }
        }
    }

    /// An outage costs no attempt: the same request is offered again for as long as it is wanted.
    fn store_request(
        &mut self,
        id: OperationId,
        attempt: usize,
        message: BusMessage,
        stream: NamedStream,
        reader: Option<Consumer>,
    ) {
        self.spawn(async move |context| {
            let streams = &context.broker.streams;
            let stored = async {
                if let Some(reader) = reader {
                    streams.declare(&reader).await?;
                }
                streams.store(&stream.name, message).await
            };
            match stored.await {
                Err(BrokerError::Unavailable(_)) => {
                    tokio::time::sleep(BROKER_PAUSE).await;
                    Some(Event::Cleared(id, attempt))
                }
                stored => Some(dispatched(id, attempt, stored)),
            }
        });
    }
}

fn reader_of(addressed: &Addressed<'_>, stream: &NamedStream) -> Option<Consumer> {
    let (subject, _) = addressed.plan.request.as_ref()?;
    Some(Consumer::of_peer(stream, wire::filter_for(subject, "peer", addressed.peer()).ok()?))
}
