//! ractor, without span propagation. Its mailboxes are always unbounded.
use std::time::Instant;

use crate::workload::*;
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};

pub const WORKLOADS: &[&str] = &["tell", "ask", "pingpong", "ring", "fanin", "spawn", "idle"];

pub fn run(workload: &str, threads: usize) -> f64 {
    match workload {
        "tell" => on_tokio(threads, tell()),
        "ask" => on_tokio(threads, ask()),
        "pingpong" => on_tokio(threads, ring(PINGPONG)),
        "ring" => on_tokio(threads, ring(RING)),
        "fanin" => on_tokio(threads, fanin()),
        "spawn" | "idle" => on_tokio(threads, spawn(workload == "idle")),
        _ => unreachable!("not one of this peer's workloads"),
    }
}

type Res<T = ()> = Result<T, ActorProcessingErr>;

/// An actor whose start argument is its state.
macro_rules! actor {
    ($name:ident, $msg:ty, $state:ty, |$m:pat_param, $s:pat_param| $body:expr) => {
        struct $name;
        impl Actor for $name {
            type Msg = $msg;
            type State = $state;
            type Arguments = $state;
            async fn pre_start(&self, _: ActorRef<$msg>, state: $state) -> Res<$state> {
                Ok(state)
            }
            async fn handle(&self, _: ActorRef<$msg>, $m: $msg, $s: &mut $state) -> Res {
                $body;
                Ok(())
            }
        }
    };
}
async fn start<A: Actor>(a: A, args: A::Arguments) -> ActorRef<A::Msg> {
    Actor::spawn(None, a, args).await.unwrap().0
}

enum Msg {
    Add(u64),
    Echo(u64, RpcReplyPort<u64>),
    Total(RpcReplyPort<u64>),
    Next(ActorRef<Msg>),
}
actor!(Counter, Msg, u64, |m, total| match m {
    Msg::Add(n) => *total += n,
    Msg::Echo(n, r) => r.send(n * 2)?,
    Msg::Total(r) => r.send(*total)?,
    Msg::Next(_) => unreachable!(),
});
async fn total(a: &ActorRef<Msg>) -> u64 {
    a.call(Msg::Total, None).await.unwrap().unwrap()
}

async fn tell() -> f64 {
    let c = start(Counter, 0).await;
    let t = Instant::now();
    (0..TELLS).for_each(|i| c.cast(Msg::Add(i)).unwrap());
    assert_eq!(total(&c).await, sum_below(TELLS));
    rate(TELLS, t)
}

async fn ask() -> f64 {
    let c = start(Counter, 0).await;
    let t = Instant::now();
    for i in 0..ASKS {
        assert_eq!(c.call(|r| Msg::Echo(i, r), None).await.unwrap().unwrap(), i * 2);
    }
    rate(ASKS, t)
}

actor!(Node, Msg, (Option<ActorRef<Msg>>, u64), |m, (next, seen)| match m {
    Msg::Add(left) => {
        *seen += 1;
        if left == 1 {
            DONE.hit()
        } else {
            next.as_ref().unwrap().cast(Msg::Add(left - 1)).unwrap()
        }
    }
    Msg::Next(n) => *next = Some(n),
    Msg::Total(r) => r.send(*seen)?,
    Msg::Echo(..) => unreachable!(),
});

async fn ring(r: Ring) -> f64 {
    let mut nodes = Vec::new();
    for _ in 0..r.actors {
        nodes.push(start(Node, (None, 0)).await);
    }
    for (i, n) in nodes.iter().enumerate() {
        n.cast(Msg::Next(nodes[(i + 1) % r.actors].clone())).unwrap();
    }
    settle().await;
    DONE.arm(r.tokens);
    let t = Instant::now();
    r.starts().for_each(|(at, hops)| nodes[at].cast(Msg::Add(hops)).unwrap());
    DONE.wait().await;
    let speed = rate(r.hops, t);
    let mut seen = 0;
    for n in &nodes {
        seen += total(n).await;
    }
    assert_eq!(seen, r.hops);
    speed
}

actor!(Sender, u64, ActorRef<Msg>, |n, to| {
    (0..n).for_each(|i| to.cast(Msg::Add(i)).unwrap());
    DONE.hit()
});

async fn fanin() -> f64 {
    let c = start(Counter, 0).await;
    let mut senders = Vec::new();
    for _ in 0..SENDERS {
        senders.push(start(Sender, c.clone()).await);
    }
    DONE.arm(SENDERS);
    let t = Instant::now();
    senders.iter().for_each(|s| s.cast(TELLS / SENDERS).unwrap());
    DONE.wait().await;
    assert_eq!(total(&c).await, SENDERS * sum_below(TELLS / SENDERS));
    rate(TELLS, t)
}

actor!(Brief, u64, Mortal, |_, _| DONE.hit());

async fn spawn(idle: bool) -> f64 {
    DONE.arm(ACTORS);
    GONE.arm(ACTORS);
    let (before, t) = (resident(), Instant::now());
    let mut all = Vec::with_capacity(ACTORS as usize);
    for i in 0..ACTORS {
        let a = start(Brief, Mortal).await;
        a.cast(i).unwrap();
        all.push(a);
    }
    DONE.wait().await;
    let grew = resident() - before;
    all.into_iter().for_each(|a| a.stop(None));
    GONE.wait().await;
    spawn_result(idle, grew, t)
}
