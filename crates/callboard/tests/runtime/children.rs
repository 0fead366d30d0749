use callboard::prelude::*;

use crate::puppet::*;
use crate::stage::*;

/// Starts `child` under `parent`, and forgets what that logged.
async fn adopt(stage: &Stage, parent: &impl Strings, child: Puppet) -> Addr<Mail<Puppet>> {
    let (child, address) = child.with_address();
    parent.act(child.into_child());
    stage.seen().await;
    address.await.unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_parent_hears_of_the_creation_then_the_reports_in_order_then_the_exit() {
    let stage = Stage::new();
    let parent = stage.spawn("p");
    for _ in 0..100 {
        let start = Do::all([Report(1), Report(2)]).and(Do::stop());
        parent.act(stage.puppet("c").starting_with(start).into_child());
        let mut heard = stage.log.lines(5).await;
        heard.retain(|line| line != "c: stopping");
        assert_eq!(heard, ["p: c created", "p: c reported 1", "p: c reported 2", "p: c stopped"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_child_has_started_once_the_work_of_its_first_turn_is_over() {
    let stage = Stage::new();
    let (job, gate) = Job::gated();
    stage.spawn("p").act(stage.puppet("c").starting_with(Do::one(job.named("load"))).into_child());
    stage.expect(&["p: c created"]).await;
    gate.send(1).unwrap();
    stage.expect(&["c: load gave 1", "p: c started"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_parent_hears_that_a_message_of_the_start_went_astray() {
    let stage = Stage::new();
    let gone = stage.spawn("gone");
    gone.kill().await;
    let start = Do::one(gone.addr::<Do>().tell(Do::nothing()));
    stage.spawn("p").act(stage.puppet("c").starting_with(start).into_child());
    let lines = ["p: c created", "custody: Do Undelivered(Stopped)", "p: c started unheard"];
    stage.expect(&lines).await;
}

#[tokio::test(start_paused = true)]
async fn a_parent_hears_once_why_a_child_failed_to_start_and_lives_on() {
    let stage = Stage::new();
    let parent = stage.spawn("p");
    parent.act(stage.puppet("c").starting_with(Do::panic()).into_child());
    stage.expect(&["p: c created", "p: c panicked: boom"]).await;
    assert_eq!(parent.exit(), None);
}

#[tokio::test(start_paused = true)]
async fn a_child_past_the_limit_of_actors_comes_back() {
    let stage = Stage::with(System::builder().max_actors(1));
    stage.spawn("p").act(stage.puppet("c").into_child());
    stage.expect(&["p: c rejected CapacityExceeded"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_child_can_have_its_own_capacity() {
    let stage = Stage::new();
    let (child, address) = stage.puppet("c").with_address();
    stage.spawn("p").act(child.into_child().capacity(1));
    let child = address.await.unwrap();
    child.note(1);
    assert_eq!(child.try_tell(Note(2)).unwrap_err().fault, Fault::CapacityExceeded);
}

#[tokio::test(start_paused = true)]
async fn a_parent_stops_or_kills_its_own_children_and_nobody_else() {
    let stage = Stage::new();
    let (parent, stranger) = (stage.spawn("p"), stage.spawn("stranger"));
    let mild = adopt(&stage, &parent, stage.puppet("mild")).await;
    let stuck = adopt(&stage, &parent, stage.puppet("stuck")).await;
    let _held = stuck.hold();
    parent.play(Do::all([StopChild::Forced(stranger.id()), StopChild::Orderly(mild.id())]));
    stage.expect(&["mild: stopping", "p: mild stopped"]).await;
    parent.act(StopChild::Forced(stuck.id()));
    stage.expect_unordered(&["custody: hold Interrupted", "p: stuck killed"]).await;
    assert_eq!(stranger.exit(), None);
}

#[tokio::test(start_paused = true)]
async fn a_parent_exits_after_its_children_even_if_it_panicked() {
    let stage = Stage::new();
    let parent = stage.spawn("p");
    let child = adopt(&stage, &parent, stage.puppet("c").stopping_with(Do::one(Report(1)))).await;
    let release = child.hold();
    parent.play(Do::panic());
    stage.expect(&[]).await;
    assert_eq!(parent.exit(), None);
    release();
    stage.expect(&["c: hold gave 0", "c: stopping", "custody: FromChild Unhandled"]).await;
    assert_eq!(parent.exit(), Some(panicked("boom")));
}

#[tokio::test(start_paused = true)]
async fn children_are_all_asked_to_stop_at_once() {
    let stage = Stage::new();
    let parent = stage.spawn("p");
    for name in ["old", "young"] {
        let cleanup = Do::one(Job::endless().named("cleanup"));
        adopt(&stage, &parent, stage.puppet(name).stopping_with(cleanup)).await;
    }
    parent.request_stop();
    stage.expect_unordered(&["p: stopping", "young: stopping", "old: stopping"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_kill_reaches_every_descendant() {
    let stage = Stage::new();
    let parent = stage.spawn("p");
    let child = adopt(&stage, &parent, stage.puppet("c")).await;
    let _held = adopt(&stage, &child, stage.puppet("g")).await.hold();
    rest().await;
    assert_eq!(soon(parent.kill()).await, Exit::Killed);
    assert_eq!(stage.system.actors(), 0);
    stage.expect(&["custody: hold Interrupted"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_child_that_asks_its_stopping_parent_is_refused_and_both_stop() {
    let stage = Stage::new();
    let parent = stage.spawn("p");
    let ask = Do::one(parent.ask(Query::echo(1)));
    adopt(&stage, &parent, stage.puppet("c").stopping_with(ask)).await;
    assert_eq!(soon(parent.stop()).await, Exit::Normal);
    stage.expect(&["p: stopping", "c: stopping", "c: answer Err(Stopped)"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_child_that_is_far_ahead_with_reports_waits_for_its_parent() {
    let stage = Stage::new();
    let parent = stage.spawn("p");
    let child = adopt(&stage, &parent, stage.puppet("c")).await;
    for (reports, note_comes_first) in [(4096, true), (4097, false)] {
        child.play(Do::all((0..reports).map(Report)));
        child.note(1);
        let mut seen = stage.seen().await;
        let note = seen.iter().position(|line| line == "c: note 1").unwrap();
        assert_eq!(note == 0, note_comes_first);
        seen.remove(note);
        assert!(seen.into_iter().eq((0..reports).map(|it| format!("p: c reported {it}"))));
    }
}
