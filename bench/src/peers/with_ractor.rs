//! ractor, without span propagation. Its mailboxes are always unbounded.
//! Its pool is timed with two routers, and the faster counts.
use std::time::Instant;

use crate::workload::*;
use ractor::factory::{
    Factory, FactoryArguments, FactoryMessage, Job, Worker, WorkerId, queues, routing,
    worker_builder,
};
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort, SupervisionEvent};
use tokio::sync::{mpsc, oneshot};

pub fn run(workload: &str, threads: usize) -> f64 {
    match workload {
        "tell" => on_tokio(threads, tell()),
        "ask" => on_tokio(threads, ask()),
        "pingpong" => on_tokio(threads, ring(PINGPONG)),
        "ring" => on_tokio(threads, ring(RING)),
        "fanin" => on_tokio(threads, fanin()),
        "spawn" | "idle" => on_tokio(threads, spawn(workload == "idle")),
        "pool" => {
            let in_turn = on_tokio(threads, pool(routing::RoundRobinRouting::default()));
            in_turn.max(on_tokio(threads, pool(routing::QueuerRouting::default())))
        }
        "restart" | "restart_soft" => on_tokio(threads, restart(workload == "restart")),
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
    r.time(&nodes, |node, hops| node.cast(Msg::Add(hops)).unwrap(), total).await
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

type Task = (u64, RpcReplyPort<u64>);
type Pool = ActorRef<FactoryMessage<(), Task>>;
struct Doubler;
impl Worker for Doubler {
    type Key = ();
    type Message = Task;
    type State = ();
    type Arguments = ();
    async fn pre_start(&self, _: WorkerId, _: &Pool, _: ()) -> Res {
        Ok(())
    }
    async fn handle(&self, _: WorkerId, _: &Pool, job: Job<(), Task>, _: &mut ()) -> Res {
        Ok(job.msg.1.send(job.msg.0 * 2)?)
    }
}

async fn pool<R: routing::Router<(), Task>>(router: R) -> f64 {
    let arguments = FactoryArguments::builder()
        .worker_builder(Box::new(worker_builder(|_| (Doubler, ()))))
        .queue(queues::DefaultQueue::default())
        .router(router)
        .num_initial_workers(WORKERS)
        .build();
    let pool = start(Factory::<(), Task, (), Doubler, R, _>::default(), arguments).await;
    let mut jobs = InFlight::new();
    for job in 0..JOBS {
        let (tx, rx) = oneshot::channel::<u64>();
        assert!(pool.dispatch((), (job, tx.into())).is_ok());
        jobs.push(rx).await;
    }
    jobs.finish(JOBS).await
}

actor!(Fragile, bool, (), |panics, _| crash(panics)?);

/// Starts a new child after each failure and hands out its address.
struct Boss;
type Fresh = mpsc::UnboundedSender<ActorRef<bool>>;
async fn hire(me: ActorRef<()>, fresh: &Fresh) -> Res {
    Ok(fresh.send(Actor::spawn_linked(None, Fragile, (), me.get_cell()).await?.0)?)
}
impl Actor for Boss {
    type Msg = ();
    type State = Fresh;
    type Arguments = Fresh;
    async fn pre_start(&self, me: ActorRef<()>, fresh: Fresh) -> Res<Fresh> {
        hire(me, &fresh).await.map(|()| fresh)
    }
    async fn handle_supervisor_evt(
        &self,
        me: ActorRef<()>,
        event: SupervisionEvent,
        fresh: &mut Fresh,
    ) -> Res {
        match event {
            SupervisionEvent::ActorFailed(..) => hire(me, fresh).await,
            _ => Ok(()),
        }
    }
}

async fn restart(panics: bool) -> f64 {
    let (tx, mut fresh) = mpsc::unbounded_channel();
    let _boss = start(Boss, tx).await;
    let mut child = fresh.recv().await.unwrap();
    let t = Instant::now();
    for _ in 0..RESTARTS {
        child.cast(panics).unwrap();
        child = fresh.recv().await.unwrap();
    }
    rate(RESTARTS, t)
}
