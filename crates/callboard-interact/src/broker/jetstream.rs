//! The JetStream API, which is requests and JSON over any bus.
//!
//! The NATS client's own layer would tie this crate to one bus, and leaks unanswered requests.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use callboard_cluster::bus::BusMessage;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Consumer, Inbox, Incoming, NamedStream, Stored, Streams};
use crate::BrokerError;
use crate::limits::BROKER_PAUSE;

const NO_CONSUMER: u32 = 10014;
const NO_MESSAGE: u32 = 10037;
const NO_STREAM: u32 = 10059;
pub(crate) const WRONG_SEQUENCE: u32 = 10071;

/// How long the server holds a request for messages. One that a restart loses costs twice this.
const PULL: Duration = Duration::from_millis(500);
/// How long a transient consumer outlives its reader.
const LAPSE: Duration = Duration::from_secs(30);
const MAX_UNACKNOWLEDGED: usize = 16_384;

#[derive(Clone)]
pub(crate) struct JetStream {
    inbox: Arc<Inbox>,
}

#[derive(Deserialize)]
struct Refusal {
    error: Option<ApiError>,
}

#[derive(Deserialize)]
struct ApiError {
    code: u16,
    #[serde(default)]
    err_code: u32,
    description: String,
}

impl JetStream {
    pub(super) fn new(inbox: Arc<Inbox>) -> Self {
        JetStream { inbox }
    }

    /// Gives `None` for the one error that the caller expects.
    pub async fn request<T: DeserializeOwned>(
        &self,
        message: BusMessage,
        expected: Option<u32>,
    ) -> Result<Option<T>, BrokerError> {
        let answer = self.inbox.request(message).await?.payload;
        match serde_json::from_slice::<Refusal>(&answer).map_err(unreadable)?.error {
            None => serde_json::from_slice(&answer).map(Some).map_err(unreadable),
            Some(error) if Some(error.err_code) == expected => Ok(None),
            Some(error) if error.code == 503 => Err(BrokerError::Unavailable(error.description)),
            Some(error) => Err(BrokerError::Refused(format!("JetStream: {}", error.description))),
        }
    }

    async fn find<T: DeserializeOwned>(
        &self,
        call: &str,
        body: Value,
        absent: Option<u32>,
    ) -> Result<Option<T>, BrokerError> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.request(BusMessage::new(format!("$JS.API.{call}"), body), absent).await
    }

    pub async fn call(&self, call: &str, body: Value) -> Result<Value, BrokerError> {
        Ok(self.find(call, body, None).await?.unwrap_or_default())
    }

    /// A stream's settings, if it exists.
    pub async fn settings(&self, stream: &str) -> Result<Option<Value>, BrokerError> {
        let info =
            self.find(&format!("STREAM.INFO.{stream}"), Value::Null, Some(NO_STREAM)).await?;
        Ok(info.map(|mut info: Value| info["config"].take()))
    }

    pub async fn existing(&self, stream: &str) -> Result<Value, BrokerError> {
        let missing = format!("there is no stream `{stream}`: run `callboard provision`");
        self.settings(stream).await?.ok_or(BrokerError::Refused(missing))
    }

    async fn consumer(&self, it: &Consumer) -> Result<Option<Value>, BrokerError> {
        let call = format!("CONSUMER.INFO.{}.{}", it.stream, it.name);
        self.find(&call, Value::Null, Some(NO_CONSUMER)).await
    }

    /// The first message after a sequence that matches a filter, as the stream's leader has it.
    pub async fn next(
        &self,
        stream: &str,
        filter: &str,
        after: u64,
    ) -> Result<Option<Incoming>, BrokerError> {
        #[derive(Deserialize)]
        struct Found {
            message: Message,
        }
        #[derive(Deserialize)]
        struct Message {
            subject: String,
            seq: u64,
            time: String,
            hdrs: Option<String>,
            data: Option<String>,
        }
        let body = json!({ "seq": after + 1, "next_by_subj": filter });
        let found = self.find(&format!("STREAM.MSG.GET.{stream}"), body, Some(NO_MESSAGE)).await?;
        let Some(Found { message: found }) = found else { return Ok(None) };
        let decode = |it: Option<String>| BASE64.decode(it.unwrap_or_default()).map_err(unreadable);
        let mut message = BusMessage::new(found.subject, decode(found.data)?);
        for line in String::from_utf8_lossy(&decode(found.hdrs)?).lines().skip(1) {
            let header = line.split_once(':');
            message.headers.extend(header.map(|(name, it)| (name.into(), it.trim().into())));
        }
        let time = humantime::parse_rfc3339(&found.time).map_err(unreadable)?;
        let at = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        Ok(Some(Incoming {
            message,
            stored: Some(Stored { sequence: found.seq, serial: 0, at, receipt: None }),
        }))
    }
}

fn unreadable(why: impl std::fmt::Display) -> BrokerError {
    BrokerError::Unavailable(format!("JetStream's answer is unreadable: {why}"))
}

pub(crate) fn nanos(span: Duration) -> i64 {
    span.as_nanos().try_into().unwrap_or(i64::MAX)
}

pub(crate) fn or_unlimited(limit: Option<usize>) -> i64 {
    limit.map_or(-1, |it| it as i64)
}

#[async_trait]
impl Streams for JetStream {
    async fn open(&self, stream: &NamedStream) -> Result<(), BrokerError> {
        self.existing(&stream.name).await.map(drop)
    }

    async fn declare(&self, it: &Consumer) -> Result<bool, BrokerError> {
        if self.consumer(it).await?.is_some() {
            return Ok(false);
        }
        let mut config = json!({
            "durable_name": it.name, "filter_subject": it.filter, "deliver_policy": "all",
            "ack_policy": "explicit", "ack_wait": nanos(it.ack_wait),
            "max_deliver": or_unlimited(it.max_deliver), "max_ack_pending": MAX_UNACKNOWLEDGED,
        });
        if it.is_transient {
            config["inactive_threshold"] = nanos(LAPSE).into();
        }
        if it.is_transient && it.skips_history {
            // The policy `new` does not say where it began, which `peek` has to know.
            let info = self.call(&format!("STREAM.INFO.{}", it.stream), Value::Null).await?;
            config["deliver_policy"] = "by_start_sequence".into();
            config["opt_start_seq"] = (info["state"]["last_seq"].as_u64().unwrap_or(0) + 1).into();
        }
        let call = format!("CONSUMER.DURABLE.CREATE.{}.{}", it.stream, it.name);
        match self.call(&call, json!({ "stream_name": it.stream, "config": config })).await {
            Err(BrokerError::Refused(why)) => {
                Err(BrokerError::Refused(format!("{why}, for `{}` on `{}`", it.filter, it.stream)))
            }
            made => made.map(|_| true),
        }
    }

    async fn store(&self, _stream: &str, message: BusMessage) -> Result<(), BrokerError> {
        /// A plain subscriber's answer is no receipt.
        #[derive(Deserialize)]
        struct Receipt {
            #[serde(rename = "seq")]
            _sequence: IgnoredAny,
        }
        self.request::<Receipt>(message, None).await.map(drop)
    }

    async fn peek(
        &self,
        it: &Consumer,
        after: Option<u64>,
    ) -> Result<Option<Incoming>, BrokerError> {
        let after = match after {
            Some(after) => after,
            None => {
                let info = self.consumer(it).await?.unwrap_or_default();
                let acknowledged = info["ack_floor"]["stream_seq"].as_u64().unwrap_or(0);
                let first = info["config"]["opt_start_seq"].as_u64().unwrap_or(0);
                acknowledged.max(first.saturating_sub(1))
            }
        };
        self.next(&it.stream, &it.filter, after).await
    }

    async fn consume(
        &self,
        it: &Consumer,
        batch: usize,
    ) -> Result<BoxStream<'static, Incoming>, BrokerError> {
        let reply = self.inbox.new_subject();
        let deliveries = self.inbox.bus.subscribe(&reply).await?;
        let subject = format!("$JS.API.CONSUMER.MSG.NEXT.{}.{}", it.stream, it.name);
        let body = json!({ "batch": batch, "expires": nanos(PULL) }).to_string();
        let request = BusMessage { reply: Some(reply), ..BusMessage::new(subject, body) };
        let puller = Puller {
            inbox: Arc::clone(&self.inbox),
            deliveries,
            request,
            batch,
            owed: 0,
            asked: Instant::now(),
        };
        Ok(stream::unfold(puller, async |mut it| Some((it.next().await?, it))).boxed())
    }

    async fn acknowledge(&self, receipt: String) {
        _ = self.inbox.bus.publish(BusMessage::new(receipt, "")).await;
    }

    async fn extend(&self, receipt: String) {
        _ = self.inbox.bus.publish(BusMessage::new(receipt, "+WPI")).await;
    }
}

/// Keeps one request for messages open, for as long as it is polled.
struct Puller {
    inbox: Arc<Inbox>,
    deliveries: BoxStream<'static, BusMessage>,
    request: BusMessage,
    batch: usize,
    /// How many messages the open request may still bring.
    owed: usize,
    asked: Instant,
}

impl Puller {
    async fn next(&mut self) -> Option<Incoming> {
        loop {
            if self.owed == 0 {
                if self.inbox.bus.publish(self.request.clone()).await.is_err() {
                    tokio::time::sleep(BROKER_PAUSE).await;
                    continue;
                }
                (self.owed, self.asked) = (self.batch, Instant::now());
            }
            if let Ok(message) = tokio::time::timeout(2 * PULL, self.deliveries.next()).await {
                let mut message = message?;
                if let Some(stored) = message.reply.take().and_then(stored_as) {
                    self.owed -= 1;
                    return Some(Incoming { message, stored: Some(stored) });
                }
            }
            // The request has ended. If that was a refusal, it came at once, and must not spin.
            self.owed = 0;
            if self.asked.elapsed() < BROKER_PAUSE {
                tokio::time::sleep(BROKER_PAUSE).await;
            }
        }
    }
}

/// Reads `$JS.ACK.[domain.account.]stream.consumer.deliveries.sequence.serial.time.pending`.
fn stored_as(receipt: String) -> Option<Stored> {
    let tokens: Vec<_> = receipt.strip_prefix("$JS.ACK.")?.split('.').collect();
    let numbers = tokens.get(if tokens.len() > 7 { 4 } else { 2 }..)?;
    let number = |index: usize| numbers.get(index)?.parse::<u64>().ok();
    Some(Stored {
        sequence: number(1)?,
        serial: number(2)?,
        at: number(3)? / 1_000_000,
        receipt: Some(receipt),
    })
}
