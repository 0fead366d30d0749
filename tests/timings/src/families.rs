//! Pools and supervisors with many jobs, keys or workers.

use std::time::Duration;

use callboard::atomic::*;
use callboard::prelude::*;
use tokio::task::JoinSet;

use crate::{IN_FLIGHT, time_each, time_in_lanes};

struct Doubler;

#[pool_worker(result = usize)]
impl Doubler {
    fn transition(&mut self, assignment: Assignment<usize>) -> WorkerActed<Self> {
        let doubled = assignment.payload() * 2;
        send(assignment.complete(doubled))
    }
}

pub async fn pool(workers: usize, jobs: usize) -> Duration {
    let system = System::new();
    time_each(jobs, async {
        let pool = fifo(
            |_| WorkerSubmission::immediate(Doubler),
            OrderedRoles::new(0..workers).unwrap(),
            ActivationPolicy::new(IN_FLIGHT).unwrap(),
            PoolRecovery::temporary(PoolFailureReaction::StopPool),
            BacklogCapacity::new(jobs),
            Interruption::Retry,
            ActorDrainPolicy::WaitForActorGraph,
            DiagnosticDisposition::Terminate,
        );
        let pool = system.spawn(pool.unwrap());
        let call = |job| {
            let doubled = pool.ask(Execute::new(job));
            async move { assert_eq!(doubled.await, Ok(Ok(job * 2))) }
        };
        (0..jobs).map(call).collect::<JoinSet<_>>().join_all().await;
        assert_eq!(pool.stop().await, Exit::Normal);
    })
    .await
}

/// Half of the jobs have one key, and each of the others has its own.
pub async fn skewed(jobs: usize) -> Duration {
    const WORKERS: usize = 16;
    let system = System::new();
    let pool = keyed(
        |_| WorkerSubmission::immediate(Doubler),
        OrderedRoles::new(0..WORKERS).unwrap(),
        |key: &usize| key / 2 % WORKERS,
        ActivationPolicy::new(WORKERS).unwrap(),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(IN_FLIGHT),
        BindingCapacity::new(jobs).unwrap(),
        Interruption::Retry,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    let pool = &system.spawn(pool.unwrap());
    time_in_lanes(jobs, |job| async move {
        assert_eq!(pool.ask(Execute::keyed(job * (job % 2), job)).await, Ok(Ok(job * 2)));
    })
    .await
}

struct Session;

#[behavior]
impl Session {
    fn ping(&mut self, (): ()) {}
}

/// Stops once this many entries have started.
struct Roll(usize);

#[behavior]
impl Roll {
    fn hear(&mut self, news: DynamicLifecycle<usize, Session>) -> Acted<Self> {
        self.0 -= usize::from(matches!(news.event, EntryEvent::Started { .. }));
        Ok(Actions::cont())
    }

    #[on_stop]
    fn check(&mut self) {
        assert_eq!(self.0, 0);
    }
}

pub async fn entries(count: usize) -> Duration {
    let system = System::new();
    let roll = system.spawn(Roll(count));
    let sessions = &system.spawn(dynamic(
        EntryCapacity::new(count).unwrap(),
        ActivationPolicy::new(IN_FLIGHT).unwrap(),
        UnexpectedExit::Retire,
        ActorDrainPolicy::WaitForActorGraph,
        roll.addr(),
        DiagnosticDisposition::Terminate,
    ));
    let start = |key| async move {
        let submission = WorkerSubmission::immediate(Session);
        assert!(sessions.ask(Start { key, submission }).await.unwrap().is_ok());
    };
    let stop = |key| async move { assert_eq!(sessions.ask(Stop { key }).await, Ok(Ok(key))) };
    let each = time_in_lanes(count, start).await + time_in_lanes(count, stop).await;
    assert_eq!(roll.stop().await, Exit::Normal);
    each
}
