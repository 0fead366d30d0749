//! Holding a broker to a contract: making its streams, and finding where it has drifted.

mod settings;
mod traffic;

use std::collections::BTreeMap;
use std::fmt;

use callboard_contract::Contract;
use callboard_contract::model::{Delivery, Members, Retention, Storage, Stream};
use serde_json::{Value, json};

use self::settings::Wanted;
pub use self::traffic::Sighting;
use crate::broker::jetstream::JetStream;
use crate::broker::{Consumer, NamedStream, Streams};
use crate::journal::{JOURNAL_STREAM, JOURNAL_SUBJECTS, hazards};
use crate::plan::subject_of;
use crate::{Broker, BrokerError, wire};

/// One way in which the broker is not as the contract says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drift {
    /// A stream, or a consumer as `STREAM/NAME`.
    pub resource: String,
    /// What is wrong with it.
    pub problem: String,
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.resource, self.problem)
    }
}

/// What [`Broker::provision`] did, and what it would not do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provisioned {
    /// A sentence for each change.
    pub changes: Vec<String>,
    /// What is left, because mending it could lose messages.
    pub drift: Vec<Drift>,
}

impl Broker {
    /// Makes the contract's streams, the journal's, and the consumers of fixed audiences.
    ///
    /// A stream that exists only gains subjects or a longer `maxAge`: nothing is deleted or shrunk.
    /// An embedded broker needs none of this.
    pub async fn provision(&self, contract: &Contract) -> Result<Provisioned, BrokerError> {
        let Some(jetstream) = &self.jetstream else { return Ok(Provisioned::default()) };
        let mut changes = Vec::new();
        for wanted in streams(contract) {
            let name = &wanted.name;
            match jetstream.settings(name).await? {
                None => {
                    jetstream.call(&format!("STREAM.CREATE.{name}"), wanted.settings()).await?;
                    changes.push(format!("created the stream {name}"));
                }
                Some(mut settings) => {
                    let growth = wanted.grow(&mut settings);
                    if !growth.is_empty() {
                        jetstream.call(&format!("STREAM.UPDATE.{name}"), settings).await?;
                    }
                    changes.extend(growth.iter().map(|it| format!("gave the stream {name} {it}")));
                }
            }
        }
        let mut existing = BTreeMap::new();
        for consumer in fixed_consumers(contract) {
            if !existing.contains_key(&consumer.stream) {
                existing
                    .insert(consumer.stream.clone(), consumers(jetstream, &consumer.stream).await?);
            }
            // A peer with a client of its own may have made one under another name.
            let is_read = existing[&consumer.stream].iter().any(|it| reads(it, &consumer.filter));
            if !is_read && jetstream.declare(&consumer).await? {
                let Consumer { stream, name, filter, .. } = consumer;
                changes.push(format!("created the consumer {stream}/{name} for {filter}"));
            }
        }
        Ok(Provisioned { changes, drift: self.verify(contract).await? })
    }

    /// Compares the broker's streams and consumers with the contract's. It changes nothing.
    pub async fn verify(&self, contract: &Contract) -> Result<Vec<Drift>, BrokerError> {
        let Some(jetstream) = &self.jetstream else { return Ok(Vec::new()) };
        let mut drift = Vec::new();
        for wanted in streams(contract) {
            let name = &wanted.name;
            let at_stream = |problem: String| Drift { resource: name.clone(), problem };
            let Some(settings) = jetstream.settings(name).await? else {
                drift.push(at_stream("the stream does not exist".to_owned()));
                continue;
            };
            if name == JOURNAL_STREAM {
                drift.extend(wanted.gaps(&settings).into_iter().map(at_stream));
                drift.extend(hazards(&settings).into_iter().map(|it| at_stream(it.to_owned())));
                continue;
            }
            drift.extend(wanted.differences(&settings).into_iter().map(at_stream));

            let existing = consumers(jetstream, name).await?;
            let mut unread = fixed_consumers(contract);
            unread.retain(|it| {
                *it.stream == **name && !existing.iter().any(|c| reads(c, &it.filter))
            });
            drift.extend(
                unread.iter().map(|it| at_stream(format!("no consumer reads {}", it.filter))),
            );
            for consumer in existing.iter().filter(|it| is_a_peers(contract, name, it)) {
                let resource =
                    format!("{name}/{}", consumer["durable_name"].as_str().unwrap_or("?"));
                let problems = wanted.consumer_differences(consumer).into_iter();
                drift.extend(problems.map(|problem| Drift { resource: resource.clone(), problem }));
            }
        }
        Ok(drift)
    }
}

/// The contract's streams, and the journal's if anything is durable.
fn streams(contract: &Contract) -> Vec<Wanted> {
    let deliveries = || {
        contract.interactions.values().filter_map(|it| match &it.delivery {
            Delivery::Stream { stream, expire } => Some((stream, expire)),
            Delivery::Core => None,
        })
    };
    let declared = contract.streams.iter().map(|(name, stream)| Wanted {
        name: name.clone(),
        stream: stream.clone(),
        has_expiry: deliveries().any(|(it, expire)| it == name && expire.is_some()),
    });
    let safest = deliveries().map(|(it, _)| &contract.streams[it]).max_by_key(|it| it.replicas);
    let journal = safest.map(|safest| Wanted {
        name: JOURNAL_STREAM.to_owned(),
        stream: Stream {
            subjects: wire::subjects_of(JOURNAL_SUBJECTS).into_iter().collect(),
            retention: Retention::Limits,
            storage: Storage::File,
            max_age: None,
            ..safest.clone()
        },
        has_expiry: false,
    });
    declared.chain(journal).collect()
}

/// The consumers of the peers that the contract names.
fn fixed_consumers(contract: &Contract) -> Vec<Consumer> {
    let mut all = BTreeMap::new();
    for it in contract.interactions.values() {
        if let (Delivery::Stream { stream, .. }, Members::Peers(peers), Some(request)) =
            (&it.delivery, &it.audience.members, &it.request)
        {
            let (stream, subject) =
                (NamedStream::of(contract, stream), subject_of(contract, request));
            let filters =
                peers.iter().filter_map(|peer| wire::filter_for(subject, "peer", peer).ok());
            all.extend(filters.map(|it| (it.clone(), Consumer::of_peer(&stream, it))));
        }
    }
    all.into_values().collect()
}

fn reads(consumer: &Value, filter: &str) -> bool {
    consumer["filter_subject"] == filter
}

/// Whether a consumer's filter lies within the requests of an interaction on its stream.
fn is_a_peers(contract: &Contract, stream: &str, consumer: &Value) -> bool {
    let Some(filter) = consumer["filter_subject"].as_str().and_then(wire::subjects_of) else {
        return false;
    };
    contract.interactions.values().any(|it| match (&it.delivery, &it.request) {
        (Delivery::Stream { stream: own, .. }, Some(request)) if own == stream => {
            filter.is_covered_by(&[subject_of(contract, request).filter()])
        }
        _ => false,
    })
}

/// The settings of each of a stream's durable consumers.
async fn consumers(jetstream: &JetStream, stream: &str) -> Result<Vec<Value>, BrokerError> {
    let mut all = Vec::new();
    loop {
        let offset = json!({ "offset": all.len() });
        let page = jetstream.call(&format!("CONSUMER.LIST.{stream}"), offset).await?;
        let listed = page["consumers"].as_array().map_or(&[][..], Vec::as_slice);
        all.extend(listed.iter().map(|it| it["config"].clone()));
        if listed.is_empty() || Some(all.len() as u64) >= page["total"].as_u64() {
            all.retain(|it| it["durable_name"].is_string());
            return Ok(all);
        }
    }
}
