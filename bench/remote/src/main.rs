//! One measurement between two nodes on loopback: `remote PEER WORKLOAD THREADS`.

mod payload;
mod with_callboard;
mod with_nats;
mod with_ractor_cluster;

use std::time::Instant;

use callboard_servers::{Program, Server};
use tokio::runtime::Builder;

use crate::payload::Payload;

#[derive(Clone, Copy)]
enum Workload {
    OneWay { messages: usize },
    Requests { requests: usize, in_flight: usize },
}

impl Workload {
    fn named(name: &str) -> Workload {
        match name.trim_end_matches("_json") {
            "oneway" => Workload::OneWay { messages: 1_000_000 },
            "request" => Workload::Requests { requests: 10_000, in_flight: 1 },
            "request_64" => Workload::Requests { requests: 128_000, in_flight: 64 },
            _ => panic!("no workload {name}"),
        }
    }

    /// Runs it twice, and returns the operations a second of the second, warm run.
    ///
    /// Each run is a task on the runtime, so its threads are all that work.
    async fn time<F: Future<Output = ()> + Send + 'static>(
        self,
        run: impl FnOnce() -> F + Clone,
    ) -> f64 {
        tokio::spawn(run.clone()()).await.expect("the workload failed its own check");
        let started = Instant::now();
        tokio::spawn(run()).await.expect("the workload failed its own check");
        let (Workload::OneWay { messages: count } | Workload::Requests { requests: count, .. }) =
            self;
        count as f64 / started.elapsed().as_secs_f64()
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [peer, workload, threads] = <[String; 3]>::try_from(arguments).expect("three arguments");
    let threads = threads.parse().expect("a number of threads");
    let mut runtime =
        if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = runtime.worker_threads(threads).enable_all().build().unwrap();

    let nats = || {
        callboard_servers::install_missing().unwrap();
        Server::start(Program::Nats).unwrap()
    };
    let payload = if workload.ends_with("_json") { Payload::Json } else { Payload::Plain };
    let figure = runtime.block_on(async {
        match peer.as_str() {
            "callboard" => with_callboard::run(nats(), Workload::named(&workload), payload).await,
            "nats" => with_nats::run(nats(), Workload::named(&workload), payload).await,
            "ractor_cluster" => {
                with_ractor_cluster::run(threads, Workload::named(&workload), payload).await
            }
            with_ractor_cluster::SINK => with_ractor_cluster::sink(&workload, payload).await,
            _ => panic!("no peer {peer}"),
        }
    });
    println!("{figure:.0}");
}
