//! The broker's streams and journal, and a process's connection to them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use callboard_cluster::bus::BusMessage;
use callboard_interact::simulated::{self, Consumer, Incoming, NamedStream, Stored, Streams};
use callboard_interact::{Broker, BrokerError, Journal, MemoryJournal};
use callboard_runtime::WallClock;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::Machine;
use super::bus::SimulatedBus;
use super::network::{Arrive, Network, Port, Way};

pub(super) struct StreamServer {
    streams: Arc<dyn Streams>,
    journal: MemoryJournal,
}

impl StreamServer {
    pub fn new(network: &Network) -> Arc<Self> {
        let bus = SimulatedBus { network: network.clone(), port: network.open_port("the broker") };
        let streams = simulated::streams(bus, network.stage.unix());
        Arc::new(StreamServer { streams, journal: MemoryJournal::default() })
    }
}

impl Machine {
    /// The broker as this process reaches it. Its streams and journal outlast every mishap.
    pub fn broker(&self) -> Broker {
        let (network, port) = (self.servers.network.clone(), Arc::clone(&self.port));
        let (seed, date) = (network.stage.dice.any().into(), network.stage.unix());
        let storage = Storage { network, port, server: Arc::clone(&self.servers.streams) };
        simulated::broker(self.bus(), storage, seed, date)
    }
}

#[derive(Clone)]
struct Storage {
    network: Network,
    port: Arc<Port>,
    server: Arc<StreamServer>,
}

type Answer<T> = Result<T, BrokerError>;

impl Storage {
    async fn ask<T: Clone + Send + Sync + 'static>(
        &self,
        serve: impl Fn(&StreamServer) -> Option<Answer<T>> + Send + Sync + 'static,
    ) -> Answer<T> {
        let server = Arc::clone(&self.server);
        let answer =
            self.network.call(&self.port, [Way::ToBus, Way::FromBus], move || serve(&server));
        answer.await.unwrap_or_else(|| Err(BrokerError::Unavailable("no answer".to_owned())))
    }

    /// The server's side of a consumer, which lasts until its reader is gone.
    async fn feed(self, consumer: Consumer, reader: mpsc::UnboundedSender<Incoming>) -> Option<()> {
        let messages = self.server.streams.consume(&consumer, 1).await.ok()?;
        let serials = AtomicU64::new(0);
        let delivering = (messages.take_until(reader.closed())).for_each_concurrent(None, |it| {
            self.deliver(&consumer, it, &serials, &reader).map(drop)
        });
        delivering.await;
        Some(())
    }

    /// Sends a message after each `ack_wait` until it is acknowledged. The server may overlook a
    /// request for more time, so it always does.
    async fn deliver(
        &self,
        consumer: &Consumer,
        Incoming { message, stored }: Incoming,
        serials: &AtomicU64,
        reader: &mpsc::UnboundedSender<Incoming>,
    ) -> Option<()> {
        let stored = stored?;
        for _ in (0..consumer.max_deliver.unwrap_or(usize::MAX)).take_while(|_| !reader.is_closed())
        {
            let serial = serials.fetch_add(1, Ordering::Relaxed) + 1;
            let delivery = Incoming {
                message: message.clone(),
                stored: Some(Stored { serial, ..stored.clone() }),
            };
            let reader = reader.clone();
            let arrive: Arrive = Arc::new(move |_| drop(reader.send(delivery.clone())));
            if self.network.send(&self.port, Way::FromBus, Arc::clone(&arrive)) {
                self.network.maybe_repeat(&arrive);
            }
            sleep(consumer.ack_wait).await;
            let unacknowledged =
                self.server.streams.peek(consumer, Some(stored.sequence - 1)).await;
            unacknowledged.ok()??.stored.filter(|it| it.sequence == stored.sequence)?;
        }
        Some(())
    }
}

#[async_trait]
impl Streams for Storage {
    async fn open(&self, stream: &NamedStream) -> Answer<()> {
        let stream = stream.clone();
        self.ask(move |server| server.streams.open(&stream).now_or_never()).await
    }

    async fn declare(&self, consumer: &Consumer) -> Answer<bool> {
        let consumer = consumer.clone();
        self.ask(move |server| server.streams.declare(&consumer).now_or_never()).await
    }

    async fn store(&self, stream: &str, message: BusMessage) -> Answer<()> {
        let stream = stream.to_owned();
        self.ask(move |server| server.streams.store(&stream, message.clone()).now_or_never()).await
    }

    async fn peek(&self, consumer: &Consumer, after: Option<u64>) -> Answer<Option<Incoming>> {
        let consumer = consumer.clone();
        self.ask(move |server| server.streams.peek(&consumer, after).now_or_never()).await
    }

    async fn consume(&self, consumer: &Consumer, _: usize) -> Answer<BoxStream<'static, Incoming>> {
        let (reader, mut deliveries) = mpsc::unbounded_channel();
        let (storage, consumer) = (self.clone(), consumer.clone());
        self.network.on_servers(move || {
            drop(tokio::spawn(storage.clone().feed(consumer.clone(), reader.clone())))
        });
        Ok(stream::poll_fn(move |cx| deliveries.poll_recv(cx)).boxed())
    }

    async fn acknowledge(&self, receipt: String) {
        let streams = Arc::clone(&self.server.streams);
        let acknowledge =
            move |_: &Network| _ = streams.acknowledge(receipt.clone()).now_or_never();
        self.network.send(&self.port, Way::ToBus, Arc::new(acknowledge));
    }

    async fn extend(&self, _receipt: String) {}
}

#[async_trait]
impl Journal for Storage {
    async fn append(&self, name: &str, last: Option<u64>, record: Bytes) -> Answer<Option<u64>> {
        let name = name.to_owned();
        self.ask(move |server| server.journal.append(&name, last, record.clone()).now_or_never())
            .await
    }

    async fn read(&self, name: &str, after: u64) -> Answer<Option<(u64, Bytes)>> {
        let name = name.to_owned();
        self.ask(move |server| server.journal.read(&name, after).now_or_never()).await
    }

    async fn trim(&self, name: &str, before: u64) -> Answer<()> {
        let name = name.to_owned();
        self.ask(move |server| server.journal.trim(&name, before).now_or_never()).await
    }
}
