//! One key-value bucket, through the JetStream API.
//!
//! The client's own key-value layer will not do: it cannot create a bucket on a 2.9 server, it reads
//! from replicas that may be stale, and each of its requests that goes unanswered leaks.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use async_nats::{HeaderMap, Request};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use bytes::Bytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::ConnectError;
use crate::bus::NatsBus;
use crate::limits::STORE_TIMEOUT;

const NO_STREAM: u32 = 10059;
const NO_MESSAGE: u32 = 10037;
const WRONG_SEQUENCE: u32 = 10071;

pub(super) struct Bucket {
    bus: NatsBus,
    name: &'static str,
    /// When it was made, in microseconds since 1970.
    pub(super) created: u64,
}

/// A key's last message. A delete leaves one with no value.
pub(super) struct Last {
    pub(super) sequence: u64,
    pub(super) value: Option<Bytes>,
}

#[derive(Deserialize)]
struct StreamInfo {
    config: StreamConfig,
    created: String,
    state: StreamState,
    #[serde(default)]
    total: usize,
}

#[derive(Deserialize)]
struct StreamConfig {
    num_replicas: u32,
    max_age: u64,
    max_msgs: i64,
    max_bytes: i64,
    discard: String,
    retention: String,
    mirror: Option<Value>,
    sources: Option<Value>,
}

#[derive(Deserialize)]
struct StreamState {
    subjects: Option<BTreeMap<String, u64>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer<T> {
    Refused { error: ApiError },
    Done(T),
}

#[derive(Deserialize)]
struct ApiError {
    err_code: u32,
    description: String,
}

impl Bucket {
    /// Opens the bucket, or makes it. Its keys last for `max_age`, where zero means for good.
    pub(super) async fn open(
        bus: &NatsBus,
        name: &'static str,
        max_age: Duration,
        creates: bool,
    ) -> Result<Self, ConnectError> {
        let mut bucket = Bucket { bus: bus.clone(), name, created: 0 };
        let config = json!({
            "name": format!("KV_{name}"), "subjects": [bucket.subject(">")], "storage": "file",
            "max_msgs_per_subject": 1, "max_age": max_age.as_nanos() as u64, "discard": "new",
            "allow_rollup_hdrs": true, "deny_delete": true,
        });
        let info: StreamInfo = match bucket.api("INFO", json!({}), Some(NO_STREAM)).await? {
            Some(info) => info,
            None if creates => bucket.api_or_fail("CREATE", config).await?,
            None => return Err(bucket.failure("it does not exist; is the store Redis?")),
        };
        bucket.check(&info.config, max_age)?;
        let created =
            humantime::parse_rfc3339(&info.created).map_err(|error| bucket.failure(error))?;
        bucket.created = created.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64;
        Ok(bucket)
    }

    fn check(&self, config: &StreamConfig, max_age: Duration) -> Result<(), ConnectError> {
        let refuse = |problem: &str, fix: &str| {
            Err(ConnectError::unsafe_store(format_args!("the bucket {} {problem}", self.name), fix))
        };
        let server = self.bus.client().server_info().version;
        if config.num_replicas > 1 && !self.bus.client().is_server_compatible(2, 11, 0) {
            let problem =
                format!("is replicated on NATS {server}, where two racing updates can both win");
            return refuse(
                &problem,
                "upgrade NATS to 2.11 or later, or give the bucket one replica",
            );
        }
        if Duration::from_nanos(config.max_age) != max_age {
            let problem = format!("keeps keys for {:?}", Duration::from_nanos(config.max_age));
            return refuse(&problem, &format!("set its TTL (max_age) to {}s", max_age.as_secs()));
        }
        let is_limited = config.max_msgs > 0 || config.max_bytes > 0;
        if config.retention != "limits" || (is_limited && config.discard != "new") {
            return refuse(
                "may drop keys",
                "set its retention to `limits` and its discard policy to `new`",
            );
        }
        if config.mirror.is_some() || config.sources.is_some() {
            return refuse("copies another stream", "use a bucket with no mirror and no sources");
        }
        Ok(())
    }

    /// Asks the stream's leader, so the answer is never stale.
    pub(super) async fn last(&self, key: &str) -> Result<Option<Last>, ConnectError> {
        #[derive(Deserialize)]
        struct Found {
            message: Stored,
        }
        #[derive(Deserialize)]
        struct Stored {
            seq: u64,
            data: Option<String>,
            hdrs: Option<String>,
        }
        let request = json!({ "last_by_subj": self.subject(key) });
        let Some(Found { message }) = self.api("MSG.GET", request, Some(NO_MESSAGE)).await? else {
            return Ok(None);
        };
        let decode = |text: Option<String>| {
            BASE64.decode(text.unwrap_or_default()).map_err(|error| self.failure(error))
        };
        let is_marker = String::from_utf8_lossy(&decode(message.hdrs)?).contains("KV-Operation:");
        let value = Some(decode(message.data)?.into()).filter(|_| !is_marker);
        Ok(Some(Last { sequence: message.seq, value }))
    }

    /// The keys under a prefix, deleted ones included.
    pub(super) async fn keys(&self, prefix: &str) -> Result<Vec<String>, ConnectError> {
        let (mut keys, start) = (Vec::new(), self.subject("").len());
        loop {
            let page = json!({ "subjects_filter": self.subject(&format!("{prefix}>")), "offset": keys.len() });
            let StreamInfo { state, total, .. } = self.api_or_fail("INFO", page).await?;
            let subjects = state.subjects.unwrap_or_default();
            keys.extend(
                subjects.keys().filter_map(|subject| subject.get(start..)).map(str::to_owned),
            );
            if subjects.is_empty() || keys.len() >= total {
                return Ok(keys);
            }
        }
    }

    /// Writes a value or a delete marker, unless the key's last sequence is not the `expected` one,
    /// where zero means none. Returns the new sequence.
    pub(super) async fn write(
        &self,
        key: &str,
        expected: Option<u64>,
        value: Option<Bytes>,
    ) -> Result<Option<u64>, ConnectError> {
        #[derive(Deserialize)]
        struct Written {
            seq: u64,
        }
        let mut headers = HeaderMap::new();
        if let Some(expected) = expected {
            headers.insert("Nats-Expected-Last-Subject-Sequence", expected.to_string());
        }
        if value.is_none() {
            headers.insert("KV-Operation", "DEL");
        }
        let request = Request::new().headers(headers).payload(value.unwrap_or_default());
        let written = self.request(self.subject(key), request, Some(WRONG_SEQUENCE)).await?;
        Ok(written.map(|Written { seq }| seq))
    }

    /// Removes a delete marker, which would otherwise stay for good, and nothing written after it.
    pub(super) async fn purge(&self, key: &str, marker: u64) -> Result<(), ConnectError> {
        let request = json!({ "filter": self.subject(key), "seq": marker + 1 });
        self.api_or_fail("PURGE", request).await.map(|_: Value| ())
    }

    fn subject(&self, key: &str) -> String {
        format!("$KV.{}.{key}", self.name)
    }

    async fn api_or_fail<T: DeserializeOwned>(
        &self,
        call: &str,
        body: Value,
    ) -> Result<T, ConnectError> {
        self.api(call, body, None).await?.ok_or_else(|| self.failure("no answer"))
    }

    async fn api<T: DeserializeOwned>(
        &self,
        call: &str,
        body: Value,
        expected_error: Option<u32>,
    ) -> Result<Option<T>, ConnectError> {
        let request = Request::new().payload(body.to_string().into());
        self.request(format!("$JS.API.STREAM.{call}.KV_{}", self.name), request, expected_error)
            .await
    }

    /// Gives `None` for the one error that the caller expects.
    async fn request<T: DeserializeOwned>(
        &self,
        subject: String,
        request: Request,
        expected_error: Option<u32>,
    ) -> Result<Option<T>, ConnectError> {
        self.bus.check_connected().map_err(|error| self.failure(error))?;
        let client = self.bus.client();
        let request = request.inbox(client.new_inbox()).timeout(Some(STORE_TIMEOUT));
        let reply = client.send_request(subject, request).await;
        let reply = reply.map_err(|error| {
            self.failure(format_args!("{error} (is JetStream enabled and allowed?)"))
        })?;
        match serde_json::from_slice(&reply.payload).map_err(|error| self.failure(error))? {
            Answer::Done(answer) => Ok(Some(answer)),
            Answer::Refused { error } if Some(error.err_code) == expected_error => Ok(None),
            Answer::Refused { error } => Err(self.failure(error.description)),
        }
    }

    fn failure(&self, why: impl std::fmt::Display) -> ConnectError {
        ConnectError::unreachable(
            format_args!("the bucket {} on {}", self.name, self.bus.servers()),
            why,
        )
    }
}
