//! The same workloads, written for each contender as its own users would write them.

mod with_actix;
mod with_callboard;
mod with_kameo;
mod with_ractor;
mod with_tokio;

use self::Run::{Here, Package};

pub struct Peer {
    pub name: &'static str,
    pub workloads: &'static [&'static str],
    pub run: Run,
}

/// What runs a workload once on some number of threads, checks its result and gives its figure.
#[derive(Clone, Copy)]
pub enum Run {
    Here(fn(&str, usize) -> f64),
    /// Another package of this workspace, whose dependencies would change the peers in this one.
    Package(&'static str),
}

pub const BETWEEN_NODES: &[&str] = &["oneway", "request", "request_64"];

pub const PEERS: [Peer; 9] = [
    Peer {
        name: "callboard",
        workloads: with_callboard::WORKLOADS,
        run: Here(with_callboard::run),
    },
    Peer { name: "actix", workloads: with_actix::WORKLOADS, run: Here(with_actix::run) },
    Peer { name: "ractor", workloads: with_ractor::WORKLOADS, run: Here(with_ractor::run) },
    Peer { name: "kameo", workloads: with_kameo::WORKLOADS, run: Here(with_kameo::run) },
    Peer { name: "kameo", workloads: &["pool"], run: Package("kameo-pool") },
    Peer { name: "tokio", workloads: with_tokio::WORKLOADS, run: Here(with_tokio::run) },
    Peer { name: "callboard", workloads: BETWEEN_NODES, run: Package("remote") },
    Peer { name: "ractor_cluster", workloads: BETWEEN_NODES, run: Package("remote") },
    Peer { name: "nats", workloads: BETWEEN_NODES, run: Package("remote") },
];
