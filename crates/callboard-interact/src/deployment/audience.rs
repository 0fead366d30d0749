//! The peers that read each stream, and which consumers are theirs.

use std::collections::{BTreeMap, BTreeSet};

use callboard_cluster::bus::FilterIndex;
use callboard_contract::model::{Delivery, Members};
use callboard_contract::{Contract, Subject};
use serde_json::Value;

use crate::broker::{Consumer, NamedStream};
use crate::plan::subject_of;
use crate::wire;

#[derive(Default)]
pub(super) struct Audience {
    /// The consumers of the peers that the contract names, by filter.
    pub fixed: BTreeMap<String, Consumer>,
    requests: FilterIndex<Subject>,
}

/// The audience of each stream that stores requests.
pub(super) fn audiences(contract: &Contract) -> BTreeMap<&str, Audience> {
    let mut all = BTreeMap::<_, Audience>::new();
    for it in contract.interactions.values() {
        let (Delivery::Stream { stream, .. }, Some(request)) = (&it.delivery, &it.request) else {
            continue;
        };
        let (audience, subject) =
            (all.entry(&**stream).or_default(), subject_of(contract, request));
        audience.requests.insert(&subject.filter().to_string(), subject.filter());
        if let Members::Peers(peers) = &it.audience.members {
            let stream = NamedStream::of(contract, stream);
            let filters = peers.iter().filter_map(|it| wire::filter_for(subject, "peer", it).ok());
            audience.fixed.extend(filters.map(|it| (it.clone(), Consumer::of_peer(&stream, it))));
        }
    }
    all
}

impl Audience {
    /// The fixed peers' consumers whose filters none of the `existing` has. Names do not count, since
    /// a peer with a client of its own may choose one.
    pub fn unread(&self, existing: &[Value]) -> Vec<&Consumer> {
        let read: BTreeSet<_> = existing.iter().filter_map(filter_of).collect();
        self.fixed.values().filter(|it| !read.contains(&*it.filter)).collect()
    }

    /// Whether a consumer's filter lies within the requests of an interaction.
    pub fn includes(&self, consumer: &Value) -> bool {
        let text = filter_of(consumer).unwrap_or_default();
        let mut candidates = self.requests.matching(text).into_iter().map(std::slice::from_ref);
        wire::subjects_of(text).is_some_and(|filter| candidates.any(|it| filter.is_covered_by(it)))
    }
}

fn filter_of(consumer: &Value) -> Option<&str> {
    consumer["filter_subject"].as_str()
}
