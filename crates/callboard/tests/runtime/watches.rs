use crate::puppet::*;
use crate::stage::*;

#[tokio::test(start_paused = true)]
async fn each_watcher_hears_of_an_exit_once() {
    let stage = Stage::new();
    let (a, b, watched) = (stage.spawn("a"), stage.spawn("b"), stage.spawn("watched"));
    for watcher in [&a, &a, &b] {
        watcher.act(watched.addr::<Note>().watch());
    }
    stage.expect(&[]).await;
    watched.play(Do::panic());
    stage.expect_unordered(&["a: saw panicked: boom", "b: saw panicked: boom"]).await;
}

#[tokio::test(start_paused = true)]
async fn watching_an_actor_that_has_exited_brings_its_exit_at_once() {
    let stage = Stage::new();
    let gone = stage.spawn("gone");
    gone.kill().await;
    stage.spawn("a").act(gone.addr::<Note>().watch());
    stage.expect(&["a: saw killed"]).await;
}

#[tokio::test(start_paused = true)]
async fn no_exit_comes_after_an_unwatch_even_if_it_is_on_its_way() {
    let stage = Stage::new();
    let (a, watched) = (stage.spawn("a"), stage.spawn("watched"));
    let watch_briefly = || Do::all([watched.addr::<Note>().watch(), watched.addr().unwatch()]);
    a.play(watch_briefly());
    rest().await;
    watched.kill().await;
    a.play(watch_briefly());
    stage.expect(&[]).await;
}

#[tokio::test(start_paused = true)]
async fn a_dropped_slot_is_an_exit() {
    let stage = Stage::new();
    let slot = stage.system.declare::<Puppet>();
    stage.spawn("a").act(slot.addr::<Note>().watch());
    rest().await;
    drop(slot);
    stage.expect(&["a: saw never started: the actor has stopped"]).await;
}
