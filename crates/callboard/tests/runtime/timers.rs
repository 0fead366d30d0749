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
async fn a_stop_cancels_labelled_timers_and_hands_the_others_to_custody() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    a.act(Timer::after(SECOND, stage.mark("deferred")));
    a.act(Timer::labelled(0, SECOND, stage.mark("timeout")));
    a.stop().await;
    advance(2 * SECOND).await;
    stage.expect(&["custody: Fired Unhandled", "a: stopping"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_timer_reaches_custody_however_its_actor_ends() {
    let stage = Stage::new();
    let later = || Do::one(Timer::after(SECOND, Do::nothing()));
    stage.spawn("panics").play(later().and(Do::one(Timer::after(SECOND / 2, Do::panic()))));
    let killed = stage.spawn("killed");
    killed.play(later());
    rest().await;
    killed.kill().await;
    stage.system.spawn(stage.puppet("last").stopping_with(later())).stop().await;
    advance(2 * SECOND).await;
    let kept = "custody: Fired Unhandled";
    stage.expect(&[kept, "last: stopping", kept, kept]).await;
}
