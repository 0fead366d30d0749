//! One measurement of pushes to WebSocket clients: `pushes PEER WORKLOAD THREADS`.

mod clients;
mod with_axum;
mod with_callboard;

use std::time::Instant;

use callboard::prelude::*;
use tokio::runtime::Builder;

use crate::clients::Clients;

const CLIENTS: usize = 10_000;

/// A client's first frame, with its number.
#[message]
#[request(Joined)]
struct Join {
    client: usize,
}

#[message]
struct Joined {}

/// What is pushed: about 100 bytes with its frame.
#[message]
struct Quote {
    serial: u64,
    symbol: String,
    bid: u32,
    ask: u32,
    open: bool,
}

impl Quote {
    fn new(serial: u64) -> Self {
        Quote { serial, symbol: "ACME.XNAS".into(), bid: 10_125, ask: 10_150, open: true }
    }
}

/// A server that is listening.
trait Contender: Send + Sized + 'static {
    /// What it keeps to reach one client.
    type Client: Send + Sync;

    fn url(&self) -> String;

    /// Called once every client has joined.
    fn clients(&self) -> Vec<Self::Client>;

    fn push(&self, to: &Self::Client, quote: Quote) -> impl Future<Output = ()> + Send;
}

/// Pushes a second, or for `push_idle` the resident bytes of each client.
async fn measure(server: impl Contender + Sync, workload: String) -> f64 {
    let (rounds, burst) = match workload.as_str() {
        "push" | "push_actor" => (20, 1),
        "push_burst" | "push_actor_burst" => (10, 16),
        "push_idle" => (1, 1),
        _ => panic!("no workload {workload}"),
    };
    let before = resident();
    let mut clients = Clients::connect(&server.url(), burst).await;
    let (targets, mut serial) = (server.clients(), 0);
    assert_eq!(targets.len(), CLIENTS);
    let mut started = Instant::now();
    // The first round warms up.
    for round in 0..=rounds {
        if round == 1 {
            started = Instant::now();
        }
        for target in &targets {
            for step in 0..burst {
                server.push(target, Quote::new(serial + step)).await;
            }
            tokio::task::coop::consume_budget().await;
        }
        serial += burst;
        clients.have_the_round().await;
    }
    if workload == "push_idle" {
        return (resident() - before) / CLIENTS as f64;
    }
    (rounds * burst) as f64 * CLIENTS as f64 / started.elapsed().as_secs_f64()
}

fn resident() -> f64 {
    memory_stats::memory_stats().expect("this platform reports memory use").physical_mem as f64
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let files = rlimit::increase_nofile_limit(u64::MAX).expect("the limit on open files is known");
    assert!(files > CLIENTS as u64 + 100, "{files} open files are too few: raise `ulimit -Hn`");
    let [peer, workload, number] = <[String; 3]>::try_from(arguments).expect("three arguments");
    let number = number.parse().expect("a number");
    if peer == clients::ROLE {
        return clients::run(&workload, number as u64);
    }

    let mut runtime =
        if number == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = runtime.worker_threads(number).enable_all().build().unwrap();
    // The driver is a task on the runtime, so its threads are all that work.
    let figure = runtime.spawn(async move {
        match (peer.as_str(), workload.as_str()) {
            ("callboard", "push" | "push_burst") => {
                measure(with_callboard::Sessions::listen().await, workload).await
            }
            ("callboard", _) => measure(with_callboard::Actors::listen().await, workload).await,
            ("axum", _) => measure(with_axum::Server::listen().await, workload).await,
            _ => panic!("no peer {peer}"),
        }
    });
    println!("{:.0}", runtime.block_on(figure).expect("the workload failed its own check"));
}
