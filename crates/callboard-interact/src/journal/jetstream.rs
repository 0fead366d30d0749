//! The journal in a stream, with a subject for each coordinator.

use async_trait::async_trait;
use bytes::Bytes;
use callboard_cluster::bus::BusMessage;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Journal;
use crate::broker::jetstream::{JetStream, WRONG_SEQUENCE};
use crate::{BrokerError, wire};

pub(crate) const JOURNAL_STREAM: &str = "CALLBOARD_JOURNAL";
pub(crate) const JOURNAL_SUBJECTS: &str = "_CALLBOARD.journal.*";

pub(crate) struct JetStreamJournal(pub JetStream);

fn subject(coordinator: &str) -> String {
    JOURNAL_SUBJECTS.replace('*', coordinator)
}

/// The settings of the journal's stream by which it could lose a record, or take two at one position.
pub(crate) fn hazards(settings: &Value) -> Vec<&'static str> {
    let is_set = |name: &str| settings[name].as_i64().is_some_and(|it| it > 0);
    let is_limited = is_set("max_msgs") || is_set("max_bytes");
    // The server's version is not in the API, but only 2.11 and later have this setting.
    let is_old_server = settings.get("allow_msg_ttl").is_none();
    let hazards = [
        (settings["retention"] != "limits", "its retention is not `limits`"),
        (is_set("max_age"), "it drops records by age"),
        (is_set("max_msgs_per_subject"), "it limits the records of a coordinator"),
        (is_limited && settings["discard"] != "new", "it drops old records when it is full"),
        (
            settings["num_replicas"].as_u64() > Some(1) && is_old_server,
            "it is replicated on a NATS before 2.11, where two racing writers can both win",
        ),
    ];
    hazards.into_iter().filter_map(|(applies, hazard)| applies.then_some(hazard)).collect()
}

#[async_trait]
impl Journal for JetStreamJournal {
    async fn append(
        &self,
        coordinator: &str,
        last: Option<u64>,
        record: Bytes,
    ) -> Result<Option<u64>, BrokerError> {
        #[derive(Deserialize)]
        struct Written {
            seq: u64,
        }
        let mut message = BusMessage::new(subject(coordinator), record);
        if let Some(last) = last {
            wire::set(&mut message, "Nats-Expected-Last-Subject-Sequence", last.to_string());
        } else if let Some(hazard) = hazards(&self.0.existing(JOURNAL_STREAM).await?).first() {
            return Err(BrokerError::Refused(format!("`{JOURNAL_STREAM}` is unsafe: {hazard}")));
        }
        Ok(self.0.request(message, Some(WRONG_SEQUENCE)).await?.map(|Written { seq }| seq))
    }

    async fn read(
        &self,
        coordinator: &str,
        after: u64,
    ) -> Result<Option<(u64, Bytes)>, BrokerError> {
        let next = self.0.next(JOURNAL_STREAM, &subject(coordinator), after).await?;
        Ok(next.and_then(|it| Some((it.stored?.sequence, it.message.payload))))
    }

    async fn trim(&self, coordinator: &str, before: u64) -> Result<(), BrokerError> {
        // To the server, 0 and 1 mean everything.
        if before > 1 {
            let body = json!({ "filter": subject(coordinator), "seq": before });
            self.0.call(&format!("STREAM.PURGE.{JOURNAL_STREAM}"), body).await?;
        }
        Ok(())
    }
}
