//! callboard, with its default settings. Its mailboxes are always bounded.

pub mod families;

use std::time::{Duration, Instant};

use callboard::prelude::*;

use crate::workload::*;

pub fn run(workload: &str, threads: usize) -> f64 {
    let workload = workload.to_owned();
    on_tokio(threads, async move {
        let system = System::new();
        let figure = match workload.as_str() {
            "tell" | "tell_bounded" => tell(&system).await,
            "ask" => ask(&system).await,
            "pingpong" => ring(&system, PINGPONG).await,
            "ring" => ring(&system, RING).await,
            "fanin" => fanin(&system).await,
            "spawn" | "idle" => spawn(&system, workload == "idle").await,
            "pool" => families::pool(&system, JOBS, Duration::ZERO).await,
            "pool_asked" => families::pool_asked(&system).await,
            "restart" | "restart_soft" => families::restart(&system, workload == "restart").await,
            _ => unreachable!("not one of this peer's workloads"),
        };
        assert_eq!(system.shutdown().await.leftovers, 0);
        figure
    })
}

struct Add(u64);
#[request(u64)]
struct Echo(u64);
#[request(u64)]
struct Total;

struct Counter(u64);

#[effects]
enum CounterEffect {
    Echo(Reply<Echo>),
    Total(Reply<Total>),
}

#[behavior(effects = CounterEffect)]
impl Counter {
    fn add(&mut self, Add(n): Add) {
        self.0 += n;
    }

    fn echo(&mut self, echo: Call<Echo>) -> Acted<Self> {
        let doubled = echo.0 * 2;
        send(echo.reply(doubled))
    }

    fn total(&mut self, total: Call<Total>) -> Acted<Self> {
        send(total.reply(self.0))
    }
}

async fn tell(system: &System) -> f64 {
    let counter = system.spawn(Counter(0));
    let started = Instant::now();
    for i in 0..TELLS {
        counter.tell(Add(i)).await.unwrap();
    }
    assert_eq!(counter.ask(Total).await, Ok(sum_below(TELLS)));
    rate(TELLS, started)
}

async fn ask(system: &System) -> f64 {
    let counter = system.spawn(Counter(0));
    let started = Instant::now();
    for i in 0..ASKS {
        assert_eq!(counter.ask(Echo(i)).await, Ok(i * 2));
    }
    rate(ASKS, started)
}

struct Node {
    next: Addr<Add>,
    seen: u64,
}

#[effects]
enum NodeEffect {
    Pass(Tell<Add>),
    Total(Reply<Total>),
}

#[behavior(effects = NodeEffect)]
impl Node {
    fn token(&mut self, Add(hops): Add) -> Acted<Self> {
        self.seen += 1;
        if hops == 1 {
            DONE.hit();
            return Ok(Actions::cont());
        }
        send(self.next.tell(Add(hops - 1)))
    }

    fn total(&mut self, total: Call<Total>) -> Acted<Self> {
        send(total.reply(self.seen))
    }
}

async fn ring(system: &System, ring: Ring) -> f64 {
    let slots: Vec<_> = (0..ring.actors).map(|_| system.declare::<Node>()).collect();
    let nodes: Vec<_> = slots.iter().map(|slot| slot.handle().clone()).collect();
    for (i, slot) in slots.into_iter().enumerate() {
        slot.start(Node { next: nodes[(i + 1) % ring.actors].addr(), seen: 0 });
    }
    ring.time(
        &nodes,
        |node, hops| node.try_tell(Add(hops)).unwrap(),
        async |node| node.ask(Total).await.unwrap(),
    )
    .await
}

/// A sender emits this many messages to a turn, its note to itself included, so that the bound on
/// the counter's mailbox is in play.
const PER_TURN: u64 = 64;

struct Sender {
    counter: Addr<Add>,
    me: Addr<Add>,
}

#[behavior(effects = Tell<Add>)]
impl Sender {
    fn emit(&mut self, Add(left): Add) -> Acted<Self> {
        if left == 0 {
            DONE.hit();
            return Ok(Actions::cont());
        }
        let rest = left.saturating_sub(PER_TURN - 1);
        let adds = (rest..left).map(|i| self.counter.tell(Add(i)));
        Ok(Actions::cont().with_send(self.me.tell(Add(rest))).with_sends(adds))
    }
}

async fn fanin(system: &System) -> f64 {
    let counter = system.spawn(Counter(0));
    let sender = |_| {
        let slot = system.declare();
        let me = slot.addr();
        slot.start(Sender { counter: counter.addr(), me })
    };
    let senders: Vec<_> = (0..SENDERS).map(sender).collect();
    DONE.arm(SENDERS);
    let started = Instant::now();
    senders.iter().for_each(|sender| sender.try_tell(Add(TELLS / SENDERS)).unwrap());
    DONE.wait().await;
    assert_eq!(counter.ask(Total).await, Ok(SENDERS * sum_below(TELLS / SENDERS)));
    rate(TELLS, started)
}

struct Brief(Mortal);

#[behavior]
impl Brief {
    fn greet(&mut self, _: Add) {
        DONE.hit();
    }
}

async fn spawn(system: &System, idle: bool) -> f64 {
    DONE.arm(ACTORS);
    GONE.arm(ACTORS);
    let (before, started) = (resident(), Instant::now());
    let mut all = Vec::with_capacity(ACTORS as usize);
    for i in 0..ACTORS {
        let actor = system.spawn(Brief(Mortal));
        actor.try_tell(Add(i)).unwrap();
        all.push(actor);
    }
    DONE.wait().await;
    let grew = resident() - before;
    all.into_iter().for_each(|actor| actor.request_stop());
    GONE.wait().await;
    spawn_result(idle, grew, started)
}
