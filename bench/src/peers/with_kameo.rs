//! kameo, without `tracing`. Its pool needs that feature, and is in the `kameo-pool` package.
use std::time::{Duration, Instant};

use crate::workload::*;
use kameo::prelude::*;

pub fn run(workload: &str, threads: usize) -> f64 {
    match workload {
        "tell" | "tell_bounded" => on_tokio(threads, tell(workload != "tell")),
        "ask" => on_tokio(threads, ask()),
        "pingpong" => on_tokio(threads, ring(PINGPONG)),
        "ring" => on_tokio(threads, ring(RING)),
        "fanin" => on_tokio(threads, fanin()),
        "spawn" | "idle" => on_tokio(threads, spawn(workload == "idle")),
        "restart" | "restart_soft" => on_tokio(threads, restart(workload == "restart")),
        _ => unreachable!("not one of this peer's workloads"),
    }
}

macro_rules! on {
    ($actor:ident, $msg:ident -> $reply:ty, |$s:ident, $m:pat_param| $body:expr) => {
        impl Message<$msg> for $actor {
            type Reply = $reply;
            async fn handle(&mut $s, $m: $msg, _: &mut Context<Self, $reply>) -> $reply { $body }
        }
    };
}
fn start<A: Actor<Args = A>>(a: A) -> ActorRef<A> {
    A::spawn_with_mailbox(a, mailbox::unbounded())
}
struct Add(u64);
struct Echo(u64);
struct Total;
struct Next(ActorRef<Node>);

#[derive(Actor)]
struct Counter(u64);
on!(Counter, Add -> (), |self, m| self.0 += m.0);
on!(Counter, Echo -> u64, |self, m| m.0 * 2);
on!(Counter, Total -> u64, |self, _| self.0);

async fn tell(bounded: bool) -> f64 {
    let c = Counter::spawn_with_mailbox(
        Counter(0),
        if bounded { mailbox::bounded(BOUND) } else { mailbox::unbounded() },
    );
    c.wait_for_startup().await;
    let t = Instant::now();
    for i in 0..TELLS {
        if bounded {
            c.tell(Add(i)).send().await.unwrap();
        } else {
            c.tell(Add(i)).try_send().unwrap();
        }
    }
    assert_eq!(c.ask(Total).send().await.unwrap(), sum_below(TELLS));
    rate(TELLS, t)
}

async fn ask() -> f64 {
    let c = start(Counter(0));
    let t = Instant::now();
    for i in 0..ASKS {
        assert_eq!(c.ask(Echo(i)).send().await.unwrap(), i * 2);
    }
    rate(ASKS, t)
}

#[derive(Actor)]
struct Node(Option<ActorRef<Node>>, u64);
on!(Node, Next -> (), |self, m| self.0 = Some(m.0));
on!(Node, Total -> u64, |self, _| self.1);
on!(Node, Add -> (), |self, m| {
    self.1 += 1;
    if m.0 == 1 { DONE.hit() } else { self.0.as_ref().unwrap().tell(Add(m.0 - 1)).try_send().unwrap() }
});

async fn ring(r: Ring) -> f64 {
    let nodes: Vec<_> = (0..r.actors).map(|_| start(Node(None, 0))).collect();
    for (i, n) in nodes.iter().enumerate() {
        n.ask(Next(nodes[(i + 1) % r.actors].clone())).send().await.unwrap();
    }
    r.time(
        &nodes,
        |node, hops| node.tell(Add(hops)).try_send().unwrap(),
        async |node| node.ask(Total).send().await.unwrap(),
    )
    .await
}

#[derive(Actor)]
struct Sender(ActorRef<Counter>);
on!(Sender, Add -> (), |self, m| {
    (0..m.0).for_each(|i| self.0.tell(Add(i)).try_send().unwrap());
    DONE.hit()
});

async fn fanin() -> f64 {
    let c = start(Counter(0));
    c.wait_for_startup().await;
    let senders: Vec<_> = (0..SENDERS).map(|_| start(Sender(c.clone()))).collect();
    DONE.arm(SENDERS);
    let t = Instant::now();
    senders.iter().for_each(|s| s.tell(Add(TELLS / SENDERS)).try_send().unwrap());
    DONE.wait().await;
    assert_eq!(c.ask(Total).send().await.unwrap(), SENDERS * sum_below(TELLS / SENDERS));
    rate(TELLS, t)
}

#[derive(Actor)]
struct Brief(Mortal);
on!(Brief, Add -> (), |self, _| DONE.hit());

async fn spawn(idle: bool) -> f64 {
    DONE.arm(ACTORS);
    GONE.arm(ACTORS);
    let (before, t) = (resident(), Instant::now());
    let mut all = Vec::with_capacity(ACTORS as usize);
    for i in 0..ACTORS {
        let a = start(Brief(Mortal));
        a.tell(Add(i)).try_send().unwrap();
        all.push(a);
    }
    DONE.wait().await;
    let grew = resident() - before;
    drop(all);
    GONE.wait().await;
    spawn_result(idle, grew, t)
}

#[derive(Actor)]
struct Boss;

#[derive(Clone)]
struct Fragile;
impl Actor for Fragile {
    type Args = Self;
    type Error = kameo::error::Infallible;
    async fn on_start(me: Self, _: ActorRef<Self>) -> Result<Self, Self::Error> {
        DONE.hit();
        Ok(me)
    }
}
struct Crash(bool);
on!(Fragile, Crash -> Result<(), &'static str>, |self, m| crash(m.0));
on!(Fragile, Total -> (), |self, _| ());

async fn restart(panics: bool) -> f64 {
    let boss = start(Boss);
    DONE.arm(1);
    let supervised = Fragile::supervise(&boss, Fragile);
    let child = supervised.restart_limit(u32::MAX, Duration::from_millis(1)).spawn().await;
    DONE.wait().await;
    let t = Instant::now();
    for _ in 0..RESTARTS {
        DONE.arm(1);
        child.tell(Crash(panics)).send().await.unwrap();
        DONE.wait().await;
    }
    let speed = rate(RESTARTS, t);
    child.ask(Total).send().await.unwrap();
    speed
}
