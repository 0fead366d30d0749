//! The same workloads, written for each contender as its own users would write them.

mod with_actix;
mod with_callboard;
mod with_kameo;
mod with_ractor;
mod with_tokio;

pub struct Peer {
    pub name: &'static str,
    pub workloads: &'static [&'static str],
    /// Runs a workload once on this many threads, checks its result and returns its figure.
    pub run: fn(&str, usize) -> f64,
}

pub const PEERS: [Peer; 5] = [
    Peer { name: "callboard", workloads: with_callboard::WORKLOADS, run: with_callboard::run },
    Peer { name: "actix", workloads: with_actix::WORKLOADS, run: with_actix::run },
    Peer { name: "ractor", workloads: with_ractor::WORKLOADS, run: with_ractor::run },
    Peer { name: "kameo", workloads: with_kameo::WORKLOADS, run: with_kameo::run },
    Peer { name: "tokio", workloads: with_tokio::WORKLOADS, run: with_tokio::run },
];
