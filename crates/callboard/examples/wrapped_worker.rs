//! One pool whose workers have time limits, put on in both orders. It recycles them when they lapse.

use std::error::Error;
use std::sync::mpsc;
use std::time::Duration;

use callboard::atomic::*;
use callboard::prelude::*;
use callboard::{Deadline, ReceiveTimeout, one_of};
use callboard_testkit::Probe;

const HOUR: Duration = Duration::from_secs(3600);

struct Squarer {
    journal: Addr<&'static str>,
}

#[effects]
enum SquarerEffect {
    Note(Tell<&'static str>),
    Square(Completion<u64>),
}

#[pool_worker(result = u64, effects = SquarerEffect)]
impl Squarer {
    #[on_start]
    fn start(&mut self) -> WorkerActed<Self> {
        send(self.journal.tell("initialized"))
    }

    fn transition(&mut self, assignment: Assignment<u64>) -> WorkerActed<Self> {
        match *assignment.payload() {
            // It never completes this one.
            0 => Ok(Actions::cont()),
            n => send(assignment.complete(n * n)),
        }
    }
}

/// Each stops after an hour with no job, or after three hours in all.
#[one_of]
enum Limited {
    IdleOutside(ReceiveTimeout<Deadline<Squarer>>),
    DeadlineOutside(Deadline<ReceiveTimeout<Squarer>>),
}

fn limited(role: u8, journal: Addr<&'static str>) -> Limited {
    let worker = Squarer { journal };
    match role {
        0 => Limited::IdleOutside(ReceiveTimeout::new(Deadline::new(worker, 3 * HOUR), HOUR)),
        _ => Limited::DeadlineOutside(Deadline::new(ReceiveTimeout::new(worker, HOUR), 3 * HOUR)),
    }
}

struct Calibrate(Addr<&'static str>);

impl ActivationPlan for Calibrate {
    async fn activate(self) -> Result<(), Failure> {
        Ok(self.0.tell("calibrated").await?)
    }
}

/// Completions pass through both wrappers. Idle workers are replaced, until the budget is spent.
async fn serve_and_drain() -> Result<(), Box<dyn Error>> {
    let system = System::new();
    let (mut journal, mut customer) = (Probe::new(&system), Probe::new(&system));
    let mut diagnostics = Probe::new(&system);
    let notes = journal.addr();
    let worker = move |role: &u8| {
        WorkerSubmission::activated(limited(*role, notes.clone()), Calibrate(notes.clone()))
    };
    let pool = system.spawn(fifo(
        worker.clone(),
        OrderedRoles::new([0, 1])?,
        ActivationPolicy::new(2)?,
        PoolRecovery::permanent(
            WorkerFactory::new(worker),
            RestartLimit::new(2, 24 * HOUR),
            RestartRelease::immediate(),
            PoolFailureReaction::RetireRole,
        ),
        BacklogCapacity::new(8),
        Interruption::Retry,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::DeliverTo(diagnostics.addr()),
    )?);
    for expected in ["initialized", "initialized", "calibrated", "calibrated"] {
        assert_eq!(journal.next().await, expected);
    }
    // A paused clock moves only when there is nothing else to do, so both workers are now ready.
    tokio::time::sleep(HOUR / 2).await;
    for role in [0, 1] {
        pool.tell(FifoCommand::Submit { request: 1, payload: 9, reply_to: customer.addr() })
            .await?;
        let FifoReply::Accepted { job, .. } = customer.next().await else { panic!("refused") };
        let completed = JobOutcome::Completed { job, role, result: 81 };
        assert_eq!(customer.next().await, FifoReply::Ended(completed));
    }

    let last_job = tokio::time::Instant::now();
    assert_eq!(journal.next().await, "initialized");
    assert_eq!(last_job.elapsed().as_secs(), HOUR.as_secs());
    assert!(matches!(
        diagnostics.next().await,
        PoolDiagnostic::RecoveryDenied { exit: Exit::Normal, .. }
    ));

    pool.tell(FifoCommand::Shutdown).await?;
    let (exit, settlement) = system.run(&pool).await;
    assert_eq!((exit, settlement.leftovers), (Exit::Normal, 0));
    Ok(())
}

/// Jobs are open at the deadline, and their customer is gone: the pool's last words reach custody.
async fn force_and_settle() -> Result<(), Box<dyn Error>> {
    let (custodian, custody) = mpsc::channel();
    let system = System::builder().custodian(move |it| drop(custodian.send(it.parcel))).build();
    let (journal, mut customer) = (Probe::new(&system), Probe::new(&system));
    let pool = system.spawn(fifo(
        move |role| WorkerSubmission::immediate(limited(*role, journal.addr())),
        OrderedRoles::new([0, 1])?,
        ActivationPolicy::new(1)?,
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(2),
        Interruption::Fail,
        ActorDrainPolicy::RetireActorGraphAfter { deadline: Duration::from_secs(5) },
        DiagnosticDisposition::Terminate,
    )?);
    tokio::time::sleep(HOUR / 2).await;
    for request in [1, 2] {
        pool.tell(FifoCommand::Submit { request, payload: 0, reply_to: customer.addr() }).await?;
        assert!(matches!(customer.next().await, FifoReply::Accepted { .. }));
    }
    customer.finish().await;

    assert!(pool.stop().await.to_string().contains("ForcedRetirement { children: 2 }"));
    system.shutdown().await;
    let last_words: Vec<FifoReply<u8, u64, u64>> =
        custody.try_iter().filter_map(|parcel| parcel.open().ok()).collect();
    assert!(matches!(
        last_words[..],
        [
            FifoReply::Ended(JobOutcome::ReturnedAssigned { role: 0, .. }),
            FifoReply::Ended(JobOutcome::ReturnedAssigned { role: 1, .. }),
        ]
    ));
    Ok(())
}

// The clock is paused, so that hours pass at once.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<(), Box<dyn Error>> {
    serve_and_drain().await?;
    force_and_settle().await
}

#[test]
fn both_orders_give_the_same_completion_and_the_same_timers() {
    use callboard_testkit::atomic::WrapperEffect::{Inner, SetTimer};
    use callboard_testkit::atomic::{assignment, completion};
    use callboard_testkit::{Fold, addr, expect_effects};

    let note = || SquarerEffect::Note(addr(1).tell("initialized"));
    let square = || SquarerEffect::Square(completion(1, 81));

    let Limited::IdleOutside(worker) = limited(0, addr(1)) else { panic!() };
    let mut worker = Fold::new(worker);
    let started = [Inner(Inner(note())), Inner(SetTimer(3 * HOUR)), SetTimer(HOUR)];
    assert_eq!(expect_effects(worker.start()), started);
    assert_eq!(worker.mail(assignment(1, 9)), send(Inner(Inner(square()))));

    let Limited::DeadlineOutside(worker) = limited(1, addr(1)) else { panic!() };
    let mut worker = Fold::new(worker);
    let started = [Inner(Inner(note())), Inner(SetTimer(HOUR)), SetTimer(3 * HOUR)];
    assert_eq!(expect_effects(worker.start()), started);
    assert_eq!(worker.mail(assignment(1, 9)), send(Inner(Inner(square()))));
}
