//! Live messages, held to their channels.

use std::sync::Arc;

use callboard_cluster::bus::BusMessage;
use callboard_contract::{Contract, Subject};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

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

struct Watched {
    name: String,
    subject: Subject,
    filter: Subject,
    /// A message fits one of these, if there are any: its required headers, and its payload's
    /// schema if that is JSON.
    forms: Vec<(Vec<String>, Option<Check>)>,
    /// The profile's headers that each message must have.
    headers: &'static [&'static str],
    carries_results: bool,
    carries_cancellations: bool,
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
        let channels =
            contract.channels.iter().filter_map(|(name, it)| Some((name, it.subject.as_ref()?)));
        let watched = channels.map(|(name, subject)| Watched::new(contract, name, subject));
        let watched: Arc<[Watched]> = watched.collect::<Result<_, _>>()?;
        let mut sightings = Vec::new();
        for (index, channel) in watched.iter().enumerate() {
            let (messages, watched) =
                (self.listen(&channel.filter.to_string(), None, 0).await?, Arc::clone(&watched));
            let sighted = move |it: crate::broker::Incoming| {
                std::future::ready(sight(&watched, index, it.message))
            };
            sightings.push(messages.filter_map(sighted));
        }
        self.settle().await?;
        Ok(stream::select_all(sightings).boxed())
    }
}

/// Filters may overlap, so a message is reported only from the subscription of its own channel.
fn sight(watched: &[Watched], subscription: usize, message: BusMessage) -> Option<Sighting> {
    let own = watched.iter().position(|it| it.subject.parse(&message.subject).is_some());
    let nearest =
        own.or_else(|| watched.iter().position(|it| it.filter.parse(&message.subject).is_some()));
    let channel = &watched[nearest.filter(|it| *it == subscription && !message.no_responders)?];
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

impl Watched {
    fn new(contract: &Contract, name: &str, subject: &Subject) -> Result<Watched, SetupError> {
        let is_here = |operation: Option<&String>| {
            operation.is_some_and(|it| contract.operations[it].channel == name)
        };
        let interactions = || contract.interactions.values();
        let senders = interactions().filter(|it| is_here(it.request.as_ref()));
        // The reply header is last, and is needed only if every sender waits for a result.
        let needed = senders.map(|it| OF_A_REQUEST.len() - usize::from(it.result.is_none())).min();
        let forms = contract.channels[name].messages.values().map(|it| {
            let check = it.is_json().then(|| Check::new(&it.payload, name)).transpose()?;
            Ok::<_, SetupError>((it.required_headers(), check))
        });
        Ok(Watched {
            name: name.to_owned(),
            subject: subject.clone(),
            filter: subject.filter(),
            forms: forms.collect::<Result<_, _>>()?,
            headers: &OF_A_REQUEST[..needed.unwrap_or(0)],
            carries_results: interactions().any(|it| is_here(it.result.as_ref())),
            carries_cancellations: interactions()
                .any(|it| is_here(it.cancel.as_ref().map(|it| &it.via))),
        })
    }

    fn check(&self, message: &BusMessage) -> Result<(), String> {
        let has = |name: &str| wire::header(message, name).is_some();
        let require = |name: &str| {
            has(name).then_some(()).ok_or_else(|| format!("the header {name} is missing"))
        };
        self.headers.iter().try_for_each(|name| require(name))?;
        let is_signal = self.carries_results
            && [wire::PROGRESS, wire::ERROR, wire::ERROR_CODE].into_iter().any(has);
        if is_signal || (self.carries_cancellations && message.payload.is_empty()) {
            return Ok(());
        }
        let verdicts = self.forms.iter().map(|(headers, check)| {
            headers.iter().try_for_each(|name| require(name))?;
            check.as_ref().map_or(Ok(()), |check| check.read(&message.payload).map(drop))
        });
        verdicts.reduce(|earlier, next| next.or(earlier)).unwrap_or(Ok(()))
    }
}
