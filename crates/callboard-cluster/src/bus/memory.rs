use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::{Bus, BusError, BusMessage, check_filter};

const MAX_PAYLOAD: usize = 1024 * 1024;
const SUBSCRIPTION_BACKLOG: usize = 65_536;

/// A bus inside one process, with the default limits of NATS. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct MemoryBus {
    subscriptions: Arc<Mutex<Vec<Subscription>>>,
}

#[derive(Debug)]
struct Subscription {
    filter: String,
    messages: mpsc::Sender<BusMessage>,
}

impl MemoryBus {
    /// Hands a message to its subscriptions, unchecked. Returns whether there are any.
    #[doc(hidden)]
    pub fn deliver(&self, message: &BusMessage) -> bool {
        let mut subscriptions = self.subscriptions.lock();
        subscriptions.retain(|subscription| !subscription.messages.is_closed());
        let mut subscribed = false;
        for subscription in subscriptions.iter().filter(|it| matches(&it.filter, &message.subject))
        {
            subscribed = true;
            // A full subscription loses the message, as it does on NATS.
            let _ = subscription.messages.try_send(message.clone());
        }
        subscribed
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
        let (messages, mut received) = mpsc::channel(SUBSCRIPTION_BACKLOG);
        self.subscriptions.lock().push(Subscription { filter: filter.to_owned(), messages });
        Ok(Box::pin(stream::poll_fn(move |cx| received.poll_recv(cx))))
    }
}

fn matches(filter: &str, subject: &str) -> bool {
    let mut tokens = subject.split('.');
    for wanted in filter.split('.') {
        match tokens.next() {
            Some(_) if wanted == ">" => return true,
            Some(token) if wanted == "*" || wanted == token => {}
            _ => return false,
        }
    }
    tokens.next().is_none()
}
