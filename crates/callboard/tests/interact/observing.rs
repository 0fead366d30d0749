//! Traces through operations, and their metrics.

use std::time::Duration;

use callboard::interact::{Job, Status};
use callboard::observe::Traceparent;

use crate::observed::Metrics;
use crate::rig::*;

on_both_brokers!(a_peer_works_in_the_trace_of_the_caller);

async fn a_peer_works_in_the_trace_of_the_caller(rig: Rig) {
    let trace = Traceparent::new([1; 16], [2; 8], 1).unwrap();
    let answer = move |_: Job<Work>| async move {
        Ok(Answer { n: (Traceparent::current() == Some(trace)).into() })
    };
    let mut peers = Vec::new();
    for peer in ["ana", "ben", "cho"] {
        peers.push(rig.broker.peer(&rig.contract, peer).serve("vote", answer).await.unwrap());
    }
    let coordinator = rig.coordinator().await;
    let vote = |id| coordinator.run(call("vote", id).input("team", "docs"));
    assert_eq!(trace.scope(vote("a")).await.unwrap().status, Status::Completed);
    assert_eq!(vote("b").await.unwrap().status, Status::Failed);
}

#[tokio::test(start_paused = true)]
async fn operations_are_counted_and_timed_and_a_made_up_name_is_no_label() {
    let (metrics, rig) = (Metrics::new(), Rig::embedded());
    let _ana = rig.answering("ana", "vote", 1).await;
    let (mut ben, coordinator) = (rig.puppet("ben", "vote").await, rig.coordinator().await);
    let operation = coordinator.start(call("vote", "a").input("team", "docs")).await.unwrap();
    let held = ben.next().await;
    tokio::time::sleep(Duration::from_millis(250)).await;
    assert_eq!(metrics.value("callboard_operations", &["main"]), Some(1.0));
    held.reply(1);
    operation.await.unwrap();
    for name in ["vote", "made up", "another"] {
        assert_eq!(coordinator.run(call(name, "b")).await.unwrap().status, Status::Rejected);
    }

    let count = |labels: &[&str]| metrics.value("callboard_operations_total", labels);
    assert_eq!([count(&["vote", "completed"]), count(&["vote", "rejected"])], [Some(1.0); 2]);
    assert_eq!(count(&["(unknown)", "rejected"]), Some(2.0));
    assert_eq!(metrics.value("callboard_operation_seconds_sum", &["vote"]), Some(0.25));
    coordinator.shutdown().await;
    assert_eq!(metrics.value("callboard_operations", &["main"]), Some(0.0));
}
