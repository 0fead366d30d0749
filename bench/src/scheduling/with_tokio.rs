use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use super::*;
use crate::workload::{InFlight, WORKERS, on_tokio};

pub fn run(workload: &str, threads: usize) -> f64 {
    match workload {
        "slow_pool" => on_tokio(threads, slow_pool()),
        "rest" => on_tokio(threads, rest()),
        _ => on_tokio(threads, quiet(Saturation::named(workload))),
    }
}

type Doubler = UnboundedSender<(u64, oneshot::Sender<u64>)>;

fn doubler(cost: Duration) -> Doubler {
    let (doubler, mut jobs): (Doubler, _) = unbounded_channel();
    tokio::spawn(async move {
        while let Some((job, reply)) = jobs.recv().await {
            spin(cost);
            reply.send(job * 2).unwrap();
        }
    });
    doubler
}

fn ask(doubler: &Doubler, job: u64) -> oneshot::Receiver<u64> {
    let (reply, answer) = oneshot::channel();
    doubler.send((job, reply)).unwrap();
    answer
}

async fn slow_pool() -> f64 {
    let workers: Vec<_> = (0..WORKERS).map(|_| doubler(SLOW_JOB)).collect();
    let mut jobs = InFlight::new();
    for job in 0..SLOW_JOBS {
        jobs.push(ask(&workers[job as usize % WORKERS], job)).await;
    }
    jobs.finish(SLOW_JOBS).await
}

async fn quiet(load: Saturation) -> f64 {
    let (busy, inboxes): (Vec<_>, Vec<_>) = (0..load.actors).map(|_| unbounded_channel()).unzip();
    for (i, mut inbox) in inboxes.into_iter().enumerate() {
        let next = busy[(i + 1) % load.actors].clone();
        tokio::spawn(async move {
            while let Some(()) = inbox.recv().await {
                if Saturation::handle(load.cost) {
                    next.send(()).unwrap();
                }
            }
        });
    }
    let quiet = doubler(Duration::ZERO);
    let ask = || async { assert_eq!(ask(&quiet, 1).await, Ok(2)) };
    load.time(|actor| busy[actor].send(()).unwrap(), ask).await
}

async fn rest() -> f64 {
    let doublers: Vec<_> = (0..RESTING).map(|_| doubler(Duration::ZERO)).collect();
    for doubler in &doublers {
        assert_eq!(ask(doubler, 1).await, Ok(2));
    }
    cpu_at_rest().await
}
