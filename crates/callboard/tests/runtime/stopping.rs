//! The life of one actor, from its slot to its exit.

use std::sync::Arc;

use callboard::prelude::*;

use crate::puppet::*;
use crate::stage::*;

#[tokio::test(start_paused = true)]
async fn declared_actors_can_hold_each_others_addresses() {
    let stage = Stage::new();
    let (a, b) = (stage.system.declare(), stage.system.declare());
    let (to_a, to_b) = (note(a.handle(), 1), note(b.handle(), 2));
    a.start(stage.puppet("a").starting_with(Do::one(to_b)));
    stage.expect(&[]).await;
    b.start(stage.puppet("b").starting_with(Do::one(to_a)));
    stage.expect_unordered(&["a: note 1", "b: note 2"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_dropped_slot_fails_the_calls_that_waited() {
    let stage = Stage::new();
    let slot = stage.system.declare::<Puppet>();
    let handle = slot.handle().clone();
    let (answer, ()) = tokio::join!(biased; handle.ask(Query::echo(1)), async { drop(slot) });
    assert_eq!(answer, Err(Fault::Stopped));
    assert_eq!(handle.exited().await, Exit::Refused(Fault::Stopped));
    stage.expect(&["custody: Query Unhandled"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_orderly_stop_refuses_new_mail_and_finishes_tasks_and_queued_mail() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    let release = a.hold();
    a.note(1);
    a.request_stop();
    stage.expect(&[]).await;
    assert_eq!(a.try_tell(Note(2)).unwrap_err().fault, Fault::Stopped);
    release();
    assert_eq!(a.exited().await, Exit::Normal);
    stage.expect(&["a: hold gave 0", "a: note 1", "a: stopping"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_stop_verdict_gives_up_queued_mail_but_waits_for_tasks() {
    let stage = Stage::new();
    let (a, (job, gate)) = (stage.spawn("a"), Job::gated());
    a.play(Do::one(job.named("job").concurrent(2)).and(Do::stop()));
    a.note(1);
    assert_eq!(a.ask(Query::echo(1)).await, Err(Fault::Stopped));
    stage.expect(&["custody: note 1 Unhandled", "custody: Query Unhandled"]).await;
    gate.send(2).unwrap();
    stage.expect(&["a: job gave 2", "a: stopping"]).await;
    assert_eq!(a.exit(), Some(Exit::Normal));
}

#[tokio::test(start_paused = true)]
async fn a_stop_that_is_asked_for_before_the_first_turn_comes_after_it() {
    let stage = Stage::new();
    let slot = stage.system.declare();
    slot.handle().note(1);
    slot.handle().request_stop();
    let a = slot.start(stage.puppet("a").starting_with(stage.mark("start")));
    assert_eq!(soon(a.exited()).await, Exit::Normal);
    stage.expect(&["start", "a: note 1", "a: stopping"]).await;
}

#[tokio::test(start_paused = true)]
async fn stopping_a_stopped_actor_gives_its_exit_again() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    assert_eq!(tokio::join!(a.stop(), a.stop()), (Exit::Normal, Exit::Normal));
    assert_eq!((a.stop().await, a.kill().await), (Exit::Normal, Exit::Normal));
    stage.expect(&["a: stopping"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_kill_ends_a_stop_that_hangs() {
    let stage = Stage::new();
    let cleanup = Do::one(Job::endless().named("cleanup"));
    let a = stage.system.spawn(stage.puppet("a").stopping_with(cleanup));
    a.request_stop();
    stage.expect(&["a: stopping"]).await;
    assert_eq!(soon(a.kill()).await, Exit::Killed);
    stage.expect(&["custody: cleanup Interrupted"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_actor_outlives_its_handles() {
    let stage = Stage::new();
    stage.spawn("a").act(Timer::after(SECOND, stage.mark("alive")));
    advance(SECOND).await;
    stage.expect(&["alive"]).await;
    assert_eq!(stage.system.actors(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_actor_past_the_limit_is_refused_and_goes_to_custody() {
    let stage = Stage::with(System::builder().max_actors(1));
    stage.spawn("a");
    assert_eq!(stage.spawn("b").exit(), Some(Exit::Refused(Fault::CapacityExceeded)));
    stage.expect(&["custody: Puppet Undelivered(CapacityExceeded)"]).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_state_is_dropped_and_the_place_is_free_as_soon_as_the_exit_is_known() {
    let stage = Stage::with(System::builder().max_actors(1));
    let state = Arc::new(());
    for round in 0..1000 {
        let (start, exit) = match round % 3 {
            0 => (Do::turn(|| Err(Failure::new("no"))), Exit::Failed(Failure::new("no"))),
            1 => (Do::one(Job::endless().named("job").in_background()), Exit::Normal),
            _ => (Do::nothing(), Exit::Normal),
        };
        let puppet = stage.puppet("a").owning(Arc::clone(&state)).starting_with(start);
        assert_eq!(soon(stage.system.spawn(puppet).stop()).await, exit);
        assert_eq!((Arc::strong_count(&state), stage.system.actors()), (1, 0));
    }
}

/// Keeps the actor's mailbox from ever being empty.
fn flood(me: Addr<Do>) -> Do {
    Do::turn(move || send(me.tell(flood(me.clone()))))
}

#[tokio::test]
async fn a_flooded_actor_still_gets_its_timers_and_its_stop_request() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    (0..500).for_each(|_| a.play(flood(a.addr())));
    a.act(Timer::after(SECOND / 1000, stage.mark("timer")));
    assert_eq!(stage.log.lines(1).await, ["timer"]);
    assert_eq!(soon(a.stop()).await, Exit::Normal);
}
