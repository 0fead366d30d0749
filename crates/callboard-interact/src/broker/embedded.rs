//! Streams in memory. Like JetStream, they store whatever is published to their subjects.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use callboard_cluster::bus::{Bus, BusMessage, FilterIndex};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::{Clock, Consumer, Incoming, NamedStream, Stored, Streams};
use crate::evaluator::{Millis, millis};
use crate::limits::MAX_EMBEDDED_MESSAGES;
use crate::{BrokerError, wire};

pub(super) struct EmbeddedStreams {
    bus: Arc<dyn Bus>,
    clock: Clock,
    shelves: Arc<Mutex<BTreeMap<Arc<str>, Shelf>>>,
}

/// One stream. A message stays until it is too old, or every consumer of it has acknowledged it.
#[derive(Default)]
struct Shelf {
    max_age: Option<Millis>,
    last: u64,
    messages: BTreeMap<u64, Kept>,
    readers: BTreeMap<String, Reader>,
    readers_by_filter: FilterIndex<String>,
    _listeners: Vec<AbortOnDropHandle<()>>,
}

struct Kept {
    message: BusMessage,
    at: Millis,
    readers: usize,
}

struct Reader {
    max_deliver: Option<usize>,
    /// How often each has been delivered.
    unacknowledged: BTreeMap<u64, usize>,
    arrivals: Arc<Notify>,
}

impl Shelf {
    fn keep(&mut self, message: BusMessage, now: Millis) {
        let oldest = self.max_age.map_or(0, |age| now.saturating_sub(age));
        while let Some((_, first)) = self.messages.first_key_value()
            && (first.at < oldest || self.messages.len() >= MAX_EMBEDDED_MESSAGES)
            && let Some((sequence, Kept { message, .. })) = self.messages.pop_first()
        {
            self.for_readers_of(&message.subject, |it| _ = it.unacknowledged.remove(&sequence));
        }
        self.last += 1;
        let (sequence, mut readers) = (self.last, 0);
        self.for_readers_of(&message.subject, |reader| {
            reader.offer(sequence);
            readers += 1;
        });
        let message = BusMessage { reply: None, ..message };
        self.messages.insert(sequence, Kept { message, at: now, readers });
    }

    fn for_readers_of(&mut self, subject: &str, mut visit: impl FnMut(&mut Reader)) {
        for name in self.readers_by_filter.matching(subject) {
            self.readers.get_mut(name).map(&mut visit);
        }
    }

    fn next(&self, consumer: &Consumer, after: u64) -> Option<Incoming> {
        let (&sequence, _) =
            self.readers.get(&consumer.name)?.unacknowledged.range(after + 1..).next()?;
        let Kept { message, at, .. } = &self.messages[&sequence];
        let receipt = Some(format!("{}.{}.{sequence}", consumer.stream, consumer.name));
        Some(Incoming {
            message: message.clone(),
            stored: Some(Stored { sequence, serial: sequence, at: *at, receipt }),
        })
    }

    /// The next message, which is given up on if this is the last delivery that it is allowed.
    fn deliver(&mut self, consumer: &Consumer, after: u64) -> Option<Incoming> {
        let next = self.next(consumer, after)?;
        let sequence = next.stored.as_ref()?.sequence;
        let reader = self.readers.get_mut(&consumer.name)?;
        let deliveries = reader.unacknowledged.get_mut(&sequence)?;
        *deliveries += 1;
        if reader.max_deliver == Some(*deliveries) {
            self.acknowledge(&consumer.name, sequence);
        }
        Some(next)
    }

    fn acknowledge(&mut self, consumer: &str, sequence: u64) -> Option<()> {
        self.readers.get_mut(consumer)?.unacknowledged.remove(&sequence)?;
        let kept = self.messages.get_mut(&sequence)?;
        kept.readers -= 1;
        (kept.readers == 0).then(|| _ = self.messages.remove(&sequence))
    }
}

impl Reader {
    fn offer(&mut self, sequence: u64) {
        self.unacknowledged.insert(sequence, 0);
        self.arrivals.notify_waiters();
    }
}

/// Marks a message that was stored directly, so that the listener does not store it again.
const DIRECT: &str = "_STORED";

impl EmbeddedStreams {
    pub fn new(bus: Arc<dyn Bus>, clock: Clock) -> Self {
        EmbeddedStreams { bus, clock, shelves: Arc::default() }
    }

    fn with<T>(&self, stream: &str, visit: impl FnOnce(&mut Shelf) -> T) -> Result<T, BrokerError> {
        let missing = || BrokerError::Refused(format!("there is no stream `{stream}`"));
        self.shelves.lock().get_mut(stream).map(visit).ok_or_else(missing)
    }
}

#[async_trait]
impl Streams for EmbeddedStreams {
    async fn open(&self, stream: &NamedStream) -> Result<(), BrokerError> {
        let mut subscriptions = Vec::new();
        for subject in &stream.model.subjects {
            subscriptions.push(self.bus.subscribe(&subject.filter().to_string()).await?);
        }
        let listen = |mut messages: BoxStream<'static, BusMessage>| {
            let (shelves, name) = (Arc::downgrade(&self.shelves), Arc::clone(&stream.name));
            let clock = self.clock;
            AbortOnDropHandle::new(tokio::spawn(async move {
                while let Some((message, shelves)) = messages.next().await.zip(shelves.upgrade()) {
                    if message.reply.as_deref() != Some(DIRECT)
                        && let Some(shelf) = shelves.lock().get_mut(&name)
                    {
                        shelf.keep(message, clock.now());
                    }
                }
            }))
        };
        self.shelves.lock().entry(Arc::clone(&stream.name)).or_insert_with(|| Shelf {
            max_age: stream.model.max_age.map(millis),
            _listeners: subscriptions.into_iter().map(listen).collect(),
            ..Shelf::default()
        });
        Ok(())
    }

    async fn declare(&self, consumer: &Consumer) -> Result<bool, BrokerError> {
        let invalid = || BrokerError::Refused(format!("{:?} is not a filter", consumer.filter));
        let filter = wire::subjects_of(&consumer.filter).ok_or_else(invalid)?;
        self.with(&consumer.stream, |shelf| {
            let is_new = !shelf.readers.contains_key(&consumer.name);
            if is_new {
                let (unacknowledged, arrivals) = Default::default();
                let max_deliver = consumer.max_deliver;
                let mut reader = Reader { max_deliver, unacknowledged, arrivals };
                for (sequence, kept) in &mut shelf.messages {
                    if filter.parse(&kept.message.subject).is_some() {
                        reader.offer(*sequence);
                        kept.readers += 1;
                    }
                }
                shelf.readers.insert(consumer.name.clone(), reader);
                shelf.readers_by_filter.insert(&consumer.filter, consumer.name.clone());
            }
            is_new
        })
    }

    async fn store(&self, stream: &str, message: BusMessage) -> Result<(), BrokerError> {
        self.bus.publish(BusMessage { reply: Some(DIRECT.to_owned()), ..message.clone() }).await?;
        self.with(stream, |shelf| shelf.keep(message, self.clock.now()))
    }

    async fn peek(
        &self,
        consumer: &Consumer,
        after: Option<u64>,
    ) -> Result<Option<Incoming>, BrokerError> {
        self.with(&consumer.stream, |shelf| shelf.next(consumer, after.unwrap_or(0)))
    }

    async fn consume(
        &self,
        consumer: &Consumer,
        _batch: usize,
    ) -> Result<BoxStream<'static, Incoming>, BrokerError> {
        let arrivals =
            self.with(&consumer.stream, |it| Arc::clone(&it.readers[&consumer.name].arrivals))?;
        let start = (Arc::clone(&self.shelves), consumer.clone(), arrivals, 0);
        let messages = stream::unfold(start, async |(shelves, consumer, arrivals, after)| {
            loop {
                let arrived = Arc::clone(&arrivals).notified_owned();
                let next = shelves.lock().get_mut(&consumer.stream)?.deliver(&consumer, after);
                if let Some(next) = next {
                    let sequence = next.stored.as_ref()?.sequence;
                    return Some((next, (shelves, consumer, arrivals, sequence)));
                }
                arrived.await;
            }
        });
        Ok(messages.boxed())
    }

    async fn acknowledge(&self, receipt: String) {
        if let [stream, consumer, sequence] = receipt.split('.').collect::<Vec<_>>()[..]
            && let Ok(sequence) = sequence.parse()
        {
            _ = self.with(stream, |shelf| shelf.acknowledge(consumer, sequence));
        }
    }

    async fn extend(&self, _receipt: String) {}
}
