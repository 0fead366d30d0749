//! Times the execution of contracts: `interactions [core|durable|scale]`, or all three.

mod by_hand;
mod scale;
mod with_callboard;

use std::process::Command;
use std::time::Instant;

use callboard_servers::{Program, Server};
use futures_util::future::join_all;

const PEERS: [&str; 3] = ["ana", "ben", "cho"];
const ROUNDS: usize = 5;

/// Does `work` so many times, in lanes that each wait for their last, and gives the rate.
async fn rate(count: usize, lanes: usize, work: impl AsyncFn()) -> f64 {
    let lane = async |_| {
        for _ in 0..count / lanes {
            work().await;
        }
    };
    let started = Instant::now();
    join_all((0..lanes).map(lane)).await;
    (count / lanes * lanes) as f64 / started.elapsed().as_secs_f64()
}

/// The contenders take turns in each round, so that a noisy moment falls on them all.
async fn medians<const N: usize>(round: impl AsyncFn() -> [f64; N]) -> [f64; N] {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(round().await);
    }
    std::array::from_fn(|contender| {
        rounds.sort_by(|a, b| a[contender].total_cmp(&b[contender]));
        rounds[ROUNDS / 2][contender]
    })
}

fn nats() -> Server {
    callboard_servers::install_missing().unwrap();
    Server::start(Program::Nats).unwrap()
}

async fn core() {
    let server = nats();
    by_hand::start_peers(&server.url()).await;
    let coordinator = with_callboard::coordinator(&server.url(), "quorum").await;
    let client = async_nats::connect(server.url()).await.unwrap();
    let shared = by_hand::SharedInbox::new(client.clone()).await;
    println!(
        "| In flight | callboard | By hand, an inbox for each call | One inbox | One inbox, with the profile's headers |"
    );
    println!("|--:|--:|--:|--:|--:|");
    for (lanes, count) in [(1, 5_000), (64, 32_000)] {
        let [ours, others @ ..] = medians(async || {
            [
                rate(count, lanes, || with_callboard::vote(&coordinator, "quorum")).await,
                rate(count, lanes, || by_hand::vote(&client)).await,
                rate(count, lanes, || shared.vote()).await,
                rate(count, lanes, || shared.vote_with_headers()).await,
            ]
        })
        .await;
        let beside = |theirs: f64| format!("{theirs:.0}/s ({:.2}x)", ours / theirs);
        println!("| {lanes} | {ours:.0}/s | {} |", others.map(beside).join(" | "));
    }
}

async fn durable() {
    let [ours, writes] = medians(async || {
        let server = nats();
        let coordinator = with_callboard::coordinator(&server.url(), "durable").await;
        let _peers =
            with_callboard::peers(&with_callboard::broker(&server.url()).await, "durable").await;
        let ours = rate(20_000, 512, || with_callboard::vote(&coordinator, "durable")).await;
        let client = async_nats::connect(server.url()).await.unwrap();
        [ours, rate(100_000, 256, || by_hand::write(&client)).await]
    })
    .await;
    let ratio = writes / ours;
    println!(
        "Durable: {ours:.0} operations/s; plain JetStream: {writes:.0} writes/s, or {ratio:.0} for each"
    );
}

/// Memory is measured in a process that has done nothing else.
fn scale() {
    println!("| Workload | Size | Time for each | Memory for each |\n|---|--:|--:|--:|");
    for arguments in
        [["branches", "1000"], ["branches", "10000"], ["open", "10000"], ["open", "100000"]]
    {
        let status = Command::new(std::env::current_exe().unwrap()).args(arguments).status();
        assert!(status.unwrap().success());
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => {
            core().await;
            durable().await;
            scale();
        }
        ["core"] => core().await,
        ["durable"] => durable().await,
        ["scale"] => scale(),
        ["branches", size] => scale::branches(size.parse().unwrap()).await,
        ["open", size] => scale::open(size.parse().unwrap()).await,
        _ => panic!("the workloads are core, durable and scale"),
    }
}
