//! A consumer's messages in the order of their stream, even if some deliveries went astray.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

use super::{Consumer, Incoming, Streams};
use crate::limits::BROKER_PAUSE;

/// What was delivered to another process, or lost with a connection, comes again only after later
/// messages have. So it is read from the stream first, and is acknowledged when it does come again.
pub(crate) fn in_order(
    streams: Arc<dyn Streams>,
    consumer: Consumer,
    deliveries: BoxStream<'static, Incoming>,
) -> BoxStream<'static, Incoming> {
    let reader = Reader { streams, consumer, deliveries, early: None, serial: None, latest: None };
    stream::unfold(reader, async |mut it| Some((it.next().await?, it))).boxed()
}

struct Reader {
    streams: Arc<dyn Streams>,
    consumer: Consumer,
    deliveries: BoxStream<'static, Incoming>,
    /// A delivery that others may have to go ahead of.
    early: Option<Incoming>,
    /// That of the last delivery, unless one before it is still unaccounted for.
    serial: Option<u64>,
    /// The greatest sequence that has been passed on.
    latest: Option<u64>,
}

impl Reader {
    async fn next(&mut self) -> Option<Incoming> {
        let delivery = match self.early.take() {
            Some(early) => early,
            None => self.deliveries.next().await?,
        };
        let stored = delivery.stored.as_ref()?;
        let is_unbroken = self.serial.is_some_and(|last| last + 1 == stored.serial);
        if Some(stored.sequence) <= self.latest {
            self.serial = is_unbroken.then_some(stored.serial);
            return Some(delivery);
        }
        if !is_unbroken
            && let Some(missed) = self.peek().await
            && let Some(sequence) = missed.stored.as_ref().map(|it| it.sequence)
            && sequence < stored.sequence
        {
            (self.early, self.latest) = (Some(delivery), Some(sequence));
            return Some(missed);
        }
        (self.serial, self.latest) = (Some(stored.serial), Some(stored.sequence));
        Some(delivery)
    }

    async fn peek(&mut self) -> Option<Incoming> {
        loop {
            match self.streams.peek(&self.consumer, self.latest).await {
                Ok(next) => return next,
                Err(_) => tokio::time::sleep(BROKER_PAUSE).await,
            }
        }
    }
}
