//! actix. Two threads are the system's own and one more arbiter; actors never move.
use std::time::Instant;

use crate::workload::*;
use actix::prelude::*;

/// The second thread, if there is one.
struct Far(Option<Arbiter>);
impl Far {
    fn start<A: Actor<Context = Context<A>> + Send>(&self, far: bool, a: A) -> Addr<A> {
        match &self.0 {
            Some(arbiter) if far => A::start_in_arbiter(&arbiter.handle(), |_| a),
            _ => a.start(),
        }
    }
}

pub fn run(workload: &str, threads: usize) -> f64 {
    System::new().block_on(async {
        let far = Far((threads == 2).then(Arbiter::new));
        let result = match workload {
            "tell" | "tell_bounded" => tell(&far, workload != "tell").await,
            "ask" => ask(&far).await,
            "pingpong" => ring(&far, PINGPONG).await,
            "ring" => ring(&far, RING).await,
            "fanin" => fanin(&far).await,
            "spawn" | "idle" => spawn(&far, workload == "idle").await,
            "restart_soft" => restart(&far).await,
            _ => unreachable!("not one of this peer's workloads"),
        };
        if let Some(arbiter) = far.0 {
            arbiter.stop();
            arbiter.join().unwrap();
        }
        result
    })
}

macro_rules! message {
    ($name:ident($($field:ty),*) -> $reply:ty) => {
        struct $name($($field),*);
        impl Message for $name { type Result = $reply; }
    };
}
macro_rules! actors {
    ($($name:ident),*) => { $(impl Actor for $name { type Context = Context<Self>; })* };
}
macro_rules! on {
    ($actor:ident, $msg:ident -> $reply:ty, |$s:ident, $m:pat_param, $c:pat_param| $body:expr) => {
        impl Handler<$msg> for $actor {
            type Result = $reply;
            fn handle(&mut $s, $m: $msg, $c: &mut Context<Self>) -> $reply { $body }
        }
    };
}
message!(Add(u64) -> ());
message!(Echo(u64) -> u64);
message!(Total() -> u64);
message!(Next(Addr<Node>) -> ());
actors!(Node, Sender, Brief);

struct Counter(u64);
impl Actor for Counter {
    type Context = Context<Self>;
    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.set_mailbox_capacity(BOUND); // do_send ignores it
    }
}
on!(Counter, Add -> (), |self, m, _| self.0 += m.0);
on!(Counter, Echo -> u64, |self, m, _| m.0 * 2);
on!(Counter, Total -> u64, |self, _, _| self.0);

async fn tell(far: &Far, bounded: bool) -> f64 {
    let c = far.start(true, Counter(0));
    c.send(Total()).await.unwrap();
    let t = Instant::now();
    for i in 0..TELLS {
        if !bounded {
            c.do_send(Add(i));
        } else if let Err(full) = c.try_send(Add(i)) {
            c.send(full.into_inner()).await.unwrap();
        }
    }
    assert_eq!(c.send(Total()).await.unwrap(), sum_below(TELLS));
    rate(TELLS, t)
}

async fn ask(far: &Far) -> f64 {
    let c = far.start(true, Counter(0));
    let t = Instant::now();
    for i in 0..ASKS {
        assert_eq!(c.send(Echo(i)).await.unwrap(), i * 2);
    }
    rate(ASKS, t)
}

struct Node(Option<Addr<Node>>, u64);
on!(Node, Next -> (), |self, m, _| self.0 = Some(m.0));
on!(Node, Total -> u64, |self, _, _| self.1);
on!(Node, Add -> (), |self, m, _| {
    self.1 += 1;
    if m.0 == 1 { DONE.hit() } else { self.0.as_ref().unwrap().do_send(Add(m.0 - 1)) }
});

/// One half of the ring on each thread.
async fn ring(far: &Far, r: Ring) -> f64 {
    let nodes: Vec<_> =
        (0..r.actors).map(|i| far.start(i >= r.actors / 2, Node(None, 0))).collect();
    for (i, n) in nodes.iter().enumerate() {
        n.send(Next(nodes[(i + 1) % r.actors].clone())).await.unwrap();
    }
    r.time(
        &nodes,
        |node, hops| node.do_send(Add(hops)),
        async |node| node.send(Total()).await.unwrap(),
    )
    .await
}

struct Sender(Addr<Counter>);
on!(Sender, Add -> (), |self, m, _| {
    (0..m.0).for_each(|i| self.0.do_send(Add(i)));
    DONE.hit()
});

async fn fanin(far: &Far) -> f64 {
    let c = far.start(true, Counter(0));
    let senders: Vec<_> = (0..SENDERS).map(|_| Sender(c.clone()).start()).collect();
    DONE.arm(SENDERS);
    let t = Instant::now();
    senders.iter().for_each(|s| s.do_send(Add(TELLS / SENDERS)));
    DONE.wait().await;
    assert_eq!(c.send(Total()).await.unwrap(), SENDERS * sum_below(TELLS / SENDERS));
    rate(TELLS, t)
}

struct Brief(Mortal);
on!(Brief, Add -> (), |self, _, _| DONE.hit());

async fn spawn(far: &Far, idle: bool) -> f64 {
    DONE.arm(ACTORS);
    GONE.arm(ACTORS);
    let (before, t) = (resident(), Instant::now());
    let mut all = Vec::with_capacity(ACTORS as usize);
    for i in 0..ACTORS {
        let a = far.start(i % 2 == 0, Brief(Mortal));
        a.do_send(Add(i));
        all.push(a);
    }
    DONE.wait().await;
    let grew = resident() - before;
    drop(all);
    GONE.wait().await;
    spawn_result(idle, grew, t)
}

struct Fragile;
message!(Crash() -> ());
actors!(Fragile);
on!(Fragile, Crash -> (), |self, _, context| context.stop());
impl Supervised for Fragile {
    fn restarting(&mut self, _: &mut Context<Self>) {
        DONE.hit();
    }
}

/// actix supervises only `stop`, never a panic, and keeps the old state in place of a new actor.
async fn restart(far: &Far) -> f64 {
    let child = match &far.0 {
        Some(arbiter) => Supervisor::start_in_arbiter(&arbiter.handle(), |_| Fragile),
        None => Supervisor::start(|_| Fragile),
    };
    let t = Instant::now();
    for _ in 0..RESTARTS {
        DONE.arm(1);
        child.do_send(Crash());
        DONE.wait().await;
    }
    rate(RESTARTS, t)
}
