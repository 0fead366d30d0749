//! No work is left behind by an actor that parks or a worker that goes to sleep.

use std::sync::Arc;

use tokio::sync::Notify;

use super::puppet::{Script, note};
use super::stage::{Model, Stage, give};

#[test]
fn mail_that_comes_as_an_actor_parks_and_its_worker_sleeps_is_handled() {
    Model { workers: 1, preemptions: 4 }.check(
        |stage| {
            let (a, b) = (stage.actor(8), stage.actor(8));
            stage.race();
            give(&a, note("a1"));
            give(&a, note("a2"));
            give(&b, note("b"));
            give(&a, note("a3"));
        },
        |seen| {
            seen.has(&["a1", "a2", "a3"]);
            seen.has(&["b"]);
        },
    );
}

#[test]
fn two_workers_that_rouse_and_steal_from_each_other_lose_no_actor() {
    Model { workers: 2, preemptions: 3 }.check(
        |stage| {
            let [a, b, c] = [8; 3].map(|capacity| stage.actor(capacity));
            stage.race();
            give(&a, note("a").telling(&b, note("b1")).telling(&c, note("c")));
            give(&b, note("b2"));
        },
        |seen| seen.has_each(&["a", "b1", "b2", "c"]),
    );
}

/// A turn that keeps its worker until the other has been taken, and that other.
fn meeting(stage: &Stage) -> (Script, Script) {
    let (threads, has_run) = (stage.threads.clone(), Arc::new(Notify::new()));
    let awaited = Arc::clone(&has_run);
    let blocks = note("slow").running(move || threads.block_on(awaited.notified()));
    (blocks, note("other").running(move || has_run.notify_one()))
}

#[test]
fn an_actor_does_not_wait_behind_a_slow_one_while_a_worker_sleeps() {
    Model { workers: 2, preemptions: 3 }.check(
        |stage| {
            let (slow, other, (blocks, frees)) = (stage.actor(8), stage.actor(8), meeting(stage));
            stage.race();
            give(&slow, blocks);
            give(&other, frees);
        },
        |seen| seen.has_each(&["slow", "other"]),
    );
}

#[test]
fn a_worker_on_its_way_to_sleep_sees_what_a_slow_one_has_just_queued() {
    Model { workers: 2, preemptions: 3 }.check(
        |stage| {
            let [host, brief, slow, other] = [8; 4].map(|capacity| stage.actor(capacity));
            let (blocks, frees) = meeting(stage);
            stage.race();
            give(&brief, note("brief"));
            give(&host, note("host").telling(&other, frees).telling(&slow, blocks));
        },
        |seen| seen.has_each(&["slow", "other"]),
    );
}

#[test]
fn an_answer_that_comes_as_a_held_actor_parks_lets_its_mail_go_on() {
    Model { workers: 2, preemptions: 3 }.check(
        |stage| {
            let (a, b) = (stage.actor(8), stage.actor(8));
            stage.race();
            give(&a, note("a1").asking(&b, note("request")));
            give(&b, note("b"));
            give(&a, note("a2"));
        },
        |seen| seen.has(&["a1", "request", "request gave Ok(())", "a2"]),
    );
}

#[test]
fn mail_that_comes_during_a_turn_on_a_callers_thread_reaches_a_worker() {
    Model { workers: 1, preemptions: 4 }.check(
        |stage| {
            let actor = stage.actor(8);
            stage.warm(&actor);
            stage.race();
            stage.sender(&actor, [note("1"), note("2")]);
            actor.addr::<Script>().request(&mut Some(note("request")));
        },
        |seen| {
            seen.has(&["1", "2"]);
            seen.has(&["request"]);
        },
    );
}

#[test]
fn an_actor_that_is_woken_as_the_scheduler_closes_still_runs() {
    Model { workers: 1, preemptions: 3 }.check(
        |stage| {
            let (a, b) = (stage.actor(8), stage.actor(8));
            stage.race();
            stage.sender(&a, [note("a1").telling(&b, note("b")), note("a2")]);
            stage.system.scheduler.close();
        },
        |seen| {
            seen.has(&["a1", "a2"]);
            seen.has(&["b"]);
        },
    );
}
