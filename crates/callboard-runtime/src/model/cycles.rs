//! Of those that race to close a cycle of waits, at least one sees it. None sees one that is not there.

use callboard_behavior::host::Pace;
use callboard_behavior::port::Admission;

use super::puppet::{Puppet, Script, note};
use super::stage::{Model, Stage, cell_of, give};
use crate::Handle;
use crate::waits::OWNER;

/// Has the actors take these turns at once. Each counts against its mailbox until it is over.
fn race<const N: usize>(stage: &Stage, turns: [(&Handle<Puppet>, Script); N]) {
    let holds = turns.map(|(actor, turn)| {
        let hold = stage.hold(actor);
        give(actor, turn);
        hold
    });
    stage.race();
    holds.iter().for_each(|hold| hold.release());
}

#[test]
fn two_actors_that_fill_each_others_mailboxes_both_go_on() {
    Model { workers: 2, preemptions: 3 }.check(
        |stage| {
            let (a, b) = (stage.actor(1), stage.actor(1));
            let from_a = note("a").telling(&b, note("to b"));
            race(stage, [(&a, from_a), (&b, note("b").telling(&a, note("to a")))]);
        },
        |seen| seen.has_each(&["to a", "to b"]),
    );
}

#[test]
fn a_ring_of_three_full_mailboxes_goes_on() {
    Model { workers: 2, preemptions: 2 }.check(
        |stage| {
            let [a, b, c] = [1; 3].map(|capacity| stage.actor(capacity));
            let hold = stage.hold(&a);
            give(&a, note("a").telling(&b, note("to b")));
            // This wait is there already when the other two race to close the ring.
            give(&c, note("c").telling(&a, note("to a")));
            let other = stage.hold(&b);
            give(&b, note("b").telling(&c, note("to c")));
            stage.race();
            hold.release();
            other.release();
        },
        |seen| seen.has_each(&["to a", "to b", "to c"]),
    );
}

#[test]
fn of_two_actors_that_ask_each_other_at_least_one_is_refused_and_both_get_an_answer() {
    Model { workers: 2, preemptions: 3 }.check(
        |stage| {
            let (a, b) = (stage.actor(8), stage.actor(8));
            let from_a = note("a").asking(&b, note("ask"));
            race(stage, [(&a, from_a), (&b, note("b").asking(&a, note("ask")))]);
        },
        |seen| {
            let answers = [seen.count("ask gave Ok(())"), seen.count("ask gave Err(Deadlock)")];
            assert!(matches!(answers, [1, 1] | [0, 2]), "{seen:#?}");
        },
    );
}

#[test]
fn asking_back_right_after_a_reply_is_no_deadlock() {
    Model { workers: 2, preemptions: 3 }.check(
        |stage| {
            let (a, b) = (stage.actor(8), stage.actor(8));
            let there = note("there").asking(&a, note("back"));
            race(stage, [(&a, note("a").asking(&b, there)), (&b, note("b"))]);
        },
        |seen| seen.has(&["there gave Ok(())", "back gave Ok(())"]),
    );
}

#[test]
fn a_cycle_of_an_ask_and_a_pause_excuses_the_pause() {
    Model { workers: 2, preemptions: 2 }.check(
        |stage| {
            let (a, b) = (stage.actor(1), stage.actor(8));
            let from_a = note("a").asking(&b, note("ask"));
            race(stage, [(&a, from_a), (&b, note("b").telling(&a, note("to a")))]);
        },
        |seen| seen.has(&["ask gave Ok(())", "to a"]),
    );
}

#[test]
fn a_task_that_waits_for_room_in_a_cycle_goes_on() {
    Model { workers: 1, preemptions: 3 }.check(
        |stage| {
            let (owner, other) = (stage.actor(1), stage.actor(1));
            let (task_ends, hold) = (stage.hold(&owner), stage.hold(&other));
            give(&other, note("other").telling(&owner, note("to the owner")));
            // It keeps the mailbox full once that turn is over.
            other.addr::<Script>().admit(note("more"), Admission::Overdraft).unwrap();
            stage.race();
            // No other thread awaits a send, so none can see this task-local by mistake.
            stage.threads.spawn(OWNER.scope((cell_of(&owner), Pace::Hold), async move {
                other.tell(note("from the task")).await.unwrap();
                task_ends.release();
            }));
            hold.release();
        },
        |seen| seen.has_each(&["from the task", "to the owner", "more"]),
    );
}
