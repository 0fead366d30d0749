use std::pin::pin;

use callboard::DEFAULT_TIMEOUT;
use callboard::prelude::*;
use futures_util::FutureExt;
use tokio::time::Instant;

use crate::puppet::*;
use crate::stage::*;

#[tokio::test(start_paused = true)]
async fn an_ask_holds_mail_until_its_answer() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    let (query, call) = Query::kept();
    a.act(b.ask(query));
    a.note(1);
    stage.expect(&[]).await;

    b.act(call.await.unwrap().reply(7));
    stage.expect(&["a: answer Ok(7)", "a: note 1"]).await;
}

#[tokio::test(start_paused = true)]
async fn concurrent_asks_hold_mail_only_at_their_limit() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    let [(first, _kept), (second, call)] = [Query::kept(), Query::kept()];
    a.act(b.ask(first).concurrent(2));
    a.note(1);
    a.act(b.ask(second).concurrent(2));
    a.note(2);
    stage.expect(&["a: note 1"]).await;

    b.act(call.await.unwrap().reply(7));
    stage.expect(&["a: answer Ok(7)", "a: note 2"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_ask_times_out_and_the_late_reply_goes_to_custody() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    let (query, call) = Query::kept();
    a.act(b.ask(query).timeout(2 * SECOND));
    a.note(1);
    advance(SECOND).await;
    stage.expect(&[]).await;
    advance(SECOND).await;
    stage.expect(&["a: answer Err(DeadlineExceeded)", "a: note 1"]).await;

    b.act(call.await.unwrap().reply(7));
    stage.expect(&["custody: 7 Unclaimed"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_awaited_ask_has_a_default_timeout() {
    let stage = Stage::new();
    let (a, (query, call), asked) = (stage.spawn("a"), Query::kept(), Instant::now());
    assert_eq!(a.ask(query).await, Err(Fault::DeadlineExceeded));
    assert_eq!(asked.elapsed(), DEFAULT_TIMEOUT);

    a.act(call.await.unwrap().reply(7));
    stage.expect(&["custody: 7 Unclaimed"]).await;
}

#[tokio::test(start_paused = true)]
async fn the_longest_timeout_means_never() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    a.act(b.ask(Query::echo(1)).timeout(std::time::Duration::MAX));
    assert_eq!(b.ask(Query::echo(2)).timeout(std::time::Duration::MAX).await, Ok(2));
    stage.expect(&["a: answer Ok(1)"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_ask_that_timed_out_waiting_for_room_leaves_the_line() {
    let stage = Stage::new();
    let slot = stage.system.declare_bounded::<Puppet>(1);
    slot.handle().note(1);
    let mut kept = pin!(slot.handle().ask(Query::echo(1)).timeout(SECOND).into_future());
    assert_eq!(kept.as_mut().await, Err(Fault::DeadlineExceeded));

    soon(slot.start(stage.puppet("a")).tell(Note(2))).await.unwrap();
    stage.expect(&["a: note 1", "a: note 2"]).await;
}

#[tokio::test(start_paused = true)]
async fn enqueued_asks_are_served_in_order_before_anyone_awaits_their_replies() {
    let stage = Stage::new();
    let (a, mut replies) = (stage.bounded("a", 2), Vec::new());
    let (narrowed, served) =
        (a.addr::<Mail<Puppet>>().narrow::<Call<Query>>(), ["1", "2", "3", "4"]);
    for (number, line) in (1..).zip(served) {
        let mark = stage.mark(line);
        let query = Query::served_by(move |call| mark.and(Do::one(call.reply(number))));
        replies.push(narrowed.ask(query).enqueue().await.unwrap());
    }
    stage.expect(&served).await;
    advance(2 * DEFAULT_TIMEOUT).await;
    assert_eq!(futures_util::future::try_join_all(replies).await, Ok(vec![1, 2, 3, 4]));
}

#[tokio::test(start_paused = true)]
async fn an_enqueued_ask_fails_as_an_awaited_one_does() {
    let stage = Stage::new();
    let slot = stage.system.declare_bounded::<Puppet>(1);
    let enqueue = async || slot.handle().ask(Query::echo(1)).timeout(SECOND).enqueue().await;
    let (unanswered, started) = (enqueue().await.unwrap(), Instant::now());
    assert_eq!(enqueue().await.err(), Some(Fault::DeadlineExceeded));
    assert_eq!(unanswered.await, Err(Fault::DeadlineExceeded));
    assert_eq!(started.elapsed(), SECOND);

    let stopped = stage.spawn("stopped");
    stopped.stop().await;
    assert_eq!(stopped.ask(Query::echo(1)).enqueue().await.err(), Some(Fault::Stopped));
}

#[tokio::test(start_paused = true)]
async fn enqueueing_never_runs_the_handler() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    for _ in 0..500 {
        a.ask(Query::echo(1)).await.unwrap();
    }
    let (query, mut call) = Query::kept();
    let _reply = a.ask(query).enqueue().await.unwrap();
    assert!(call.try_recv().is_err());
    soon(call).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_actor_whose_task_handed_on_an_enqueued_ask_can_be_asked_back() {
    let stage = Stage::new();
    let (a, b, (query, _unanswered)) = (stage.spawn("a"), stage.spawn("b"), Query::kept());
    let (ask, (hand_on, _handed)) = (b.ask(query), tokio::sync::oneshot::channel());
    let enqueue = async { hand_on.send(ask.enqueue().await).map_or(0, |()| 1) };
    a.act(Job::new(enqueue).named("enqueue"));
    stage.expect(&["a: enqueue gave 1"]).await;

    b.act(a.ask(Query::echo(7)));
    stage.expect(&["b: answer Ok(7)"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_dropped_ask_is_still_served_and_its_reply_goes_to_custody() {
    let stage = Stage::new();
    assert_eq!(stage.spawn("a").ask(Query::echo(7)).into_future().now_or_never(), None);
    stage.expect(&["custody: 7 Unclaimed"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_arrived_and_was_never_read_goes_to_custody() {
    let stage = Stage::new();
    let mut asking = stage.spawn("a").ask(Query::echo(7)).into_future();
    assert_eq!((&mut asking).now_or_never(), None);
    stage.expect(&[]).await;
    drop(asking);
    stage.expect(&["custody: 7 Unclaimed"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_dropped_call_fails_its_caller_at_once() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    let ignored = || b.ask(Query::served_by(|_| Do::nothing()));
    a.act(ignored());
    assert_eq!(ignored().await, Err(Fault::Internal));
    stage.expect(&["a: answer Err(Internal)"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_ask_of_a_stopped_actor_fails_at_once() {
    let stage = Stage::new();
    let (a, gone) = (stage.spawn("a"), stage.spawn("gone"));
    gone.kill().await;
    a.act(gone.ask(Query::echo(1)));
    stage.expect(&["a: answer Err(Stopped)"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_reply_to_an_asker_that_was_killed_goes_to_custody() {
    let stage = Stage::new();
    let (a, b, (query, call)) = (stage.spawn("a"), stage.spawn("b"), Query::kept());
    a.act(b.ask(query));
    let call = call.await.unwrap();
    a.kill().await;
    b.act(call.reply(7));
    stage.expect_unordered(&["custody: Answered Unhandled", "custody: 7 Unclaimed"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_task_can_answer_a_call_directly() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    let after = |job| a.ask(Query::served_by(|call| Do::one(call.reply_after(job))));
    assert_eq!(after(Job::new(async { 7 })).await, Ok(7));

    let (slow, gate) = Job::gated();
    assert_eq!(after(slow).await, Err(Fault::DeadlineExceeded));
    gate.send(8).unwrap();
    stage.expect(&["custody: 8 Unclaimed"]).await;

    assert_eq!(after(Job::new(async { panic!("boom") })).await, Err(Fault::Internal));
}
