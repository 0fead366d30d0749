//! A consumer's messages in the order of their stream, even if some deliveries went astray.

use std::future::ready;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::watch;

use super::{Consumer, Incoming, Stored, Streams};
use crate::BrokerError;
use crate::evaluator::Millis;
use crate::limits::BROKER_PAUSE;

pub(crate) enum Read {
    Message(Incoming),
    /// All that was stored up to this time has come.
    Until(Millis),
}

/// What was delivered to another process, or lost with a connection, comes again only after later
/// messages have. So it is read from the stream first, and is acknowledged when it does come again.
///
/// Each time that is `wanted` is answered with a [`Read::Until`].
pub(crate) fn in_order(
    streams: Arc<dyn Streams>,
    consumer: Consumer,
    deliveries: BoxStream<'static, Incoming>,
    wanted: watch::Receiver<Millis>,
) -> BoxStream<'static, Read> {
    let (early, serial, latest) = (None, None, None);
    let reader =
        Reader { streams, consumer, deliveries, wanted, reached: 0, early, serial, latest };
    stream::unfold(reader, async |mut it| Some((it.next().await?, it))).boxed()
}

struct Reader {
    streams: Arc<dyn Streams>,
    consumer: Consumer,
    deliveries: BoxStream<'static, Incoming>,
    wanted: watch::Receiver<Millis>,
    reached: Millis,
    /// A delivery that others may have to go ahead of.
    early: Option<Incoming>,
    /// That of the last delivery, unless one before it is still unaccounted for.
    serial: Option<u64>,
    /// The greatest sequence that has been passed on.
    latest: Option<u64>,
}

impl Reader {
    async fn next(&mut self) -> Option<Read> {
        while self.early.is_none() {
            let wanted = *self.wanted.borrow_and_update();
            tokio::select! {
                biased;
                delivery = self.deliveries.next() => self.early = Some(delivery?),
                () = ready(()), if wanted > self.reached => return Some(self.reach(wanted).await),
                Ok(()) = self.wanted.changed() => {}
            }
        }
        self.deliver().await.map(Read::Message)
    }

    async fn reach(&mut self, wanted: Millis) -> Read {
        let missed = self.missed(|it| it.at <= wanted).await;
        missed.map(Read::Message).unwrap_or_else(|| {
            self.reached = wanted;
            Read::Until(wanted)
        })
    }

    /// Gives the delivery in hand, or the first message that has to go ahead of it.
    async fn deliver(&mut self) -> Option<Incoming> {
        let Stored { sequence, serial, .. } = *self.early.as_ref()?.stored.as_ref()?;
        let is_unbroken = self.serial.is_some_and(|last| last + 1 == serial);
        if Some(sequence) <= self.latest {
            self.serial = is_unbroken.then_some(serial);
            return self.early.take();
        }
        if !is_unbroken && let Some(missed) = self.missed(|it| it.sequence < sequence).await {
            return Some(missed);
        }
        (self.serial, self.latest) = (Some(serial), Some(sequence));
        self.early.take()
    }

    /// Takes the next message straight from the stream, if it `is_due`.
    async fn missed(&mut self, is_due: impl Fn(&Stored) -> bool) -> Option<Incoming> {
        let next = loop {
            match self.streams.peek(&self.consumer, self.latest).await {
                Err(BrokerError::Unavailable(_)) => tokio::time::sleep(BROKER_PAUSE).await,
                next => break next.ok()??,
            }
        };
        self.latest = Some(next.stored.as_ref().filter(|it| is_due(it))?.sequence);
        Some(next)
    }
}
