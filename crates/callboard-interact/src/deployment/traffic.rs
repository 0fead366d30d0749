//! Live messages, held to their channels.

use std::collections::BTreeMap;
use std::sync::Arc;

use callboard_cluster::bus::{BusMessage, FilterIndex};
use callboard_contract::{Contract, Subject};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

use crate::broker::Incoming;
use crate::plan::Check;
use crate::{Broker, SetupError, json, wire};

/// One message that was seen on a contract's channels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sighting {
    /// Its subject, which for a result has a ticket in it.
    pub subject: String,
    /// Its channel, or the first that it comes close to.
    pub channel: String,
    /// How it breaks the contract, if it does.
    pub violation: Option<String>,
}

struct Watch {
    channels: Vec<Watched>,
    by_filter: FilterIndex<usize>,
}

struct Watched {
    name: String,
    subject: Subject,
    /// A message fits one of these, if there are any: its required headers, and its payload's
    /// schema if that is JSON.
    forms: Vec<(Vec<String>, Option<Check>)>,
    uses: Uses,
}

/// What interactions put on a channel.
#[derive(Default)]
struct Uses {
    /// For requests, how many of [`OF_A_REQUEST`] each must have.
    headers: Option<usize>,
    results: bool,
    cancellations: bool,
}

const OF_A_REQUEST: [&str; 5] =
    [wire::OPERATION, wire::BRANCH, wire::ATTEMPT, wire::DEADLINE, wire::REPLY];

impl Broker {
    /// Checks each message on the contract's channels from now on: its subject against the domains,
    /// a JSON payload against the schemas, and that it has the headers which they or the profile require.
    ///
    /// While it listens, NATS tells no coordinator that a request has no responders.
    pub async fn inspect(
        &self,
        contract: &Contract,
    ) -> Result<BoxStream<'static, Sighting>, SetupError> {
        let mut uses = uses(contract);
        let channels =
            contract.channels.iter().filter_map(|(name, it)| Some((name, it.subject.as_ref()?)));
        let watched = channels.map(|(name, subject)| {
            Watched::new(contract, name, subject, uses.remove(&**name).unwrap_or_default())
        });
        let channels: Vec<_> = watched.collect::<Result<_, _>>()?;
        let filters: Vec<_> = channels.iter().map(|it| it.subject.filter().to_string()).collect();
        let watch = Arc::new(Watch { channels, by_filter: filters.iter().zip(0..).collect() });
        let mut sightings = Vec::new();
        for (index, filter) in filters.iter().enumerate() {
            let (messages, watch) = (self.listen(filter, None, 0).await?, Arc::clone(&watch));
            let sighted = move |it: Incoming| std::future::ready(watch.sight(index, it.message));
            sightings.push(messages.filter_map(sighted));
        }
        self.settle().await?;
        Ok(stream::select_all(sightings).boxed())
    }
}

impl Watch {
    /// Filters may overlap, so a message is reported only from the subscription of its own channel.
    fn sight(&self, subscription: usize, message: BusMessage) -> Option<Sighting> {
        let near = self.by_filter.matching(&message.subject).into_iter().copied();
        let is_own = |at: &usize| self.channels[*at].subject.parse(&message.subject).is_some();
        let own = near.clone().filter(is_own).min();
        let nearest = own.or(near.min()).filter(|it| *it == subscription && !message.no_responders);
        let channel = &self.channels[nearest?];
        let violation = match own {
            Some(_) => channel.check(&message).err(),
            None => Some(format!("a parameter of `{}` is outside its domain", channel.subject)),
        };
        Some(Sighting {
            subject: json::one_line(&message.subject),
            channel: channel.name.clone(),
            violation,
        })
    }
}

fn uses(contract: &Contract) -> BTreeMap<&str, Uses> {
    let mut all = BTreeMap::<_, Uses>::new();
    let channel = |operation: &String| contract.operations[operation].channel.as_str();
    for it in contract.interactions.values() {
        if let Some(request) = &it.request {
            // The reply header is last, and is needed only if every sender waits for a result.
            let own = OF_A_REQUEST.len() - usize::from(it.result.is_none());
            let needed = all.entry(channel(request)).or_default().headers.get_or_insert(own);
            *needed = own.min(*needed);
        }
        if let Some(result) = &it.result {
            all.entry(channel(result)).or_default().results = true;
        }
        if let Some(cancel) = &it.cancel {
            all.entry(channel(&cancel.via)).or_default().cancellations = true;
        }
    }
    all
}

impl Watched {
    fn new(
        contract: &Contract,
        name: &str,
        subject: &Subject,
        uses: Uses,
    ) -> Result<Watched, SetupError> {
        let forms = contract.channels[name].messages.values().map(|it| {
            let check = it.is_json().then(|| Check::new(&it.payload, name)).transpose()?;
            Ok::<_, SetupError>((it.required_headers(), check))
        });
        Ok(Watched {
            name: name.to_owned(),
            subject: subject.clone(),
            forms: forms.collect::<Result<_, _>>()?,
            uses,
        })
    }

    fn check(&self, message: &BusMessage) -> Result<(), String> {
        let has = |name: &str| wire::header(message, name).is_some();
        let require = |name: &str| {
            has(name).then_some(()).ok_or_else(|| format!("the header {name} is missing"))
        };
        OF_A_REQUEST[..self.uses.headers.unwrap_or(0)].iter().try_for_each(|name| require(name))?;
        let is_signal = self.uses.results
            && [wire::PROGRESS, wire::ERROR, wire::ERROR_CODE].into_iter().any(has);
        if is_signal || (self.uses.cancellations && message.payload.is_empty()) {
            return Ok(());
        }
        let verdicts = self.forms.iter().map(|(headers, check)| {
            headers.iter().try_for_each(|name| require(name))?;
            check.as_ref().map_or(Ok(()), |check| check.read(&message.payload).map(drop))
        });
        verdicts.reduce(|earlier, next| next.or(earlier)).unwrap_or(Ok(()))
    }
}
