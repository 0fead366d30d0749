//! Holding a broker to a contract: making its streams, and finding where it has drifted.

mod audience;
mod settings;
mod traffic;

use std::collections::BTreeSet;
use std::fmt;

use callboard_contract::Contract;
use callboard_contract::model::{Delivery, Retention, Storage, Stream};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use self::audience::{Audience, audiences};
use self::settings::Wanted;
pub use self::traffic::Sighting;
use crate::broker::jetstream::JetStream;
use crate::broker::{Consumer, Streams};
use crate::journal::{JOURNAL_STREAM, JOURNAL_SUBJECTS, hazards};
use crate::limits::SETUP_LANES;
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
        for (stream, audience) in audiences(contract).iter().filter(|(_, it)| !it.fixed.is_empty())
        {
            let existing = consumers(jetstream, stream).await?;
            for consumer in audience.unread(&existing) {
                if jetstream.declare(consumer).await? {
                    let Consumer { name, filter, .. } = consumer;
                    changes.push(format!("created the consumer {stream}/{name} for {filter}"));
                }
            }
        }
        Ok(Provisioned { changes, drift: self.verify(contract).await? })
    }

    /// Compares the broker's streams and consumers with the contract's. It changes nothing.
    pub async fn verify(&self, contract: &Contract) -> Result<Vec<Drift>, BrokerError> {
        let Some(jetstream) = &self.jetstream else { return Ok(Vec::new()) };
        let (streams, audiences, nobody) = (streams(contract), audiences(contract), <_>::default());
        let audience = |it: &Wanted| audiences.get(&*it.name).unwrap_or(&nobody);
        let checks: Vec<_> = streams.iter().map(|it| drift(jetstream, it, audience(it))).collect();
        stream::iter(checks).buffered(SETUP_LANES).try_concat().await
    }
}

async fn drift(
    jetstream: &JetStream,
    wanted: &Wanted,
    audience: &Audience,
) -> Result<Vec<Drift>, BrokerError> {
    let name = &wanted.name;
    let at_stream = |problem: String| Drift { resource: name.clone(), problem };
    let Some(settings) = jetstream.settings(name).await? else {
        return Ok(vec![at_stream("the stream does not exist".to_owned())]);
    };
    if name == JOURNAL_STREAM {
        let hazards = hazards(&settings).into_iter().map(str::to_owned);
        return Ok(wanted.gaps(&settings).into_iter().chain(hazards).map(at_stream).collect());
    }
    let existing = consumers(jetstream, name).await?;
    let unread = audience.unread(&existing).into_iter();
    let unread = unread.map(|it| format!("no consumer reads {}", it.filter));
    let mut drift: Vec<_> =
        wanted.differences(&settings).into_iter().chain(unread).map(at_stream).collect();
    for consumer in existing.iter().filter(|it| audience.includes(it)) {
        let resource = format!("{name}/{}", consumer["durable_name"].as_str().unwrap_or("?"));
        let problems = wanted.consumer_differences(consumer).into_iter();
        drift.extend(problems.map(|problem| Drift { resource: resource.clone(), problem }));
    }
    Ok(drift)
}

/// The contract's streams, and the journal's if anything is durable.
fn streams(contract: &Contract) -> Vec<Wanted> {
    let deliveries = || {
        contract.interactions.values().filter_map(|it| match &it.delivery {
            Delivery::Stream { stream, expire } => Some((stream, expire)),
            Delivery::Core => None,
        })
    };
    let expiring: BTreeSet<_> =
        deliveries().filter_map(|(it, expire)| expire.and(Some(it))).collect();
    let declared = contract.streams.iter().map(|(name, stream)| Wanted {
        name: name.clone(),
        stream: stream.clone(),
        has_expiry: expiring.contains(name),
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
