//! A FIFO pool and a fixed supervisor.

use std::time::{Duration, Instant};

use callboard::atomic::*;
use callboard::prelude::*;
use futures_util::FutureExt;

use crate::workload::*;

/// It spends this long on each job.
struct Doubler(Duration);

#[pool_worker(result = u64)]
impl Doubler {
    fn transition(&mut self, assignment: Assignment<u64>) -> WorkerActed<Self> {
        spin(self.0);
        let doubled = assignment.payload() * 2;
        send(assignment.complete(doubled))
    }
}

/// Submits a job for each one that ends.
struct Customer {
    pool: Addr<FifoCommand<usize, u64, u64>>,
    me: Addr<FifoReply<usize, u64, u64>>,
    unsent: std::ops::Range<u64>,
    open: u64,
    sum: u64,
}

impl Customer {
    fn submit(&mut self) -> Option<Tell<FifoCommand<usize, u64, u64>>> {
        let (job, reply_to) = (self.unsent.next()?, self.me.clone());
        Some(self.pool.tell(FifoCommand::Submit { request: job, payload: job, reply_to }))
    }
}

#[behavior(effects = Tell<FifoCommand<usize, u64, u64>>)]
impl Customer {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        Ok(Actions::cont().with_sends((0..JOBS_IN_FLIGHT).filter_map(|_| self.submit())))
    }

    fn hear(&mut self, reply: FifoReply<usize, u64, u64>) -> Acted<Self> {
        match reply {
            FifoReply::Accepted { .. } => return Ok(Actions::cont()),
            FifoReply::Ended(JobOutcome::Completed { result, .. }) => self.sum += result,
            other => panic!("{other:?}"),
        }
        self.open -= 1;
        match self.submit() {
            Some(next) => send(next),
            None if self.open > 0 => Ok(Actions::cont()),
            None => {
                assert_eq!(self.sum, 2 * sum_below(self.unsent.end));
                Ok(Actions::stop())
            }
        }
    }
}

fn start_pool(system: &System, cost: Duration) -> Addr<FifoCommand<usize, u64, u64>> {
    let pool = fifo(
        move |_| WorkerSubmission::immediate(Doubler(cost)),
        OrderedRoles::new(0..WORKERS).unwrap(),
        ActivationPolicy::new(WORKERS).unwrap(),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(JOBS_IN_FLIGHT),
        Interruption::Retry,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    system.spawn(pool.unwrap()).addr()
}

pub async fn pool(system: &System, jobs: u64, cost: Duration) -> f64 {
    let (pool, slot) = (start_pool(system, cost), system.declare());
    let customer = Customer { pool, me: slot.addr(), unsent: 0..jobs, open: jobs, sum: 0 };
    let started = Instant::now();
    assert_eq!(slot.start(customer).exited().await, Exit::Normal);
    rate(jobs, started)
}

/// The customer is a task, as the peers' are.
pub async fn pool_asked(system: &System) -> f64 {
    let (pool, mut jobs) = (start_pool(system, Duration::ZERO), InFlight::new());
    for job in 0..JOBS {
        let reply = pool.ask(Execute::new(job)).enqueue().await.unwrap();
        jobs.push(reply.map(Result::unwrap)).await;
    }
    jobs.finish(JOBS).await
}

struct Fragile;

#[behavior]
impl Fragile {
    fn crash(&mut self, panics: bool) -> Acted<Self> {
        crash(panics).map(|()| Actions::cont()).map_err(Failure::new)
    }
}

/// Tells the driver each time that a worker is ready.
struct Observer;

#[behavior]
impl Observer {
    fn hear(&mut self, event: FixedLifecycle<(), bool>) {
        if matches!(event, FixedLifecycle::Started { .. } | FixedLifecycle::Restarted { .. }) {
            DONE.hit();
        }
    }
}

pub async fn restart(system: &System, panics: bool) -> f64 {
    let fragile = |_: &()| WorkerSubmission::immediate(Fragile);
    let supervisor = fixed(
        fragile,
        OrderedRoles::new([()]).unwrap(),
        ActivationPolicy::new(1).unwrap(),
        Recovery::transient(
            WorkerFactory::new(fragile),
            Strategy::OneForOne,
            RestartLimit::new(usize::MAX, Duration::from_millis(1)),
            RestartRelease::immediate(),
        ),
        FailureReaction::StopSupervisor,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    DONE.arm(1);
    let observer = system.spawn(Observer);
    let supervisor = system.spawn(supervisor.publish_to(observer.addr()).build().unwrap());
    DONE.wait().await;
    let ready = supervisor.ask(QueryCapability::new(())).await.unwrap();
    let CapabilityReply::Ready { proxy } = &ready else { panic!("{ready:?}") };
    let started = Instant::now();
    for _ in 0..RESTARTS {
        DONE.arm(1);
        proxy.try_tell(panics).unwrap();
        DONE.wait().await;
    }
    let speed = rate(RESTARTS, started);
    assert_eq!(supervisor.ask(QueryCapability::new(())).await, Ok(ready));
    speed
}
