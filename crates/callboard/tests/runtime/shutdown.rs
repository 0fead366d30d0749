use std::sync::Arc;

use callboard::prelude::*;
use futures_util::FutureExt;
use tokio::time::Instant;

use crate::puppet::*;
use crate::stage::*;

fn with_cleanup(stage: &Stage, name: &'static str, job: Job) -> Handle<Puppet> {
    stage.system.spawn(stage.puppet(name).stopping_with(Do::one(job.named("cleanup"))))
}

#[tokio::test(start_paused = true)]
async fn actors_stop_youngest_first_so_their_last_words_arrive() {
    let stage = Stage::new();
    let old = stage.spawn("old");
    let young = stage.system.spawn(stage.puppet("young").stopping_with(Do::one(note(&old, 1))));
    young.act(Job::lasting(SECOND).named("job"));
    let settlement = stage.system.shutdown().await;
    assert_eq!((settlement.forced, settlement.leftovers, stage.system.actors()), (false, 0, 0));
    stage.expect(&["young: job gave 0", "young: stopping", "old: note 1", "old: stopping"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_waits_for_slow_cleanup_which_actors_of_one_type_overlap() {
    let stage = Stage::new();
    let actors = ["a", "b", "c"].map(|name| with_cleanup(&stage, name, Job::lasting(20 * SECOND)));
    let begun = Instant::now();
    assert!(!stage.system.shutdown().await.forced);
    assert_eq!(begun.elapsed(), 20 * SECOND);
    assert!(actors.iter().all(|actor| actor.exit() == Some(Exit::Normal)));
}

#[tokio::test(start_paused = true)]
async fn an_older_actor_of_another_type_is_there_for_the_whole_cleanup() {
    let stage = Stage::new();
    let mut probe = callboard_testkit::Probe::<Note>::new(&stage.system);
    let last_word = probe.addr().tell(Note(1));
    let cleanup = Job::new(async {
        advance(SECOND).await;
        last_word.await.map_or(0, |()| 1)
    });
    with_cleanup(&stage, "a", cleanup);
    stage.system.shutdown().await;
    assert_eq!(probe.next().await, Note(1));
}

#[tokio::test(start_paused = true)]
async fn what_is_left_at_the_deadline_is_killed() {
    let short = System::builder().shutdown_deadline(SECOND);
    for (settings, deadline) in [(System::builder(), 30 * SECOND), (short, SECOND)] {
        let stage = Stage::with(settings);
        let a = stage.spawn("a");
        let _held = a.hold();
        a.note(1);
        let begun = Instant::now();
        let settlement = stage.system.shutdown().await;
        assert_eq!((settlement.forced, settlement.leftovers), (true, 2));
        assert_eq!((begun.elapsed(), a.exit()), (deadline, Some(Exit::Killed)));
        assert_eq!(stage.log.take(), ["custody: note 1 Unhandled", "custody: hold Interrupted"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_earliest_of_several_deadlines_counts() {
    let stage = Stage::new();
    with_cleanup(&stage, "a", Job::endless());
    let begun = Instant::now();
    let (slow, quick) = tokio::join!(stage.system.shutdown(), stage.system.shutdown_within(SECOND));
    assert_eq!((begun.elapsed(), &slow), (SECOND, &quick));
    assert_eq!(stage.system.shutdown().await, slow);
    stage.expect(&["a: stopping", "custody: cleanup Interrupted"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_goes_on_unawaited_and_admits_only_children() {
    let stage = Stage::new();
    let farewell = stage.puppet("c").into_child();
    let parent = stage.system.spawn(stage.puppet("p").stopping_with(Do::one(farewell)));
    assert_eq!(stage.system.shutdown().now_or_never(), None);
    assert_eq!(stage.spawn("late").exit(), Some(Exit::Refused(Fault::ShuttingDown)));
    assert_eq!(soon(parent.exited()).await, Exit::Normal);
    let refused = "custody: Puppet Undelivered(ShuttingDown)";
    stage.expect(&[refused, "p: stopping", "p: c created", "c: stopping"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_run_ends_with_its_root_and_takes_the_other_actors_along() {
    let stage = Stage::new();
    let (other, root) = (stage.spawn("other"), stage.spawn("root"));
    root.act(Timer::after(SECOND, Do::panic()));
    let (exit, settlement) = stage.system.run(&root).await;
    assert_eq!((exit, settlement.forced), (panicked("boom"), false));
    assert_eq!(other.exit(), Some(Exit::Normal));
}

#[tokio::test(start_paused = true)]
async fn dropping_the_last_clone_of_a_system_shuts_it_down_and_leaves_no_task() {
    let stage = Stage::new();
    let (a, clone, log) = (stage.spawn("a"), stage.system.clone(), stage.log.clone());
    drop(stage);
    rest().await;
    a.note(1);
    drop(clone);
    assert_eq!(soon(a.exited()).await, Exit::Normal);
    assert_eq!(log.take(), ["a: note 1", "a: stopping"]);
    rest().await;
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

#[test]
fn dropping_the_tokio_runtime_kills_the_actors_and_their_mail_reaches_custody() {
    let single = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    for runtime in [single, threaded()] {
        let state = Arc::new(());
        let (stage, a) = runtime.block_on(async {
            let stage = Stage::new();
            let a = stage.system.spawn(stage.puppet("a").owning(Arc::clone(&state)));
            a.act(stage.announced("running", Job::endless()).named("job"));
            a.note(1);
            stage.log.lines(1).await;
            (stage, a)
        });
        drop(runtime);
        let mut seen = stage.log.take();
        seen.sort();
        assert_eq!(seen, ["custody: job Interrupted", "custody: note 1 Unhandled"]);
        assert_eq!((a.exit(), Arc::strong_count(&state)), (Some(Exit::Killed), 1));
        assert_eq!(stage.spawn("late").exit(), Some(Exit::Refused(Fault::ShuttingDown)));
    }
}

#[tokio::test(start_paused = true)]
async fn two_systems_share_a_process_and_end_apart() {
    let (one, two) = (Stage::new(), Stage::new());
    let (a, b) = (one.spawn("a"), two.spawn("b"));
    assert_ne!(a.addr::<Note>(), b.addr());
    a.act(b.ask(Query::echo(1)));
    b.act(a.addr::<Note>().watch());
    one.expect(&["a: answer Ok(1)"]).await;
    one.system.shutdown().await;
    two.expect(&["b: saw stopped"]).await;
    assert_eq!(b.ask(Query::echo(2)).await, Ok(2));
}

#[tokio::test(start_paused = true)]
async fn ids_are_not_reused_by_a_later_system() {
    let mut ids = std::collections::BTreeSet::new();
    for _ in 0..50 {
        assert!(ids.insert(Stage::new().spawn("a").id()));
        rest().await;
    }
}

#[test]
fn a_kill_that_finds_every_actor_gone_forces_nothing() {
    threaded().block_on(async {
        for _ in 0..500 {
            let stage = Stage::new();
            stage.spawn("a").stop().await;
            stage.system.kill();
            assert!(!stage.system.shutdown().await.forced);
        }
    });
}
