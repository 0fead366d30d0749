//! The jobs of both pools, on the runtime.

use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::Probe;

use crate::cast::*;

type Outcome = JobOutcome<u8, Job, u64>;

struct Rig {
    stage: Stage,
    pool: Handle<FifoPool<u8, Hand, Job, u64>>,
    customer: Probe<FifoReply<u8, Job, u64>>,
}

fn recovery(limit: usize) -> PoolRecovery<WorkerFactory<u8, Hand>> {
    let (limit, release) =
        (RestartLimit::new(limit, secs(999)), RestartRelease::constant(secs(10)));
    PoolRecovery::permanent(
        WorkerFactory::new(hand),
        limit,
        release.unwrap(),
        PoolFailureReaction::RetireRole,
    )
}

impl Rig {
    /// A pool whose workers are ready, and take ten seconds to replace.
    async fn new(workers: u8, backlog: usize, interruption: Interruption, restarts: usize) -> Self {
        let stage = Stage::new();
        let (customer, diagnostics) = (stage.probe(), stage.probe());
        let pool = fifo(
            hand,
            roles(workers),
            slots(1),
            recovery(restarts),
            BacklogCapacity::new(backlog),
            interruption,
            WAIT,
            DiagnosticDisposition::DeliverTo(diagnostics.addr()),
        );
        let pool = stage.system.spawn(pool.unwrap());
        rest().await;
        Rig { stage, pool, customer }
    }

    fn submit(&self, jobs: impl IntoIterator<Item = Job>) {
        for payload in jobs {
            let reply_to = self.customer.addr();
            self.pool.try_tell(FifoCommand::Submit { request: 0, payload, reply_to }).unwrap();
        }
    }

    async fn outcomes<const N: usize>(&mut self) -> [String; N] {
        let mut outcomes = Vec::new();
        while outcomes.len() < N {
            match self.customer.next().await {
                FifoReply::Accepted { .. } => {}
                FifoReply::Rejected { payload, reason, .. } => {
                    outcomes.push(format!("{payload:?} {reason:?}"))
                }
                FifoReply::Ended(outcome) => outcomes.push(brief(outcome)),
            }
        }
        outcomes.try_into().unwrap()
    }
}

fn brief(outcome: Outcome) -> String {
    match outcome {
        Outcome::Completed { role, result, .. } => format!("{result} by {role}"),
        Outcome::ReturnedQueued { payload, reason, .. } => format!("{payload:?} {reason:?}"),
        Outcome::ReturnedAssigned { role, payload, reason, .. } => {
            format!("{payload:?} {reason:?} at {role}")
        }
    }
}

#[tokio::test(start_paused = true)]
async fn idle_workers_take_turns() {
    let mut rig = Rig::new(3, 0, Interruption::Fail, 0).await;
    for (number, role) in (0..4).zip([0, 1, 2, 0]) {
        rig.submit([Job::Echo(number)]);
        assert_eq!(rig.outcomes().await, [format!("{number} by {role}")]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_full_backlog_gives_the_job_back() {
    let mut rig = Rig::new(1, 1, Interruption::Fail, 0).await;
    rig.submit([Job::Slow(1), Job::Echo(2), Job::Echo(3)]);
    assert_eq!(rig.outcomes().await, ["Echo(3) BacklogFull", "1 by 0", "2 by 0"]);
}

#[tokio::test(start_paused = true)]
async fn a_restarted_worker_takes_the_oldest_job_unprompted_and_no_new_job_jumps_the_queue() {
    let mut rig = Rig::new(1, 9, Interruption::Fail, 9).await;
    rig.submit([Job::Crash, Job::Slow(1), Job::Echo(2)]);
    assert_eq!(rig.outcomes().await, ["Crash WorkerStopped at 0", "1 by 0"]);
    rig.submit([Job::Crash, Job::Echo(3)]);
    assert_eq!(rig.outcomes().await, ["2 by 0", "Crash WorkerStopped at 0"]);
    rig.submit([Job::Echo(4)]);
    assert_eq!(rig.outcomes().await, ["3 by 0", "4 by 0"]);
}

#[tokio::test(start_paused = true)]
async fn interrupted_jobs_keep_their_places_whichever_worker_stops_first() {
    let mut rig = Rig::new(3, 1, Interruption::Retry, 0).await;
    rig.submit([Job::Poison(1), Job::Poison(3), Job::Poison(2), Job::Echo(4)]);
    let returned = [
        "Poison(1) NoRecoverableWorkers at 0",
        "Poison(3) NoRecoverableWorkers at 1",
        "Poison(2) NoRecoverableWorkers at 2",
        "Echo(4) NoRecoverableWorkers",
    ];
    assert_eq!(rig.outcomes().await, returned);
    let refused = rig.pool.ask(Execute::new(Job::Echo(5))).await.unwrap().unwrap_err();
    assert_eq!(refused.to_string(), "the job was refused: the pool has no workers left");
}

#[tokio::test(start_paused = true)]
async fn a_poison_job_comes_back_after_three_workers_and_the_pool_goes_on() {
    let mut rig = Rig::new(4, 9, Interruption::Retry, 0).await;
    rig.submit([Job::Crash]);
    assert_eq!(rig.outcomes().await, ["Crash RetriesExhausted at 2"]);
    assert_eq!(rig.pool.ask(Execute::new(Job::Echo(1))).await, Ok(Ok(1)));
}

#[tokio::test(start_paused = true)]
async fn a_job_sent_to_a_worker_that_has_just_stopped_is_queued_again_even_under_fail() {
    let mut rig = Rig::new(1, 9, Interruption::Fail, 9).await;
    rig.submit([Job::Last(1), Job::Echo(2)]);
    assert_eq!(rig.outcomes().await, ["1 by 0", "2 by 0"]);
    assert_eq!(rig.stage.system.leftovers(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_jobs_of_a_killed_pool_reach_custody_and_its_callers_fail() {
    let rig = Rig::new(1, 9, Interruption::Retry, 9).await;
    rig.submit([Job::Slow(100), Job::Echo(1)]);
    let waiting = tokio::spawn(rig.pool.ask(Execute::new(Job::Echo(2))).into_future());
    rest().await;
    assert_eq!(rig.pool.kill().await, Exit::Killed);
    assert_eq!(waiting.await.unwrap(), Err(Fault::Unavailable));
    let kept = rig.stage.custody().into_iter().map(|reply| match reply {
        FifoReply::Ended(outcome) => brief(outcome),
        other => panic!("{other:?}"),
    });
    let all = ["Slow(100) PoolShutdown at 0", "Echo(1) PoolShutdown", "Echo(2) PoolShutdown"];
    assert_eq!(Vec::from_iter(kept), all);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn under_load_on_two_threads_every_job_ends_exactly_once() {
    const JOBS: u64 = 3000;
    let stage = Stage::with(System::builder().mailbox_capacity(4));
    let (limit, now) = (RestartLimit::new(usize::MAX, secs(1)), RestartRelease::immediate());
    let pool = fifo(
        hand,
        roles(4),
        slots(2),
        PoolRecovery::permanent(
            WorkerFactory::new(hand),
            limit,
            now,
            PoolFailureReaction::StopPool,
        ),
        BacklogCapacity::new(JOBS as usize),
        Interruption::Retry,
        WAIT,
        DiagnosticDisposition::Terminate,
    );
    let (mut customer, pool) = (stage.probe(), stage.system.spawn(pool.unwrap()));
    for request in 0..JOBS {
        let payload = match request % 10 {
            0 => Job::Crash,
            1 => Job::Last(request),
            _ => Job::Echo(request),
        };
        pool.tell(FifoCommand::Submit { request, payload, reply_to: customer.addr() })
            .await
            .unwrap();
    }
    let mut open = std::collections::BTreeMap::new();
    for _ in 0..2 * JOBS {
        match customer.next().await {
            FifoReply::Accepted { request, job } => assert!(open.insert(job, request).is_none()),
            FifoReply::Ended(Outcome::Completed { job, result, .. }) => {
                assert_eq!(open.remove(&job), Some(result))
            }
            FifoReply::Ended(Outcome::ReturnedAssigned { job, .. }) => {
                assert!(open.remove(&job).is_some())
            }
            other => panic!("{other:?}"),
        }
    }
    assert_eq!((open.len(), pool.stop().await), (0, Exit::Normal));
    assert_eq!(customer.finish().await, []);
}

fn keyed_pool(stage: &Stage, restarts: usize) -> Handle<KeyedPool<u8, u8, Hand, Job, u64>> {
    let pool = keyed(
        hand,
        roles(2),
        (|key| key / 10) as fn(&u8) -> u8,
        slots(1),
        recovery(restarts),
        BacklogCapacity::new(1),
        BindingCapacity::new(3).unwrap(),
        Interruption::Fail,
        WAIT,
        DiagnosticDisposition::DeliverTo(stage.probe().addr()),
    );
    stage.system.spawn(pool.unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_drain_ends_only_when_each_running_and_waiting_job_has_one_outcome() {
    let stage = Stage::new();
    let (pool, customer) = (keyed_pool(&stage, 9), stage.probe());
    rest().await;
    let jobs = [(0, Job::Slow(5)), (10, Job::Poison(9)), (10, Job::Echo(1)), (0, Job::Echo(2))];
    for (key, payload) in jobs {
        pool.tell(KeyedCommand::Submit { key, payload, reply_to: customer.addr() }).await.unwrap();
    }
    pool.tell(KeyedCommand::Shutdown).await.unwrap();
    let late = pool.ask(Execute::keyed(0, Job::Echo(3))).await.unwrap();
    assert!(matches!(late, Err(Unfinished::Rejected { reason: SubmitRefusal::ShuttingDown, .. })));

    assert_eq!(pool.exited().await, Exit::Normal);
    let outcomes = customer.finish().await.into_iter().filter_map(|reply| match reply {
        KeyedReply::Ended(outcome) => Some(brief(outcome)),
        _ => None,
    });
    let all =
        ["Echo(1) PoolShutdown", "Echo(2) PoolShutdown", "5 by 0", "Poison(9) WorkerStopped at 1"];
    assert_eq!(Vec::from_iter(outcomes), all);
}

#[tokio::test(start_paused = true)]
async fn bindings_outlive_a_recovery_and_go_with_their_role() {
    let stage = Stage::new();
    let pool = keyed_pool(&stage, 1);
    let refusal = async |key, job| match pool.ask(Execute::keyed(key, job)).await.unwrap() {
        Err(Unfinished::Rejected { reason, .. }) => Some(reason),
        _ => None,
    };
    let bind = async |key, target| {
        let expected = BindingExpectation::Absent;
        match pool.ask(BindingCommand::Rebalance { key, expected, target }).await.unwrap() {
            BindingReply::Rejected { reason, .. } => Some(reason),
            _ => None,
        }
    };
    assert_eq!(refusal(20, Job::Echo(1)).await, Some(SubmitRefusal::UnknownSelectedRole));
    assert_eq!(bind(20, 2).await, Some(BindingRefusal::UnknownTarget));
    for key in [20, 21, 22] {
        assert_eq!(bind(key, 0).await, None);
    }
    assert_eq!(refusal(20, Job::Crash).await, None);
    assert_eq!(refusal(20, Job::Echo(1)).await, None);
    assert_eq!(refusal(10, Job::Echo(1)).await, Some(SubmitRefusal::BindingCapacityReached));
    assert_eq!(bind(10, 1).await, Some(BindingRefusal::BindingCapacityExhausted));

    assert_eq!(refusal(20, Job::Crash).await, None);
    assert_eq!(refusal(0, Job::Echo(1)).await, Some(SubmitRefusal::RoleUnavailable));
    assert_eq!(bind(20, 0).await, Some(BindingRefusal::TargetUnavailable));
    assert_eq!(refusal(10, Job::Echo(1)).await, None);
}
