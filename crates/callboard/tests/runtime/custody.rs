use callboard::prelude::*;
use callboard::{Abandon, Leftover};

use crate::puppet::*;
use crate::stage::*;

#[tokio::test(start_paused = true)]
async fn a_refused_send_comes_back_if_the_sender_handles_it_and_otherwise_goes_to_custody() {
    let stage = Stage::new();
    let (a, gone) = (stage.spawn("a"), stage.spawn("gone"));
    gone.kill().await;
    a.act(note(&gone, 1));
    a.act(gone.addr::<Do>().tell(Do::nothing()));
    stage.expect(&["a: note 1 bounced Stopped", "custody: Do Undelivered(Stopped)"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_refused_send_blocks_no_other_effect_of_its_turn() {
    let stage = Stage::new();
    let (a, b, gone) = (stage.spawn("a"), stage.spawn("b"), stage.spawn("gone"));
    gone.kill().await;
    a.play(Do::all([note(&b, 1), note(&gone, 2), note(&b, 3)]));
    stage.expect_unordered(&["b: note 1", "a: note 2 bounced Stopped", "b: note 3"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_bounce_from_the_last_turn_is_still_handled() {
    let stage = Stage::new();
    let gone = stage.spawn("gone");
    gone.kill().await;
    stage.system.spawn(stage.puppet("a").stopping_with(Do::one(note(&gone, 1)))).stop().await;
    stage.expect(&["a: stopping", "a: note 1 bounced Stopped"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_message_outlives_its_sender_and_its_receiver() {
    let stage = Stage::new();
    let (a, slot) = (stage.spawn("a"), stage.system.declare::<Puppet>());
    a.act(note(slot.handle(), 1));
    a.stop().await;
    drop(slot);
    stage.expect(&["a: stopping", "custody: note 1 Unhandled"]).await;
}

#[tokio::test(start_paused = true)]
async fn async_code_gets_its_message_back_whole() {
    let stage = Stage::new();
    let gone = stage.spawn("gone");
    gone.kill().await;
    let bounced = || Err(Bounced { to: gone.addr(), fault: Fault::Stopped, message: Note(1) });
    assert_eq!(gone.tell(Note(1)).await, bounced());
    assert_eq!(gone.try_tell(Note(1)), bounced());
    assert_eq!(note(&gone, 1).await, bounced());
    assert_eq!(stage.system.leftovers(), 0);
}

#[tokio::test(start_paused = true)]
async fn surrendered_values_and_reports_without_a_parent_are_counted() {
    let stage = Stage::new();
    stage.spawn("a").play(Do::one(Abandon(Note(1))).and(Do::one(Report(2))));
    stage.expect(&["custody: note 1 Surrendered", "custody: 2 Unclaimed"]).await;
    assert_eq!(stage.system.leftovers(), 2);
    assert_eq!(stage.system.shutdown().await.leftovers, 2);
}

#[tokio::test(start_paused = true)]
async fn a_leftover_names_the_actor_that_held_it() {
    let (sender, leftovers) = std::sync::mpsc::channel::<Leftover>();
    let system = System::builder().custodian(move |it| sender.send(it).unwrap()).build();
    system.spawn(Puppet::new("a", Log::default())).act(Abandon(Note(1)));
    rest().await;
    assert_eq!(leftovers.try_recv().unwrap().actor, std::any::type_name::<Puppet>());
}
