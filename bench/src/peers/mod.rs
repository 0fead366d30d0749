//! The same workloads, written for each contender as its own users would write them.

mod with_actix;
pub mod with_callboard;
mod with_kameo;
mod with_ractor;
mod with_tokio;

use crate::scheduling::{self, SCHEDULING};
use crate::workload::IN_ONE_PROCESS;

type Names = &'static [&'static str];

pub struct Peer {
    pub name: &'static str,
    offers: Names,
    lacks: Names,
    pub run: Run,
}

/// What runs a workload once on some number of threads, checks its result and gives its figure.
#[derive(Clone, Copy)]
pub enum Run {
    Here(fn(&str, usize) -> f64),
    /// Another package of this workspace, whose dependencies would change the peers in this one.
    Package(&'static str),
}

pub const BETWEEN_NODES: &[&str] =
    &["oneway", "oneway_json", "request", "request_64", "request_64_json"];
pub const TO_CLIENTS: &[&str] =
    &["push", "push_burst", "push_actor", "push_actor_burst", "push_idle"];

pub const PEERS: [Peer; 14] = [
    Peer::here("callboard", with_callboard::run, &[]),
    Peer::here("actix", with_actix::run, &["pool", "restart"]),
    Peer::here("ractor", with_ractor::run, &["tell_bounded"]),
    Peer::here("kameo", with_kameo::run, &["pool"]),
    Peer::in_package("kameo", "kameo-pool", &["pool"]),
    Peer::here("tokio", with_tokio::run, &[]),
    Peer {
        name: "callboard",
        offers: &["pool_asked"],
        lacks: &[],
        run: Run::Here(with_callboard::run),
    },
    Peer {
        name: "callboard",
        offers: SCHEDULING,
        lacks: &[],
        run: Run::Here(scheduling::with_callboard::run),
    },
    Peer {
        name: "tokio",
        offers: SCHEDULING,
        lacks: &[],
        run: Run::Here(scheduling::with_tokio::run),
    },
    Peer::in_package("callboard", "remote", BETWEEN_NODES),
    Peer::in_package("ractor_cluster", "remote", BETWEEN_NODES),
    Peer::in_package("nats", "remote", BETWEEN_NODES),
    Peer::in_package("callboard", "pushes", TO_CLIENTS),
    Peer::in_package("axum", "pushes", TO_CLIENTS),
];

impl Peer {
    const fn here(name: &'static str, run: fn(&str, usize) -> f64, lacks: Names) -> Self {
        Peer { name, offers: IN_ONE_PROCESS, lacks, run: Run::Here(run) }
    }

    const fn in_package(name: &'static str, package: &'static str, offers: Names) -> Self {
        Peer { name, offers, lacks: &[], run: Run::Package(package) }
    }

    pub fn workloads(&self) -> impl Iterator<Item = &'static str> {
        self.offers.iter().copied().filter(|workload| !self.lacks.contains(workload))
    }
}
