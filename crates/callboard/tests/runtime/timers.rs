use std::time::Duration;

use callboard::prelude::*;

use crate::puppet::*;
use crate::stage::*;

#[tokio::test(start_paused = true)]
async fn timers_fire_by_deadline_and_then_in_the_order_they_were_set() {
    let stage = Stage::new();
    let timers = [(3, "late"), (1, "first"), (1, "second")];
    let timers = timers.map(|(seconds, line)| Timer::after(seconds * SECOND, stage.mark(line)));
    stage.spawn("a").play(Do::all(timers));
    stage.expect(&[]).await;
    advance(2 * SECOND).await;
    stage.expect(&["first", "second"]).await;
    advance(SECOND).await;
    stage.expect(&["late"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_early_timer_is_not_kept_waiting_by_one_that_never_fires() {
    let stage = Stage::new();
    stage.spawn("a").act(Timer::after(Duration::MAX, stage.mark("never")));
    rest().await;
    stage.spawn("b").act(Timer::after(SECOND, stage.mark("soon")));
    advance(SECOND).await;
    stage.expect(&["soon"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_label_replaces_the_earlier_timer() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    a.act(Timer::labelled(1, SECOND, stage.mark("replaced")));
    a.act(Timer::labelled(1, 3 * SECOND, stage.mark("kept")));
    advance(2 * SECOND).await;
    stage.expect(&[]).await;
    advance(SECOND).await;
    stage.expect(&["kept"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_timer_never_fires_even_if_it_is_due() {
    let stage = Stage::new();
    let cancel = stage.mark("cancelling").and(Do::one(Timer::<Do>::Cancel(1)));
    let timers = [Timer::after(SECOND, cancel), Timer::labelled(1, SECOND, stage.mark("due"))];
    stage.spawn("a").play(Do::all(timers));
    advance(2 * SECOND).await;
    stage.expect(&["cancelling"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_timer_fires_while_mail_is_held() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    a.act(Timer::after(SECOND, stage.mark("timer")));
    let _held = a.hold();
    a.note(1);
    advance(SECOND).await;
    stage.expect(&["timer"]).await;
}

#[tokio::test(start_paused = true)]
async fn timers_end_with_their_actor_and_do_not_delay_its_stop() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    a.act(Timer::after(SECOND, stage.mark("timer")));
    a.stop().await;
    advance(2 * SECOND).await;
    stage.expect(&["a: stopping"]).await;
}
