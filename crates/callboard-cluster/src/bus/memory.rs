use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use async_trait::async_trait;
use futures_util::stream::{BoxStream, Stream};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::{Bus, BusError, BusMessage, FilterIndex, check_filter};

const MAX_PAYLOAD: usize = 1024 * 1024;
const SUBSCRIPTION_BACKLOG: usize = 65_536;

/// A bus inside one process, with the default limits of NATS. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct MemoryBus {
    subscriptions: Arc<Subscriptions>,
}

type Subscriptions = Mutex<FilterIndex<mpsc::Sender<BusMessage>>>;

/// It leaves the bus when it is dropped.
struct Subscription {
    filter: String,
    messages: mpsc::Receiver<BusMessage>,
    bus: Weak<Subscriptions>,
}

impl Stream for Subscription {
    type Item = BusMessage;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<BusMessage>> {
        self.messages.poll_recv(cx)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.messages.close();
        if let Some(bus) = self.bus.upgrade() {
            bus.lock().remove(&self.filter, mpsc::Sender::is_closed);
        }
    }
}

impl MemoryBus {
    /// Hands a message to its subscriptions, unchecked. Returns whether there are any.
    #[doc(hidden)]
    pub fn deliver(&self, message: &BusMessage) -> bool {
        let subscriptions = self.subscriptions.lock();
        let matching = subscriptions.matching(&message.subject);
        // A full subscription loses the message, as it does on NATS.
        matching.iter().for_each(|subscription| drop(subscription.try_send(message.clone())));
        !matching.is_empty()
    }
}

#[async_trait]
impl Bus for MemoryBus {
    fn max_payload(&self) -> usize {
        MAX_PAYLOAD
    }

    async fn publish(&self, message: BusMessage) -> Result<(), BusError> {
        message.check(MAX_PAYLOAD)?;
        if !self.deliver(&message)
            && let Some(reply) = message.reply
        {
            self.deliver(&BusMessage { no_responders: true, ..BusMessage::new(reply, "") });
        }
        Ok(())
    }

    async fn subscribe(&self, filter: &str) -> Result<BoxStream<'static, BusMessage>, BusError> {
        check_filter(filter)?;
        let (sender, messages) = mpsc::channel(SUBSCRIPTION_BACKLOG);
        self.subscriptions.lock().insert(filter, sender);
        let bus = Arc::downgrade(&self.subscriptions);
        Ok(Box::pin(Subscription { filter: filter.to_owned(), messages, bus }))
    }
}
