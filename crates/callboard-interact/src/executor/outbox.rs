//! Publishes in order, on a task of its own, so that a slow connection stops no timer.

use std::sync::Arc;

use callboard_cluster::bus::BusMessage;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::{Context, Event};
use crate::evaluator::{Input, Receipt};
use crate::limits::BROKER_TIMEOUT;
use crate::{BrokerError, OperationId};

const BATCH: usize = 1024;

pub(super) enum Outgoing {
    Request {
        message: BusMessage,
        id: OperationId,
        attempt: usize,
        needs_receipt: bool,
    },
    /// Nothing depends on whether it arrives.
    Notice(BusMessage),
    Acknowledgements(Vec<String>),
    End,
}

pub(super) struct Outbox {
    queue: mpsc::UnboundedSender<Outgoing>,
    sender: AbortOnDropHandle<()>,
}

impl Outbox {
    pub fn new(context: Arc<Context>) -> Outbox {
        let (queue, queued) = mpsc::unbounded_channel();
        Outbox { queue, sender: AbortOnDropHandle::new(tokio::spawn(send_all(context, queued))) }
    }

    pub fn push(&self, outgoing: Outgoing) {
        _ = self.queue.send(outgoing);
    }

    pub fn acknowledge(&self, receipts: Vec<String>) {
        self.push(Outgoing::Acknowledgements(receipts));
    }

    pub async fn finish(&mut self) {
        self.push(Outgoing::End);
        _ = tokio::time::timeout(2 * BROKER_TIMEOUT, &mut self.sender).await;
    }
}

pub(super) fn dispatched(id: OperationId, attempt: usize, sent: Result<(), BrokerError>) -> Event {
    let receipt = sent.map_or_else(|why| Receipt::Failed(why.to_string()), |()| Receipt::Confirmed);
    Event::Feed(id, Input::Dispatched { attempt, receipt })
}

async fn send_all(context: Arc<Context>, mut queued: mpsc::UnboundedReceiver<Outgoing>) {
    let (broker, mut batch) = (&context.broker, Vec::new());
    while queued.recv_many(&mut batch, BATCH).await > 0 {
        let (connection, mut unconfirmed) = (broker.bus.connection(), Vec::new());
        for outgoing in batch.drain(..) {
            match outgoing {
                Outgoing::Request { message, id, attempt, needs_receipt } => {
                    match broker.bus.publish(message).await {
                        Ok(()) if needs_receipt => unconfirmed.push((id, attempt)),
                        Ok(()) => {}
                        Err(why) => context.send(dispatched(id, attempt, Err(why.into()))),
                    }
                }
                Outgoing::Notice(message) => _ = broker.bus.publish(message).await,
                Outgoing::Acknowledgements(receipts) => {
                    for receipt in receipts {
                        broker.streams.acknowledge(receipt).await;
                    }
                }
                Outgoing::End => return broker.bus.flush().await,
            }
        }
        // One round trip is the receipt of the whole batch.
        if !unconfirmed.is_empty() {
            let context = Arc::clone(&context);
            tokio::spawn(async move {
                let confirmed = context.broker.inbox.confirm(connection).await;
                for (id, attempt) in unconfirmed {
                    context.send(dispatched(id, attempt, confirmed.clone()));
                }
            });
        }
        // A bus in memory never makes this task wait, and its subscribers must get their turn.
        if !queued.is_empty() {
            tokio::task::yield_now().await;
        }
    }
}
