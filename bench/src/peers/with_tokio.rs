//! Hand-rolled actors: a task, an mpsc channel and oneshot replies.
use std::time::Instant;

use crate::workload::*;
use tokio::sync::mpsc::{UnboundedSender, channel, unbounded_channel};
use tokio::sync::oneshot;

pub fn run(workload: &str, threads: usize) -> f64 {
    match workload {
        "tell" => on_tokio(threads, tell()),
        "tell_bounded" => on_tokio(threads, tell_bounded()),
        "ask" => on_tokio(threads, ask()),
        "pingpong" => on_tokio(threads, ring(PINGPONG)),
        "ring" => on_tokio(threads, ring(RING)),
        "fanin" => on_tokio(threads, fanin()),
        "spawn" | "idle" => on_tokio(threads, spawn(workload == "idle")),
        "pool" => on_tokio(threads, pool()),
        "restart" | "restart_soft" => on_tokio(threads, restart(workload == "restart")),
        _ => unreachable!("not one of this peer's workloads"),
    }
}

enum Msg {
    Add(u64),
    Echo(u64, oneshot::Sender<u64>),
    Total(oneshot::Sender<u64>),
}
fn count(total: &mut u64, m: Msg) {
    match m {
        Msg::Add(n) => *total += n,
        Msg::Echo(n, r) => drop(r.send(n * 2)),
        Msg::Total(r) => drop(r.send(*total)),
    }
}
fn counter() -> UnboundedSender<Msg> {
    let (tx, mut rx) = unbounded_channel();
    tokio::spawn(async move {
        let (mut total, mut batch) = (0, Vec::new());
        while rx.recv_many(&mut batch, 256).await > 0 {
            batch.drain(..).for_each(|m| count(&mut total, m));
        }
    });
    tx
}
async fn total(c: &UnboundedSender<Msg>) -> u64 {
    let (tx, rx) = oneshot::channel();
    c.send(Msg::Total(tx)).unwrap();
    rx.await.unwrap()
}

async fn tell() -> f64 {
    let c = counter();
    let t = Instant::now();
    (0..TELLS).for_each(|i| c.send(Msg::Add(i)).unwrap());
    assert_eq!(total(&c).await, sum_below(TELLS));
    rate(TELLS, t)
}

async fn tell_bounded() -> f64 {
    let (c, mut rx) = channel(BOUND);
    tokio::spawn(async move {
        let (mut total, mut batch) = (0, Vec::new());
        while rx.recv_many(&mut batch, 256).await > 0 {
            batch.drain(..).for_each(|m| count(&mut total, m));
        }
    });
    let t = Instant::now();
    for i in 0..TELLS {
        c.send(Msg::Add(i)).await.unwrap();
    }
    let (tx, rx) = oneshot::channel();
    c.send(Msg::Total(tx)).await.unwrap();
    assert_eq!(rx.await.unwrap(), sum_below(TELLS));
    rate(TELLS, t)
}

async fn ask() -> f64 {
    let c = counter();
    let t = Instant::now();
    for i in 0..ASKS {
        let (tx, rx) = oneshot::channel();
        c.send(Msg::Echo(i, tx)).unwrap();
        assert_eq!(rx.await.unwrap(), i * 2);
    }
    rate(ASKS, t)
}

async fn ring(r: Ring) -> f64 {
    let (nodes, inboxes): (Vec<_>, Vec<_>) =
        (0..r.actors).map(|_| unbounded_channel::<Msg>()).unzip();
    for (i, mut rx) in inboxes.into_iter().enumerate() {
        let next = nodes[(i + 1) % r.actors].clone();
        tokio::spawn(async move {
            let mut seen = 0;
            while let Some(m) = rx.recv().await {
                let Msg::Add(left) = m else {
                    count(&mut seen, m);
                    continue;
                };
                seen += 1;
                if left == 1 { DONE.hit() } else { next.send(Msg::Add(left - 1)).unwrap() }
            }
        });
    }
    r.time(&nodes, |node, hops| node.send(Msg::Add(hops)).unwrap(), total).await
}

async fn fanin() -> f64 {
    let c = counter();
    let sender = |_| {
        let (c, (tx, mut rx)) = (c.clone(), unbounded_channel::<u64>());
        tokio::spawn(async move {
            while let Some(n) = rx.recv().await {
                (0..n).for_each(|i| c.send(Msg::Add(i)).unwrap());
                DONE.hit();
            }
        });
        tx
    };
    let senders: Vec<_> = (0..SENDERS).map(sender).collect();
    DONE.arm(SENDERS);
    let t = Instant::now();
    senders.iter().for_each(|s| s.send(TELLS / SENDERS).unwrap());
    DONE.wait().await;
    assert_eq!(total(&c).await, SENDERS * sum_below(TELLS / SENDERS));
    rate(TELLS, t)
}

async fn spawn(idle: bool) -> f64 {
    DONE.arm(ACTORS);
    GONE.arm(ACTORS);
    let (before, t) = (resident(), Instant::now());
    let mut all = Vec::with_capacity(ACTORS as usize);
    for i in 0..ACTORS {
        let (tx, mut rx) = unbounded_channel::<u64>();
        tokio::spawn(async move {
            let _state = Mortal;
            while rx.recv().await.is_some() {
                DONE.hit();
            }
        });
        tx.send(i).unwrap();
        all.push(tx);
    }
    DONE.wait().await;
    let grew = resident() - before;
    drop(all);
    GONE.wait().await;
    spawn_result(idle, grew, t)
}

/// Round robin straight to the workers: there is no dispatcher, and no job outlives its worker.
async fn pool() -> f64 {
    let workers: Vec<_> = (0..WORKERS).map(|_| counter()).collect();
    let mut jobs = InFlight::new();
    for job in 0..JOBS {
        let (tx, rx) = oneshot::channel();
        workers[job as usize % WORKERS].send(Msg::Echo(job, tx)).unwrap();
        jobs.push(rx).await;
    }
    jobs.finish(JOBS).await
}

async fn restart(panics: bool) -> f64 {
    let (started, mut fresh) = unbounded_channel();
    let supervisor = tokio::spawn(async move {
        for _ in 0..RESTARTS {
            let (tx, mut rx) = unbounded_channel();
            let started = started.clone();
            let child = tokio::spawn(async move {
                started.send(tx).unwrap();
                crash(rx.recv().await.unwrap())
            });
            assert_eq!(child.await.is_err(), panics);
        }
    });
    let t = Instant::now();
    for _ in 0..RESTARTS {
        fresh.recv().await.unwrap().send(panics).unwrap();
    }
    supervisor.await.unwrap();
    rate(RESTARTS, t)
}
