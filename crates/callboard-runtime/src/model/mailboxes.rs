//! Each message is handled once and in order, or is accounted for, and the bound holds.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use super::puppet::note;
use super::stage::{Model, Seen, cell_of, give};
use crate::signal::Order;

#[test]
fn senders_that_wait_for_room_all_get_through_in_order_and_within_the_bound() {
    Model { workers: 1, preemptions: 2 }.check(
        |stage| {
            let actor = stage.actor(1);
            stage.race();
            stage.sender(&actor, [note("a1"), note("a2")]);
            stage.sender(&actor, [note("b1"), note("b2")]);
        },
        |seen| {
            seen.has(&["a1", "a2"]);
            seen.has(&["b1", "b2"]);
            seen.has_each(&["a2 sent", "b2 sent"]);
            let mut waiting = 0;
            for line in &seen.0 {
                waiting += if line.ends_with("sent") { 1 } else { -1 };
                assert!(waiting <= 1, "past the bound: {seen:#?}");
            }
        },
    );
}

#[test]
fn a_sender_that_gives_up_passes_its_place_to_the_next() {
    Model { workers: 1, preemptions: 3 }.check(
        |stage| {
            let actor = stage.actor(1);
            let hold = stage.hold(&actor);
            give(&actor, note("first"));
            let (impatient, log) = (actor.clone(), stage.log.clone());
            stage.threads.spawn(async move {
                let (mut sending, mut is_in_line) = (pin!(impatient.tell(note("dropped"))), false);
                // It is woken for its place, and leaves without it.
                poll_fn(|cx| match std::mem::replace(&mut is_in_line, true) {
                    false => sending.as_mut().poll(cx).map(drop),
                    true => Poll::Ready(()),
                })
                .await;
                log.record("gave up");
            });
            stage.race();
            stage.sender(&actor, [note("next")]);
            hold.release();
        },
        |seen| {
            seen.has(&["first", "next"]);
            assert_eq!((seen.count("gave up"), seen.count("dropped")), (1, 0));
        },
    );
}

fn has_one_fate_each(seen: &Seen, names: &[&str]) {
    for name in names {
        let count = |end| seen.count(&format!("{name}{end}"));
        let fates = [count(" sent"), count(""), count(" in custody"), count(" came back")];
        assert!(matches!(fates, [1, 1, 0, 0] | [1, 0, 1, 0] | [0, 0, 0, 1]), "{name}: {seen:#?}");
    }
}

#[test]
fn a_send_that_races_with_a_stop_is_handled_or_comes_back() {
    Model { workers: 1, preemptions: 3 }.check(
        |stage| {
            let actor = stage.actor(2);
            stage.race();
            stage.sender(&actor, [note("1"), note("2"), note("3")]);
            actor.request_stop();
            stage.threads.rest();
            stage.log.record(format!("{:?}", actor.exit()));
        },
        |seen| {
            has_one_fate_each(seen, &["1", "2", "3"]);
            seen.has(&["Some(Normal)"]);
            assert!(!seen.0.iter().any(|line| line.ends_with("custody")), "{seen:#?}");
        },
    );
}

#[test]
fn a_send_that_races_with_a_kill_is_handled_or_comes_back_or_is_in_custody() {
    Model { workers: 1, preemptions: 3 }.check(
        |stage| {
            let actor = stage.actor(2);
            stage.race();
            stage.sender(&actor, [note("1"), note("2"), note("3")]);
            cell_of(&actor).order(Order::Kill);
            stage.threads.rest();
            stage.log.record(format!("{:?}", actor.exit()));
        },
        |seen| {
            has_one_fate_each(seen, &["1", "2", "3"]);
            seen.has(&["Some(Killed)"]);
        },
    );
}
