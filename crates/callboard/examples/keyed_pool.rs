//! Running totals by account: all deposits to one account go to one shard, in order.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::mpsc;
use std::time::Duration;

use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::Probe;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Shard {
    Even,
    Odd,
}

fn shard_of(account: &u32) -> Shard {
    if account.is_multiple_of(2) { Shard::Even } else { Shard::Odd }
}

#[derive(Clone, Debug, PartialEq)]
enum Order {
    Deposit {
        account: u32,
        amount: u64,
    },
    /// The worker never completes this one.
    Ponder,
    Crash,
}

struct Teller {
    totals: BTreeMap<u32, u64>,
    journal: Addr<String>,
    shard: Shard,
}

impl Teller {
    fn new(shard: Shard, journal: Addr<String>) -> Self {
        Teller { totals: BTreeMap::new(), journal, shard }
    }
}

#[effects]
enum TellerEffect {
    Note(Tell<String>),
    Total(Completion<u64>),
}

#[pool_worker(result = u64, effects = TellerEffect)]
impl Teller {
    #[on_start]
    fn start(&mut self) -> WorkerActed<Self> {
        send(self.journal.tell(format!("{:?} initialized", self.shard)))
    }

    fn transition(&mut self, assignment: Assignment<Order>) -> WorkerActed<Self> {
        match *assignment.payload() {
            Order::Deposit { account, amount } => {
                let total = self.totals.entry(account).or_default();
                *total += amount;
                send(assignment.complete(*total))
            }
            Order::Ponder => Ok(Actions::cont()),
            Order::Crash => Err(Failure::new("the teller crashed")),
        }
    }
}

struct Unlock(Shard, Addr<String>);

impl ActivationPlan for Unlock {
    async fn activate(self) -> Result<(), Failure> {
        Ok(self.1.tell(format!("{:?} unlocked", self.0)).await?)
    }
}

/// A key stays with its shard until it is moved, or the shard retires.
async fn serve_and_drain() -> Result<(), Box<dyn Error>> {
    let system = System::new();
    let (journal, mut customer) = (Probe::new(&system), Probe::new(&system));
    let (mut diagnostics, notes) = (Probe::new(&system), journal.addr());
    let pool = system.spawn(keyed(
        move |&shard| {
            let teller = Teller::new(shard, notes.clone());
            WorkerSubmission::activated(teller, Unlock(shard, notes.clone()))
        },
        OrderedRoles::new([Shard::Even, Shard::Odd])?,
        shard_of,
        ActivationPolicy::new(1)?,
        PoolRecovery::temporary(PoolFailureReaction::RetireRole),
        BacklogCapacity::new(8),
        BindingCapacity::new(100)?,
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::DeliverTo(diagnostics.addr()),
    )?);
    let deposit = |amount| Order::Deposit { account: 7, amount };

    pool.tell(KeyedCommand::Submit { key: 7, payload: deposit(5), reply_to: customer.addr() })
        .await?;
    let KeyedReply::Accepted { job, generation, role } = customer.next().await else {
        panic!("refused")
    };
    assert_eq!(role, Shard::Odd);
    assert_eq!(
        customer.next().await,
        KeyedReply::Ended(JobOutcome::Completed { job, role, result: 5 })
    );
    assert_eq!(pool.ask(Execute::keyed(7, deposit(10))).await?, Ok(15));

    // Moving a key moves its later jobs, and none of the old shard's state.
    let BindingReply::Current(binding) = pool.ask(BindingCommand::Query { key: 7 }).await? else {
        panic!()
    };
    let expected = BindingExpectation::from(&binding);
    assert_eq!(expected, BindingExpectation::Exact(generation));
    let moved =
        pool.ask(BindingCommand::Rebalance { key: 7, expected, target: Shard::Even }).await?;
    let BindingReply::Rebalanced { current, .. } = moved else { panic!("{moved:?}") };
    assert_eq!(pool.ask(Execute::keyed(7, deposit(1))).await?, Ok(1));

    assert!(pool.ask(Execute::keyed(7, Order::Crash)).await?.is_err());
    let PoolDiagnostic::BindingRemoved { key: 7, generation } = diagnostics.next().await else {
        panic!()
    };
    assert_eq!(generation, current.generation);
    assert_eq!(pool.ask(Execute::keyed(7, deposit(1))).await?, Ok(16));

    assert_eq!(pool.stop().await, Exit::Normal);
    let mut notes = journal.finish().await;
    notes.retain(|note| note.starts_with("Odd"));
    assert_eq!(notes, ["Odd initialized", "Odd unlocked"]);
    assert_eq!(system.shutdown().await.leftovers, 0);
    Ok(())
}

/// A job is open at the deadline, and its customer is gone: the pool's last words reach custody.
async fn force_and_settle() -> Result<(), Box<dyn Error>> {
    let (custodian, custody) = mpsc::channel();
    let system = System::builder().custodian(move |it| drop(custodian.send(it.parcel))).build();
    let (journal, mut customer) = (Probe::new(&system), Probe::new(&system));
    let pool = system.spawn(keyed(
        move |&shard| WorkerSubmission::immediate(Teller::new(shard, journal.addr())),
        OrderedRoles::new([Shard::Odd])?,
        shard_of,
        ActivationPolicy::new(1)?,
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(1),
        BindingCapacity::new(1)?,
        Interruption::Fail,
        ActorDrainPolicy::RetireActorGraphAfter { deadline: Duration::from_millis(20) },
        DiagnosticDisposition::Terminate,
    )?);
    assert_eq!(pool.ask(Execute::keyed(1, Order::Deposit { account: 1, amount: 2 })).await?, Ok(2));
    pool.tell(KeyedCommand::Submit { key: 1, payload: Order::Ponder, reply_to: customer.addr() })
        .await?;
    assert!(matches!(customer.next().await, KeyedReply::Accepted { .. }));
    customer.finish().await;

    pool.tell(KeyedCommand::Shutdown).await?;
    let (exit, _) = system.run(&pool).await;
    assert!(exit.to_string().contains("ForcedRetirement"));
    let last_words: Option<KeyedReply<u32, Shard, Order, u64>> =
        custody.try_iter().find_map(|parcel| parcel.open().ok());
    let Some(KeyedReply::Ended(JobOutcome::ReturnedAssigned { payload, .. })) = last_words else {
        panic!()
    };
    assert_eq!(payload, Order::Ponder);
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    serve_and_drain().await?;
    force_and_settle().await
}

#[test]
fn a_refused_job_makes_no_binding() -> Result<(), Box<dyn Error>> {
    use callboard_testkit::atomic::{FamilyEffect::*, PoolOutput};
    use callboard_testkit::{Fold, addr, call, expect_effects};

    let mut pool = Fold::new(keyed(
        |&shard| WorkerSubmission::immediate(Teller::new(shard, addr(1))),
        OrderedRoles::new([Shard::Even, Shard::Odd])?,
        shard_of,
        ActivationPolicy::new(1)?,
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(0),
        BindingCapacity::new(1)?,
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    )?);
    let [Spawn(_, even), Spawn(_, odd)] = expect_effects(pool.start()) else { panic!() };
    assert_eq!([even.shard, odd.shard], [Shard::Even, Shard::Odd]);

    let submit = KeyedCommand::Submit { key: 7, payload: Order::Ponder, reply_to: addr(2) };
    let [Output(PoolOutput::Customer(told))] = expect_effects(pool.mail(submit)) else { panic!() };
    let reason = SubmitRefusal::RoleBacklogFull;
    assert_eq!(told, addr(2).tell(KeyedReply::Rejected { key: 7, payload: Order::Ponder, reason }));

    let unbind =
        || call(1, BindingCommand::Unbind { key: 7, expected: BindingExpectation::Absent });
    let [Output(PoolOutput::Binding(reply))] = expect_effects(pool.mail(unbind())) else {
        panic!()
    };
    assert_eq!(reply, unbind().reply(BindingReply::AlreadyUnbound));
    Ok(())
}
