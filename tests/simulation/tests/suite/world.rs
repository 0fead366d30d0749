use std::cell::Cell;
use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use callboard::Failure;
use callboard::cluster::NodeState;
use callboard::prelude::*;
use callboard_testkit::simulation::{History, Mishap, Simulation, World, simulate};
use tokio::time::{Instant, sleep};

const SECOND: Duration = Duration::from_secs(1);

fn failure_of(test: impl FnOnce()) -> String {
    Failure::from_panic(catch_unwind(AssertUnwindSafe(test)).unwrap_err()).to_string()
}

/// A machine with a task of its own, which records the whole seconds on its process's clock.
fn ticker(world: &World) -> History<u64> {
    let history = world.history();
    let ticks = history.clone();
    world.machine("ticker", async move |machine| {
        let (ticks, started) = (ticks.clone(), Instant::now());
        tokio::spawn(async move {
            loop {
                sleep(SECOND).await;
                ticks.record(started.elapsed().as_secs());
            }
        });
        machine.stopping().await;
        Ok(())
    });
    history
}

#[test]
fn a_mishap_reaches_the_applications_own_tasks() {
    let cases = [
        (Mishap::Crash("ticker".into()), [(1, 1), (1, 2), (2, 1), (2, 2)]),
        (Mishap::Leave("ticker".into()), [(1, 1), (1, 2), (2, 1), (2, 2)]),
        (Mishap::Freeze("ticker".into()), [(1, 1), (1, 2), (1, 12), (1, 13)]),
        (Mishap::Suspend("ticker".into()), [(1, 1), (1, 2), (1, 3), (1, 4)]),
    ];
    for (mishap, expected) in cases {
        simulate(0..3, async |world| {
            let ticks = ticker(&world);
            sleep(SECOND * 5 / 2).await;
            world.inflict(mishap.clone(), 10 * SECOND);
            world.until(async || ticks.entries().len() >= 4).await;
            let ticks = ticks.entries();
            assert_eq!(
                ticks.iter().map(|it| (it.process.life, it.event)).collect::<Vec<_>>(),
                expected
            );
            assert!(ticks[2].at > 12 * SECOND);
            assert_eq!(world.crashes().len(), usize::from(matches!(mishap, Mishap::Crash(_))));
        });
    }
}

#[test]
fn each_network_mishap_does_to_a_node_what_the_real_one_does() {
    let host = || "host".to_owned();
    let cases = [
        (Mishap::CutFromBus(host()), NodeState::Serving, 1),
        (Mishap::Deafen(host()), NodeState::Serving, 1),
        (Mishap::Partition("test".into(), host()), NodeState::Serving, 1),
        (Mishap::BusRestart, NodeState::Serving, 1),
        (Mishap::Repeat(100), NodeState::Serving, 2),
        (Mishap::CutFromStore(host()), NodeState::Serving, 1),
        (Mishap::Drop(100), NodeState::Fenced, 0),
        (Mishap::StoreRestart, NodeState::Fenced, 0),
    ];
    for (mishap, state, peers) in cases {
        simulate(0..2, async |world| {
            world.machine("host", async |machine| {
                machine.serve(&machine.node().start().await?).await;
                Ok(())
            });
            let node = world.node().await;
            world.until(async || node.peers().borrow().len() == 2).await;
            world.inflict(mishap.clone(), 30 * SECOND);
            sleep(25 * SECOND).await;
            assert_eq!(
                (&mishap, node.state(), node.peers().borrow().len()),
                (&mishap, state, peers)
            );
            world.calm().await;
            world.until(async || world.node().await.peers().borrow().len() == 2).await;
        });
    }
}

#[test]
fn a_short_outage_of_the_store_fences_only_if_it_loses_data() {
    for (mishap, state) in
        [(Mishap::StoreRestart, NodeState::Serving), (Mishap::StoreWipe, NodeState::Fenced)]
    {
        simulate(0..3, async |world| {
            let node = world.node().await;
            world.inflict(mishap.clone(), SECOND);
            world.calm().await;
            assert_eq!(node.state(), state);
        });
    }
}

#[test]
fn a_failure_names_the_first_seed_and_the_cause() {
    let failure =
        failure_of(|| simulate(0..9, async |world| assert!(world.seed() < 4, "too high")));
    assert!(
        failure.starts_with("seed 4 failed: panicked at") && failure.ends_with("too high"),
        "{failure}"
    );

    let failure = failure_of(|| simulate([1], async |_| pending().await));
    assert_eq!(failure, "seed 1 failed: the test had not ended after 1800s of virtual time");
}

#[test]
fn a_failure_that_does_not_replay_says_so() {
    let runs = Cell::new(0);
    let failure = failure_of(|| simulate([0], async |_| assert!(runs.replace(1) > 0)));
    assert!(failure.contains("A second run went another way"), "{failure}");

    let fails_alike = async |world: World| {
        world.note(runs.replace(runs.get() + 1));
        panic!("always");
    };
    assert!(failure_of(|| simulate([0], fails_alike)).contains("A second run went another way"));
}

#[test]
fn a_test_that_waits_for_a_program_in_vain_is_told_which() {
    let failure = failure_of(|| {
        simulate([0], async |world| {
            world.machine("broken", async |_| Err(Failure::new("no port")));
            world.machine("deaf", async |_| pending().await);
            sleep(SECOND).await;
            world.shut_down("deaf").await;
        })
    });
    assert!(failure.contains("times, and last failed: no port"), "{failure}");
    assert!(failure.contains("`deaf` was asked to stop, and still runs"), "{failure}");
}

#[test]
fn every_storm_has_a_mishap_that_its_filter_allows() {
    simulate(0..30, async |world| {
        ticker(&world);
        sleep(SECOND).await;
        world.storm_of(|it| matches!(it, Mishap::Crash(_)), sleep(2 * SECOND)).await;
        assert!(!world.crashes().is_empty());
    });
    let never = failure_of(|| simulate([0], async |it| it.storm_of(|_| false, pending()).await));
    assert!(never.ends_with("the storm's filter allows no mishap"), "{never}");
}

#[test]
fn a_crash_that_takes_no_time_still_kills() {
    simulate([0], async |world| {
        ticker(&world);
        sleep(SECOND).await;
        world.inflict(Mishap::Crash("ticker".into()), Duration::ZERO);
        world.until(async || world.crashes().len() == 1).await;
    });
}

#[test]
fn a_panic_in_any_task_fails_the_seed_unless_that_is_allowed() {
    let test = async |world: World| {
        world.machine("host", async |_| {
            _ = tokio::spawn(async { panic!("in a task") }).await;
            pending().await
        });
        sleep(SECOND).await;
    };
    assert!(Simulation::default().run(0, test).unwrap_err().reason.ends_with("in a task"));
    let tolerant = Simulation { allows_panics: true, ..Simulation::default() };
    assert_eq!(tolerant.run(0, test), Ok(()));
    assert!(
        tolerant
            .run(0, async |_| panic!("in the test"))
            .unwrap_err()
            .reason
            .ends_with("in the test")
    );
}

#[test]
fn mistakes_in_a_test_are_named() {
    let inflict = |mishap: Mishap| {
        failure_of(|| simulate([0], async |it| it.inflict(mishap.clone(), SECOND)))
    };
    assert!(inflict(Mishap::Crash("typo".into())).ends_with("there is no machine `typo`"));
    assert!(
        inflict(Mishap::Freeze("test".into()))
            .ends_with("only the network of the test's machine can fail")
    );
    assert_eq!(failure_of(|| simulate(0..0, async |_| {})), "there is no seed to simulate");
}

#[tokio::test]
async fn it_refuses_to_run_inside_a_runtime() {
    assert!(failure_of(|| simulate([0], async |_| {})).contains("a plain `#[test]`"));
}

#[request(std::thread::ThreadId)]
struct Where;
struct Locate;
struct Blocker;

#[task]
impl Locate {
    fn run(self) -> std::thread::ThreadId {
        std::thread::current().id()
    }
}

#[behavior(effects = ReplyAfter<Locate>)]
impl Blocker {
    fn locate(&mut self, call: Call<Where>) -> Acted<Self> {
        send(call.reply_after(Locate))
    }
}

#[test]
fn a_system_has_the_virtual_date_and_no_threads() {
    simulate([0], async |world| {
        let system = world.own().system().build();
        assert_eq!(system.spawn(Blocker).ask(Where).await, Ok(std::thread::current().id()));
        sleep(60 * SECOND).await;
        assert_eq!(system.now().unix_millis() / 1000, 1_893_456_060);
    });
}
