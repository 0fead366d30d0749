//! Requests over a bus. The NATS client's own would leak each one that goes unanswered.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use callboard_cluster::bus::{Bus, BusMessage};
use foldhash::HashMap;
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::BrokerError;
use crate::limits::{BROKER_TIMEOUT, MAX_EXCHANGES};

type Waiting = Arc<Mutex<HashMap<u64, oneshot::Sender<BusMessage>>>>;

pub(crate) struct Inbox {
    pub bus: Arc<dyn Bus>,
    prefix: String,
    serial: AtomicU64,
    waiting: Waiting,
    room: Semaphore,
    reader: OnceCell<AbortOnDropHandle<()>>,
}

/// Takes an exchange out of the table however it ends.
struct Place<'a>(&'a Waiting, u64);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}

impl Inbox {
    pub fn new(bus: Arc<dyn Bus>, name: u128) -> Inbox {
        Inbox {
            bus,
            prefix: format!("_INBOX.{name:032x}"),
            serial: AtomicU64::new(0),
            waiting: Waiting::default(),
            room: Semaphore::new(MAX_EXCHANGES),
            reader: OnceCell::new(),
        }
    }

    /// A subject that nobody else uses, and that this inbox does not read.
    pub fn new_subject(&self) -> String {
        format!("{}.own.{}", self.prefix, self.serial.fetch_add(1, Ordering::Relaxed))
    }

    pub async fn request(&self, message: BusMessage) -> Result<BusMessage, BrokerError> {
        let answer = self.exchange(|reply| BusMessage { reply: Some(reply), ..message }).await?;
        match answer.no_responders {
            true => Err(BrokerError::Unavailable("nothing answers; is JetStream enabled?".into())),
            false => Ok(answer),
        }
    }

    /// Succeeds once the broker has all that was published since the bus gave this `connection`.
    pub async fn confirm(&self, connection: u64) -> Result<(), BrokerError> {
        self.exchange(|own| BusMessage::new(own, "")).await?;
        match self.bus.connection() == connection {
            true => Ok(()),
            false => Err(BrokerError::Unavailable("the connection was lost".into())),
        }
    }

    async fn exchange(
        &self,
        addressed: impl FnOnce(String) -> BusMessage,
    ) -> Result<BusMessage, BrokerError> {
        let _room = self.room.acquire().await;
        let (sender, answer) = oneshot::channel();
        let place = Place(&self.waiting, self.serial.fetch_add(1, Ordering::Relaxed));
        self.waiting.lock().insert(place.1, sender);
        let exchange = async {
            self.reader.get_or_try_init(|| self.read()).await?;
            self.bus.publish(addressed(format!("{}.{}", self.prefix, place.1))).await?;
            Ok(answer.await.ok())
        };
        let answer = tokio::time::timeout(BROKER_TIMEOUT, exchange).await;
        let answer: Result<_, BrokerError> = answer.unwrap_or(Ok(None));
        answer?.ok_or_else(|| BrokerError::Unavailable(format!("no answer in {BROKER_TIMEOUT:?}")))
    }

    async fn read(&self) -> Result<AbortOnDropHandle<()>, BrokerError> {
        let mut answers = self.bus.subscribe(&format!("{}.*", self.prefix)).await?;
        let waiting = Arc::clone(&self.waiting);
        Ok(AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(answer) = answers.next().await {
                let serial = answer.subject.rsplit('.').next().and_then(|it| it.parse().ok());
                if let Some(asker) = serial.and_then(|it: u64| waiting.lock().remove(&it)) {
                    _ = asker.send(answer);
                }
            }
        })))
    }
}
