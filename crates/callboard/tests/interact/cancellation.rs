use std::time::Duration;

use callboard::interact::{CancelError, JobError, Progress};
use futures_util::StreamExt;

use crate::rig::{Rig, call, ending, header, states};

on_both_brokers!(
    an_acknowledged_cancellation_ends_once_the_handler_is_dropped,
    the_losers_of_a_race_are_told_to_stop,
);

async fn an_acknowledged_cancellation_ends_once_the_handler_is_dropped(rig: Rig) {
    let mut ana = rig.puppet("ana", "ask").await;
    let ask = call("ask", "a").input("to", "ana").caller("zoe");
    let operation = rig.coordinator().await.start(ask).await.unwrap();
    let held = ana.next().await;
    assert_eq!(operation.cancel().await, Err(CancelError::Denied));
    operation.cancel_as("root").await.unwrap();
    let outcome = operation.await.unwrap();
    assert_eq!((&*ending(&outcome), &*states(&outcome)), ("cancelled", "ana:cancelled"));
    assert!(held.answer.is_closed() && held.job.is_cancelled());
}

async fn the_losers_of_a_race_are_told_to_stop(rig: Rig) {
    let (mut ana, mut ben) = (rig.puppet("ana", "race").await, rig.puppet("ben", "race").await);
    let operation = rig.coordinator().await.start(call("race", "a")).await.unwrap();
    assert_eq!(operation.cancel_as("anyone").await, Err(CancelError::Denied));
    let slow = ben.next().await;
    ana.next().await.reply(1);
    slow.job.cancelled().await;
    assert_eq!(states(&operation.outcome().await.unwrap()), "ana:succeeded ben:cancelled");

    // It is closed, so cancelling changes nothing, and a watcher still gets the outcome.
    operation.cancel().await.unwrap();
    let seen: Vec<_> = operation.watch().collect().await;
    assert!(matches!(&seen[..], [Progress::Closed(it)] if it.is_completed()), "{seen:?}");
}

#[tokio::test(start_paused = true)]
async fn a_peer_that_never_acknowledges_is_left_open() {
    let rig = Rig::embedded();
    let (mut requests, mut cancels) = (rig.tap("t.job.ana").await, rig.tap("t.cancel.ana").await);
    let operation =
        rig.coordinator().await.start(call("ask", "a").input("to", "ana")).await.unwrap();
    operation.cancel_as("root").await.unwrap();
    let (request, cancel) = (requests.next().await.unwrap(), cancels.next().await.unwrap());
    assert_eq!((&cancel.headers, header(&cancel, "Callboard-Branch")), (&request.headers, "ana"));
    let outcome = operation.await.unwrap();
    assert_eq!((&*ending(&outcome), &*states(&outcome)), ("cancelled unacknowledged", "ana:open"));
}

#[tokio::test(start_paused = true)]
async fn a_branch_between_two_attempts_needs_no_acknowledgement() {
    let rig = Rig::embedded().edited("initial: 1ms", "initial: 10s");
    let mut ana = rig.puppet("ana", "ask").await;
    let operation =
        rig.coordinator().await.start(call("ask", "a").input("to", "ana")).await.unwrap();
    ana.next().await.fail(JobError::transient("busy"));
    tokio::time::sleep(Duration::from_secs(1)).await;
    operation.cancel_as("root").await.unwrap();
    let outcome = operation.await.unwrap();
    assert_eq!((&*ending(&outcome), &*states(&outcome)), ("cancelled", "ana:cancelled"));
}
