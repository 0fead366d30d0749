//! What a peer has to do on one channel of requests, whichever language it is written in.

use std::collections::HashMap;
use std::time::Duration;

use indexmap::IndexSet;

use super::{Contract, Delivery, Distribution, Interaction};
use crate::subject::Subject;

/// A request does not say which interaction sent it, so these cover all that share its channel.
#[derive(Clone, Debug, PartialEq)]
pub struct Duties<'a> {
    /// Where the requests come.
    pub requests: &'a Subject,
    /// The interactions that send there.
    pub senders: Vec<&'a str>,
    /// Where their cancellations come.
    pub cancellations: Vec<&'a Subject>,
    /// How often to renew a claim, if any of them is an anycast.
    pub renew: Option<Duration>,
    /// The age past which a stored request is wanted by none of them.
    pub expire: Option<Duration>,
}

impl Contract {
    /// The duties of an interaction's peers. `None` if it is not declared, or sends no request.
    pub fn duties(&self, interaction: &str) -> Option<Duties<'_>> {
        let requests = self.requests_of(self.interactions.get(interaction)?)?;
        let at_its_address = self.senders().get(&requests.to_string())?.iter();
        let (senders, sharing): (Vec<_>, Vec<_>) = at_its_address
            .filter_map(|name| Some((name.as_str(), self.interactions.get(name)?)))
            .filter(|(_, it)| self.requests_of(it) == Some(requests))
            .unzip();
        let cancels = sharing.iter().filter_map(|it| it.cancel.as_ref());
        let channels: IndexSet<_> = cancels.map(|it| &self.operations[&it.via].channel).collect();
        let renewals = sharing.iter().filter_map(|it| match &it.distribute {
            Distribution::Any(any) => Some(any.renew),
            _ => None,
        });
        let expiries = sharing.iter().map(|it| match (&it.delivery, &it.distribute) {
            // By the end of its claim, the work has gone to another peer.
            (Delivery::Stream { expire, .. }, Distribution::Any(any)) if it.result.is_some() => {
                expire.iter().copied().chain([any.claim]).min()
            }
            (Delivery::Stream { expire, .. }, _) => *expire,
            (Delivery::Core, _) => None,
        });
        Some(Duties {
            requests,
            senders,
            cancellations: channels
                .iter()
                .filter_map(|it| self.channels[*it].subject.as_ref())
                .collect(),
            renew: renewals.min(),
            expire: expiries.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max()),
        })
    }

    fn requests_of(&self, interaction: &Interaction) -> Option<&Subject> {
        self.channel_of(interaction.request.as_ref()?).subject.as_ref()
    }

    fn senders(&self) -> &HashMap<String, Vec<String>> {
        self.senders.get_or_init(|| {
            let mut senders = HashMap::<_, Vec<_>>::new();
            for (name, it) in &self.interactions {
                if let Some(requests) = self.requests_of(it) {
                    senders.entry(requests.to_string()).or_default().push(name.clone());
                }
            }
            senders
        })
    }
}
