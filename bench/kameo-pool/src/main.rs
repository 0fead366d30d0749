//! Times kameo's pool on the number of threads in its last argument.
//!
//! It is a program of its own because `kameo_actors` switches on kameo's `tracing` feature, which
//! would slow kameo in every other workload.

#[path = "../../src/workload.rs"]
#[expect(dead_code, reason = "this program has one workload")]
mod workload;

use kameo::prelude::*;
use kameo_actors::pool::{ActorPool, Dispatch};

use crate::workload::*;

#[derive(Actor)]
struct Doubler;

impl Message<u64> for Doubler {
    type Reply = u64;

    async fn handle(&mut self, job: u64, _: &mut Context<Self, u64>) -> u64 {
        job * 2
    }
}

fn start<A: Actor<Args = A>>(actor: A) -> ActorRef<A> {
    A::spawn_with_mailbox(actor, mailbox::unbounded())
}

async fn pool() -> f64 {
    let pool = start(ActorPool::new(WORKERS, || start(Doubler)));
    pool.wait_for_startup().await;
    let mut jobs = InFlight::new();
    for job in 0..JOBS {
        jobs.push(pool.ask(Dispatch(job)).enqueue().await.unwrap()).await;
    }
    jobs.finish(JOBS).await
}

fn main() {
    let threads =
        std::env::args().next_back().and_then(|it| it.parse().ok()).expect("a thread count");
    // The first run warms up, as for the other contenders.
    on_tokio(threads, pool());
    println!("{}", on_tokio(threads, pool()).round());
}
