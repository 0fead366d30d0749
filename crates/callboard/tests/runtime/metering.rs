//! The metrics of a system.

use std::time::Duration;

use callboard::atomic::*;
use callboard::prelude::*;

use crate::observed::Metrics;
use crate::puppet::{Do, Note, Query};
use crate::stage::*;

const PUPPET: &str = r#"node="local",actor="runtime::puppet::Puppet""#;

#[tokio::test(start_paused = true)]
async fn mailboxes_are_summed_by_type_and_fall_to_zero_with_the_last_actor() {
    let (metrics, stage) = (Metrics::new(), Stage::new());
    let gauges = || {
        stage.system.record_metrics();
        let names = ["callboard_actors", "callboard_mailbox_depth", "callboard_mailbox_depth_max"];
        names.map(|name| metrics.value(name, &[PUPPET]).unwrap())
    };
    let actors: Vec<_> = (0..1000).map(|_| stage.spawn("a")).collect();
    let releases = [0, 999].map(|it| actors[it].hold());
    rest().await;
    (0..5).for_each(|note| actors[0].note(note));
    (0..3).for_each(|note| actors[999].note(note));
    assert_eq!(gauges(), [1000.0, 8.0, 5.0]);
    releases.into_iter().for_each(|release| release());
    rest().await;
    assert_eq!(gauges(), [1000.0, 0.0, 0.0]);
    stage.system.shutdown().await;
    assert_eq!(gauges(), [0.0; 3]);
}

struct Sluggish;

#[behavior(effects = Tell<Note>)]
impl Sluggish {
    fn work(&mut self, then: Addr<Note>) -> Acted<Self> {
        std::thread::sleep(Duration::from_millis(200));
        send(then.tell(Note(0)))
    }
}

#[tokio::test]
async fn turns_are_timed_once_someone_listens_and_each_is_charged_to_its_own_actor() {
    let (metrics, stage) = (Metrics::new(), Stage::new());
    let (quick, slow) = (stage.spawn("a"), stage.system.spawn(Sluggish));
    quick.ask(Query::echo(0)).await.unwrap();
    assert_eq!(metrics.text(), "");

    stage.system.record_metrics();
    slow.tell(quick.addr::<Note>()).await.unwrap();
    stage.log.lines(1).await;
    let timed = |actor| {
        ["count", "sum"]
            .map(|it| metrics.value(&format!("callboard_handling_seconds_{it}"), &[actor]).unwrap())
    };
    assert!(matches!(timed("Sluggish"), [1.0, sum] if sum >= 0.2), "{}", metrics.text());
    assert!(matches!(timed("Puppet"), [1.0, sum] if sum < 0.2), "{}", metrics.text());
}

#[tokio::test(start_paused = true)]
async fn timing_changes_no_order_and_samples_only_a_few_of_many_turns() {
    fn rally(log: Log, name: u32, here: Addr<Do>, there: Addr<Do>, left: u32) -> Do {
        Do::turn(move || {
            log.record(name.to_string());
            let next =
                (left > 0).then(|| there.tell(rally(log, name, there.clone(), here, left - 1)));
            Ok(Actions::cont().with_sends(next))
        })
    }
    let (metrics, mut orders) = (Metrics::new(), Vec::new());
    for is_timed in [false, true] {
        let stage = Stage::new();
        if is_timed {
            stage.system.record_metrics();
        }
        for name in 0..3 {
            let [a, b] = ["a", "b"].map(|name| stage.spawn(name));
            a.play(rally(stage.log.clone(), name, a.addr(), b.addr(), 20_000));
        }
        orders.push(stage.seen().await);
    }
    assert!(orders[0] == orders[1] && orders[0].len() > 60_000);
    let samples = metrics.value("callboard_handling_seconds_count", &[PUPPET]).unwrap();
    assert!((8.0..100.0).contains(&samples), "{samples}");
}

#[tokio::test(start_paused = true)]
async fn a_panic_and_the_mail_that_it_strands_are_counted() {
    let (metrics, stage) = (Metrics::new(), Stage::new());
    let a = stage.spawn("a");
    a.play(Do::panic());
    (0..3).for_each(|note| a.note(note));
    a.exited().await;
    stage.system.record_metrics();
    assert_eq!(metrics.value("callboard_failures_total", &[PUPPET, r#"cause="panic""#]), Some(1.0));
    assert_eq!(metrics.value("callboard_dead_letters_total", &[PUPPET, "unhandled"]), Some(3.0));
}

struct Fragile;

#[pool_worker(result = ())]
impl Fragile {
    fn transition(&mut self, assignment: Assignment<bool>) -> WorkerActed<Self> {
        match assignment.payload() {
            true => Err(Failure::new("planned")),
            false => Ok(Actions::cont().with_send(assignment.complete(()))),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn restarts_are_counted_by_the_workers_type_and_a_first_start_is_none() {
    let (metrics, system) = (Metrics::new(), System::new());
    let worker = |_: &u8| WorkerSubmission::immediate(Fragile);
    let recovery = PoolRecovery::transient(
        WorkerFactory::new(worker),
        RestartLimit::new(10, PATIENCE),
        RestartRelease::immediate(),
        PoolFailureReaction::StopPool,
    );
    let pool = fifo(
        worker,
        OrderedRoles::new(0..3).unwrap(),
        ActivationPolicy::new(3).unwrap(),
        recovery,
        BacklogCapacity::new(10),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    let pool = system.spawn(pool.unwrap());
    for fails in [true, false, true] {
        assert_eq!(pool.ask(Execute::new(fails)).await.unwrap().is_err(), fails);
    }
    rest().await;
    // The second adds nothing.
    system.record_metrics();
    system.record_metrics();
    let fragile = r#"actor="runtime::metering::Fragile""#;
    assert_eq!(metrics.value("callboard_restarts_total", &[fragile]), Some(2.0));
    assert_eq!(metrics.value("callboard_failures_total", &[fragile, "error"]), Some(2.0));
}
