use std::pin::pin;

use callboard::Slot;
use callboard::prelude::*;
use futures_util::FutureExt;

use crate::puppet::*;
use crate::stage::*;

/// A mailbox of capacity 1 that holds note 0 until the slot is started.
fn full(stage: &Stage) -> Slot<Puppet> {
    let slot = stage.system.declare_bounded(1);
    slot.handle().note(0);
    slot
}

#[tokio::test(start_paused = true)]
async fn a_mailbox_takes_as_many_messages_as_its_capacity() {
    let room = |slot: Slot<Puppet>| {
        (0..5000).take_while(|note| slot.handle().try_tell(Note(*note)).is_ok()).count()
    };
    assert_eq!(room(System::new().declare()), 1024);
    assert_eq!(room(System::new().declare_bounded(0)), 1);
    assert_eq!(room(System::builder().mailbox_capacity(3).build().declare()), 3);
}

#[tokio::test(start_paused = true)]
async fn a_full_mailbox_gives_the_message_back() {
    let stage = Stage::new();
    let slot = full(&stage);
    let bounced = slot.handle().try_tell(Note(1)).unwrap_err();
    assert_eq!((bounced.fault, bounced.message), (Fault::CapacityExceeded, Note(1)));
}

#[tokio::test(start_paused = true)]
async fn mail_that_is_held_still_counts_against_the_bound() {
    let stage = Stage::new();
    let a = stage.bounded("a", 2);
    let _held = a.hold();
    for number in 0..2 {
        rest().await;
        a.note(number);
    }
    rest().await;
    assert_eq!(a.try_tell(Note(2)).unwrap_err().fault, Fault::CapacityExceeded);
}

#[tokio::test(start_paused = true)]
async fn a_start_completes_although_the_mailbox_filled_before_it() {
    let stage = Stage::new();
    let slot = full(&stage);
    let start = Do::one(note(slot.handle(), 1)).and(Do::one(Job::new(async { 7 }).named("load")));
    slot.start(stage.puppet("a").starting_with(start));
    stage.expect(&["a: load gave 7", "a: note 0", "a: note 1"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_sender_that_fills_a_mailbox_finishes_its_turn_and_pauses() {
    let stage = Stage::new();
    let (a, other, slot) = (stage.spawn("a"), stage.spawn("other"), full(&stage));
    a.play(Do::all([note(slot.handle(), 1), note(slot.handle(), 2), note(&other, 3)]));
    a.note(4);
    stage.expect(&["other: note 3"]).await;

    slot.start(stage.puppet("b"));
    stage.expect(&["b: note 0", "b: note 1", "b: note 2", "a: note 4"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_sender_waits_for_every_mailbox_that_it_filled() {
    let stage = Stage::new();
    let (a, first, second) = (stage.spawn("a"), full(&stage), full(&stage));
    a.play(Do::all([note(first.handle(), 1), note(second.handle(), 2)]));
    a.note(3);
    rest().await;
    first.start(stage.puppet("b"));
    stage.expect(&["b: note 0", "b: note 1"]).await;
    drop(second);
    stage.expect(&["custody: note 0 Unhandled", "custody: note 2 Unhandled", "a: note 3"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_paused_actor_still_takes_replies_timers_and_exits() {
    let stage = Stage::new();
    let (a, b, slot) = (stage.spawn("a"), stage.spawn("b"), full(&stage));
    let timer = Do::one(Timer::after(SECOND, stage.mark("timer")));
    let with_b = Do::one(b.ask(Query::echo(7))).and(Do::one(b.addr::<Note>().watch()));
    a.play(Do::one(note(slot.handle(), 1)).and(timer).and(with_b));
    a.note(2);
    advance(2 * SECOND).await;
    b.kill().await;
    stage.expect(&["a: answer Ok(7)", "timer", "a: saw killed"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_offer_bounces_and_never_pauses() {
    let stage = Stage::new();
    let (a, slot) = (stage.spawn("a"), stage.system.declare_bounded::<Puppet>(1));
    a.play(Do::all([1, 2].map(|number| slot.addr::<Note>().offer(Note(number)))));
    a.note(3);
    stage.expect(&["a: note 2 bounced CapacityExceeded", "a: note 3"]).await;
    slot.start(stage.puppet("b"));
    stage.expect(&["b: note 1"]).await;
}

#[tokio::test(start_paused = true)]
async fn waiting_senders_enter_in_order_of_arrival() {
    let stage = Stage::new();
    let slot = full(&stage);
    for number in 1..4 {
        tokio::spawn(note(slot.handle(), number).into_future());
        rest().await;
    }
    slot.start(stage.puppet("a"));
    stage.expect(&["a: note 0", "a: note 1", "a: note 2", "a: note 3"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_place_is_kept_for_the_sender_that_waited_and_passed_on_if_it_gives_up() {
    let stage = Stage::new();
    let slot = full(&stage);
    let [mut early, mut granted] = [1, 2].map(|number| note(slot.handle(), number).into_future());
    assert!((&mut early).now_or_never().is_none() && (&mut granted).now_or_never().is_none());
    tokio::spawn(note(slot.handle(), 3).into_future());
    drop(early);

    let a = slot.start(stage.puppet("a"));
    stage.expect(&["a: note 0"]).await;
    assert_eq!(a.try_tell(Note(4)).unwrap_err().fault, Fault::CapacityExceeded);
    drop(granted);
    stage.expect(&["a: note 3"]).await;
    a.note(5);
    stage.expect(&["a: note 5"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_waiting_sender_gets_its_message_back_when_the_actor_ends() {
    let stage = Stage::new();
    let slot = full(&stage);
    let mut waiting = pin!(note(slot.handle(), 1).into_future());
    assert!(waiting.as_mut().now_or_never().is_none());
    drop(slot);
    let bounced = soon(waiting).await.unwrap_err();
    assert_eq!((bounced.fault, bounced.message), (Fault::Stopped, Note(1)));
}
