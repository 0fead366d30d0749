//! Jobs for a FIFO or a keyed pool whose workers fail, and which is stopped or killed at any moment.

mod cast;
mod checker;

use std::time::Duration;

use anyhow::Result;
use callboard::atomic::*;
use callboard::prelude::*;
use callboard::{Behavior, Parcel};
use callboard_testkit::simulation::World;
use tokio::time::{Instant, sleep};

use self::cast::Shop;
use self::checker::{Event, Job, Role, Rules};
use crate::listener::listener;

pub async fn play(world: &World) -> Result<()> {
    let dice = world.dice();
    let (history, failure_percent) = (world.history(), dice.pick(&[0, 5, 25]));
    let shop = Shop { history, dice: dice.clone(), failure_percent, opened: Instant::now() };
    let (custody, employer) = (shop.clone(), shop.clone());
    let system = world.own().system().mailbox_capacity(dice.pick(&[1, 4, 1024]));
    let system = system.custodian(move |it| custody.account_for(it.parcel)).build();

    let rules = Rules {
        is_keyed: dice.percent(40),
        retries: dice.percent(70),
        workers_fail: failure_percent > 0,
        is_patient: dice.percent(30),
    };
    let size = dice.roll(1..=4);
    let hire = move |role: &Role| employer.hire(*role);
    let (roles, activation) =
        (OrderedRoles::new(0..size)?, ActivationPolicy::new(dice.roll(1..=4) as _)?);
    let recovery = PoolRecovery::transient(
        WorkerFactory::new(hire.clone()),
        RestartLimit::new(dice.pick(&[3, 1000]), Duration::from_secs(1)),
        dice.pick(&[
            RestartRelease::immediate(),
            RestartRelease::exponential(dice.millis(1..=20), Duration::from_millis(100))?,
        ]),
        dice.pick(&[PoolFailureReaction::RetireRole, PoolFailureReaction::StopPool]),
    );
    let backlog = BacklogCapacity::new(dice.pick(&[0, 3, 100]));
    let interruption = if rules.retries { Interruption::Retry } else { Interruption::Fail };
    let deadline = dice.millis(1..=30);
    let drain = dice.pick(&[
        ActorDrainPolicy::WaitForActorGraph,
        ActorDrainPolicy::RetireActorGraphAfter { deadline },
    ]);

    if rules.is_keyed {
        let (reply_to, diagnostics) =
            (customer(&system, &shop), DiagnosticDisposition::DeliverTo(listener(&system, drop)));
        let (select, bindings) = (move |key: &Job| key % size, BindingCapacity::new(6)?);
        let pool = keyed(
            hire,
            roles,
            select,
            activation,
            recovery,
            backlog,
            bindings,
            interruption,
            drain,
            diagnostics,
        )?;
        let submit = |payload| KeyedCommand::Submit {
            key: dice.roll(0..=7),
            payload,
            reply_to: reply_to.clone(),
        };
        work(&system, system.spawn_with(pool, shop.clone()), submit, &shop, rules).await;
    } else {
        let (reply_to, diagnostics) =
            (customer(&system, &shop), DiagnosticDisposition::DeliverTo(listener(&system, drop)));
        let pool =
            fifo(hire, roles, activation, recovery, backlog, interruption, drain, diagnostics)?;
        let submit =
            |job| FifoCommand::Submit { request: job, payload: job, reply_to: reply_to.clone() };
        work(&system, system.spawn_with(pool, shop.clone()), submit, &shop, rules).await;
    }
    checker::check(&shop.history.entries(), rules)
}

fn customer<M: Send + 'static>(system: &System, shop: &Shop) -> Addr<M> {
    let shop = shop.clone();
    listener(system, move |reply| shop.account_for(Parcel::new(reply)))
}

async fn work<P: Behavior>(
    system: &System,
    pool: Handle<P>,
    submit: impl Fn(Job) -> P::Mail,
    shop: &Shop,
    rules: Rules,
) {
    let dice = &shop.dice;
    for job in 0..dice.roll(1..=150) {
        if pool.tell(submit(job)).await.is_ok() {
            shop.history.record(Event::Submitted(job, shop.clock()));
        }
        if dice.percent(30) {
            sleep(dice.millis(1..=60)).await;
        }
    }
    while rules.is_patient && !checker::all_have_ended(&shop.history.entries()) {
        sleep(Duration::from_millis(100)).await;
    }
    sleep(dice.millis(dice.pick(&[0..=0, 1..=100]))).await;
    match dice.roll(0..=3) {
        0 => drop(pool.stop().await),
        1 => drop(pool.kill().await),
        2 => system.kill(),
        _ => {}
    }
    system.shutdown().await;
}
