//! A pool of web requests: each worker finishes its job after an async call, and crashes are retried.

use std::error::Error;
use std::sync::mpsc;
use std::time::Duration;

use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::Probe;

/// Stands for an HTTP client. Every worker's tasks share the one that the pool was spawned with.
#[derive(Clone)]
struct Client;

#[derive(Debug, PartialEq)]
struct Fetch(&'static str);

#[task]
impl Fetch {
    async fn run(self, _: Client) -> usize {
        if self.0 == "/hangs" {
            std::future::pending::<()>().await;
        }
        self.0.len()
    }
}

struct Fetcher {
    journal: Addr<&'static str>,
}

#[effects]
enum FetcherEffect {
    Note(Tell<&'static str>),
    Fetch(CompleteAfter<Fetch>),
}

#[pool_worker(result = usize, effects = FetcherEffect, resources = Client)]
impl Fetcher {
    #[on_start]
    fn start(&mut self) -> WorkerActed<Self> {
        send(self.journal.tell("initialized"))
    }

    fn transition(&mut self, assignment: Assignment<&'static str>) -> WorkerActed<Self> {
        if *assignment.payload() == "/poison" {
            return Err(Failure::new("cannot fetch this"));
        }
        send(assignment.complete_after(Fetch))
    }
}

struct LogIn(Addr<&'static str>);

impl ActivationPlan for LogIn {
    async fn activate(self) -> Result<(), Failure> {
        Ok(self.0.tell("logged in").await?)
    }
}

/// Workers log in before they get jobs. A job that kills three of them comes back.
async fn serve_and_drain() -> Result<(), Box<dyn Error>> {
    let system = System::new();
    let (mut journal, mut customer) = (Probe::new(&system), Probe::new(&system));
    let mut diagnostics = Probe::new(&system);
    let notes = journal.addr();
    let fetcher = move |_: &&str| {
        WorkerSubmission::activated(Fetcher { journal: notes.clone() }, LogIn(notes.clone()))
    };
    let pool = fifo(
        fetcher.clone(),
        OrderedRoles::new(["fetcher"])?,
        ActivationPolicy::new(1)?,
        PoolRecovery::transient(
            WorkerFactory::new(fetcher),
            RestartLimit::new(3, Duration::from_secs(600)),
            RestartRelease::immediate(),
            PoolFailureReaction::RetireRole,
        ),
        BacklogCapacity::new(8),
        Interruption::Retry,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::DeliverTo(diagnostics.addr()),
    )?;
    let pool = system.spawn_with(pool, Client);
    assert_eq!([journal.next().await, journal.next().await], ["initialized", "logged in"]);

    pool.tell(FifoCommand::Submit { request: 7, payload: "/a", reply_to: customer.addr() }).await?;
    let FifoReply::Accepted { request: 7, job } = customer.next().await else { panic!("refused") };
    let completed = JobOutcome::Completed { job, role: "fetcher", result: 2 };
    assert_eq!(customer.next().await, FifoReply::Ended(completed));

    let poisoned = pool.ask(Execute::new("/poison")).await?;
    assert!(matches!(
        poisoned,
        Err(Unfinished::Returned { reason: ReturnReason::RetriesExhausted, .. })
    ));
    assert_eq!(pool.ask(Execute::new("/index")).await?, Ok(6));

    // The budget is spent, so the next crash retires the only role.
    assert!(pool.ask(Execute::new("/poison")).await?.is_err());
    assert!(matches!(
        diagnostics.next().await,
        PoolDiagnostic::RecoveryDenied { role: "fetcher", .. }
    ));

    pool.tell(FifoCommand::Shutdown).await?;
    let (exit, settlement) = system.run(&pool).await;
    assert_eq!((exit, settlement.leftovers), (Exit::Normal, 0));
    Ok(())
}

/// A job hangs past the deadline, and its customer is gone: the pool's last words reach custody.
async fn force_and_settle() -> Result<(), Box<dyn Error>> {
    let (custodian, custody) = mpsc::channel();
    let system = System::builder().custodian(move |it| drop(custodian.send(it.parcel))).build();
    let (journal, mut customer) = (Probe::new(&system), Probe::new(&system));
    let pool = fifo(
        move |_| WorkerSubmission::immediate(Fetcher { journal: journal.addr() }),
        OrderedRoles::new(["fetcher"])?,
        ActivationPolicy::new(1)?,
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(1),
        Interruption::Fail,
        ActorDrainPolicy::RetireActorGraphAfter { deadline: Duration::from_millis(20) },
        DiagnosticDisposition::Terminate,
    )?;
    let pool = system.spawn_with(pool, Client);
    assert_eq!(pool.ask(Execute::new("/")).await?, Ok(1));
    pool.tell(FifoCommand::Submit { request: 1, payload: "/hangs", reply_to: customer.addr() })
        .await?;
    let FifoReply::Accepted { job, .. } = customer.next().await else { panic!("refused") };
    customer.finish().await;

    pool.request_stop();
    let (exit, _) = system.run(&pool).await;
    assert!(exit.to_string().contains("ForcedRetirement"));
    let reason = ReturnReason::PoolShutdown;
    let returned = JobOutcome::ReturnedAssigned { job, role: "fetcher", payload: "/hangs", reason };
    let last_words: FifoReply<_, _, usize> = FifoReply::Ended(returned);
    assert_eq!(custody.try_iter().find_map(|parcel| parcel.open().ok()), Some(last_words));
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    serve_and_drain().await?;
    force_and_settle().await
}

#[cfg(test)]
mod tests {
    use callboard_testkit::atomic::{FamilyEffect::*, PoolOutput::Customer, assignment};
    use callboard_testkit::{Fold, addr, expect_effects};

    use super::*;

    #[test]
    fn a_worker_fetches_its_job() {
        let fetch = assignment(1, "/a").complete_after(Fetch);
        assert_eq!(Fetcher { journal: addr(1) }.transition(assignment(1, "/a")), send(fetch));
    }

    #[test]
    fn a_job_is_accepted_assigned_and_completed() -> Result<(), Box<dyn Error>> {
        let mut pool = Fold::new(fifo(
            |_| WorkerSubmission::immediate(Fetcher { journal: addr(1) }),
            OrderedRoles::new(["fetcher"])?,
            ActivationPolicy::new(1)?,
            PoolRecovery::temporary(PoolFailureReaction::StopPool),
            BacklogCapacity::new(0),
            Interruption::Fail,
            ActorDrainPolicy::WaitForActorGraph,
            DiagnosticDisposition::Terminate,
        )?);
        let [Spawn(worker, _)] = expect_effects(pool.start()) else { panic!() };
        let [] = expect_effects(pool.child(worker, ChildEvent::Created(addr(2))));
        let [] = expect_effects(pool.child(worker, ChildEvent::Started { undelivered: false }));

        let submit = FifoCommand::Submit { request: 7, payload: "/a", reply_to: addr(3) };
        let [Output(Customer(accepted)), Send(_, assigned)] = expect_effects(pool.mail(submit))
        else {
            panic!()
        };
        let FifoReply::Accepted { request: 7, job } = accepted.message else { panic!() };
        assert_eq!((accepted.to, assigned.to), (addr(3), addr(2)));

        let completion = ChildEvent::Reported(assigned.message.complete(2));
        let [Output(Customer(ended))] = expect_effects(pool.child(worker, completion)) else {
            panic!()
        };
        let completed = JobOutcome::Completed { job, role: "fetcher", result: 2 };
        assert_eq!(ended, addr(3).tell(FifoReply::Ended(completed)));
        Ok(())
    }
}
