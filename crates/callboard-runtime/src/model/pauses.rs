//! An actor that fills a mailbox takes no mail until there is room, and then goes on.

use super::puppet::note;
use super::stage::{Model, give};

#[test]
fn a_sender_stays_paused_for_as_long_as_the_mailbox_is_full() {
    Model { workers: 2, preemptions: 3 }.check(
        |stage| {
            let (sender, full) = (stage.actor(8), stage.actor(1));
            let hold = stage.hold(&full);
            stage.race();
            give(&sender, note("fill").telling(&full, note("1")).telling(&full, note("2")));
            give(&sender, note("later"));
            stage.threads.rest();
            hold.release();
        },
        |seen| seen.has(&["fill", "1", "2", "later"]),
    );
}

#[test]
fn room_that_is_made_while_the_sender_pauses_is_not_missed() {
    Model { workers: 2, preemptions: 3 }.check(
        |stage| {
            let (sender, full) = (stage.actor(8), stage.actor(1));
            let holds = [&sender, &full].map(|actor| stage.hold(actor));
            give(&full, note("1"));
            give(&sender, note("fill").telling(&full, note("2")));
            give(&sender, note("later"));
            stage.race();
            holds.iter().for_each(|hold| hold.release());
        },
        |seen| seen.has(&["1", "2", "later"]),
    );
}

#[test]
fn a_sender_goes_on_when_the_full_mailbox_closes() {
    Model { workers: 2, preemptions: 2 }.check(
        |stage| {
            let (sender, full) = (stage.actor(8), stage.actor(1));
            // It is never released, so only the close can end the pause.
            let (_stuck, hold) = (stage.hold(&full), stage.hold(&sender));
            give(&sender, note("fill").telling(&full, note("1")));
            give(&sender, note("later"));
            stage.race();
            hold.release();
            full.request_stop();
            stage.threads.rest();
            stage.log.record("at rest");
        },
        |seen| seen.has(&["fill", "later", "at rest"]),
    );
}
