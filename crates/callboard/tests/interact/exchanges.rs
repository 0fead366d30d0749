//! Requests, results, retries and claims.

use std::time::Duration;

use callboard::interact::{BranchState, Interact, Job, JobError, Progress};
use futures_util::StreamExt;
use serde_json::json;

use crate::rig::{Answer, Rig, Work, call, ending, header, states};

on_both_brokers!(
    a_quorum_closes_early_and_a_late_result_changes_nothing,
    the_deadline_gives_what_has_come_so_far,
    a_transient_error_is_retried_and_any_other_is_final,
    a_peer_that_does_not_listen_is_unreachable_at_once,
    a_one_way_request_completes_on_its_receipt,
    a_working_peer_keeps_its_claim,
    a_silent_peer_loses_its_claim_and_its_result_is_stale,
    a_result_counts_only_with_the_ticket_of_its_own_peer,
    ten_thousand_branches_are_each_counted_once,
);

async fn a_quorum_closes_early_and_a_late_result_changes_nothing(rig: Rig) {
    let _quick = [rig.answering("ana", "vote", 1).await, rig.answering("ben", "vote", 1).await];
    let (mut cho, coordinator) = (rig.puppet("cho", "vote").await, rig.coordinator().await);
    let vote = call("vote", "a").input("team", "docs").cause("why").traceparent("00-trace");
    let operation = coordinator.start(vote).await.unwrap();
    let outcome = operation.outcome().await.unwrap();
    assert_eq!(states(&outcome), "ana:succeeded ben:succeeded cho:open");
    assert_eq!(outcome.value, Some(json!({ "ana": { "n": 1 }, "ben": { "n": 1 } })));

    let held = cho.next().await;
    assert_eq!(held.job.operation, operation.id().to_string());
    assert_eq!(
        [&held.job.cause, &held.job.traceparent].map(Option::as_deref),
        [Some("why"), Some("00-trace")]
    );
    held.reply(0);
    let seen: Vec<_> = operation.watch().skip(3).take(2).collect().await;
    let [Progress::Closed(closed), Progress::Late(late)] = &seen[..] else { panic!("{seen:?}") };
    assert_eq!((closed, &*late.peer, late.state), (&outcome, "cho", BranchState::Failed));
    assert_eq!(operation.await.unwrap(), outcome);
}

async fn the_deadline_gives_what_has_come_so_far(rig: Rig) {
    let _peers = (rig.answering("ana", "vote", 1).await, rig.puppet("ben", "vote").await);
    let vote = call("vote", "a").input("team", "docs").deadline(Duration::from_secs(1));
    let outcome = rig.coordinator().await.run(vote).await.unwrap();
    let branch =
        |peer, state| json!({ "branch": peer, "peer": peer, "attempt": 1, "state": state });
    let mut branches =
        [branch("ana", "succeeded"), branch("ben", "open"), branch("cho", "unreachable")];
    (branches[0]["result"], branches[2]["error"]) = (json!({ "n": 1 }), json!("no responders"));
    let expected = json!({
        "operation": outcome.operation, "status": "partial", "reason": "deadline",
        "value": { "ana": { "n": 1 } }, "branches": branches,
    });
    assert_eq!(json!(outcome), expected);
}

async fn a_transient_error_is_retried_and_any_other_is_final(rig: Rig) {
    let work = async |job: Job<Work>| match (job.id.as_str(), job.attempt) {
        ("flaky", 1) => panic!("a panic is transient"),
        ("flaky", 2) | ("down", _) => Err(JobError::transient("later\r\nInjected: header")),
        ("refused", _) => Err(JobError::permanent("never")),
        ("invalid", _) => Ok(Answer { n: -1 }),
        _ => Ok(Answer { n: 1 }),
    };
    let _ana = rig.broker.peer(&rig.contract, "ana").serve("ask", work).await.unwrap();
    let coordinator = rig.coordinator().await;
    for (id, status, attempt, error) in [
        ("flaky", "completed", 3, ""),
        ("down", "failed impossible", 3, "500: later  Injected: header"),
        ("refused", "failed impossible", 1, "400: never"),
        (
            "invalid",
            "failed impossible",
            1,
            "invalid result: -1 is less than the minimum of 0, at /n",
        ),
    ] {
        let outcome = coordinator.run(call("ask", id).input("to", "ana")).await.unwrap();
        let branch = &outcome.branches[0];
        let seen = (&*ending(&outcome), branch.attempt, branch.error.as_deref().unwrap_or(""));
        assert_eq!(seen, (status, attempt, error));
    }
}

async fn a_peer_that_does_not_listen_is_unreachable_at_once(rig: Rig) {
    let outcome = rig.coordinator().await.run(call("ask", "a").input("to", "ana")).await.unwrap();
    assert_eq!((&*ending(&outcome), &*states(&outcome)), ("failed impossible", "ana:unreachable"));
}

async fn a_one_way_request_completes_on_its_receipt(rig: Rig) {
    let mut ana = rig.puppet("ana", "notify").await;
    let outcome = rig.coordinator().await.run(call("notify", "a")).await.unwrap();
    assert_eq!((&*ending(&outcome), &*states(&outcome)), ("completed", "ana:sent ben:sent"));
    assert_eq!(ana.next().await.job.id, "a");
}

#[tokio::test]
async fn a_one_way_request_has_no_receipt_without_a_broker() {
    let mut rig = Rig::on_nats().await;
    let coordinator = rig.coordinator().await;
    rig.server.as_mut().unwrap().kill();
    let outcome = coordinator.run(call("notify", "a")).await.unwrap();
    assert_eq!(ending(&outcome), "failed partial-dispatch");
    assert_eq!(states(&outcome), "ana:unreachable ben:unreachable");
}

async fn a_working_peer_keeps_its_claim(rig: Rig) {
    let (mut ana, ben) = (rig.puppet("ana", "claim").await, rig.puppet("ben", "claim").await);
    let renewals = rig.tap("t.answer.>").await;
    let operation = rig.coordinator().await.start(call("claim", "a")).await.unwrap();
    // Twenty renewals take longer than one claim lasts.
    assert_eq!(renewals.take(20).count().await, 20);
    ana.next().await.reply(1);
    assert_eq!(states(&operation.await.unwrap()), "ana:succeeded");
    assert!(ben.is_idle());
}

async fn a_silent_peer_loses_its_claim_and_its_result_is_stale(rig: Rig) {
    let (mut ana, mut ben) = (rig.tap("t.job.ana").await, rig.puppet("ben", "claim").await);
    let operation = rig.coordinator().await.start(call("claim", "a")).await.unwrap();
    let (first, second) = (ana.next().await.unwrap(), ben.next().await);
    assert_eq!((header(&first, "Callboard-Attempt"), second.job.attempt), ("1", 2));
    rig.publish(&first.reply.unwrap(), r#"{"n": 1}"#).await;
    second.reply(2);
    assert_eq!(operation.await.unwrap().value, Some(json!({ "0": { "n": 2 } })));
}

async fn a_result_counts_only_with_the_ticket_of_its_own_peer(rig: Rig) {
    let requests = rig.tap("t.job.*").await;
    let operation =
        rig.coordinator().await.start(call("vote", "a").input("team", "docs")).await.unwrap();
    let replies: Vec<_> = requests.take(3).map(|it| it.reply.unwrap()).collect().await;
    let guessed = format!("t.answer.main.ben.t-{:020x}", 0);
    for subject in
        [&replies[0], &replies[0], &replies[0].replace("ana", "ben"), &guessed, &replies[2]]
    {
        rig.publish(subject, r#"{"n": 1}"#).await;
    }
    assert_eq!(states(&operation.await.unwrap()), "ana:succeeded ben:open cho:succeeded");
}

async fn ten_thousand_branches_are_each_counted_once(rig: Rig) {
    let _peers = [rig.answering("ana", "total", 1).await, rig.answering("ben", "total", 2).await];
    let batch = Interact::new("total").payload(vec![json!({ "id": "a" }); 10_000]);
    assert_eq!(rig.coordinator().await.run(batch).await.unwrap().value, Some(json!(15_000)));
}

#[tokio::test]
async fn a_reducer_makes_the_value_and_is_held_to_its_schema() {
    let rig = Rig::embedded();
    let (_ana, mut ben) =
        (rig.answering("ana", "multiply", 6).await, rig.puppet("ben", "multiply").await);
    let coordinator = rig.coordinator().await;
    for (n, status, value) in [(7, "completed", Some(json!(42))), (0, "failed port", None)] {
        let operation = coordinator.start(call("multiply", "a")).await.unwrap();
        ben.next().await.reply(n);
        let outcome = operation.await.unwrap();
        assert_eq!((&*ending(&outcome), outcome.value.clone()), (status, value));
    }
}

#[tokio::test]
async fn a_peer_that_stops_finishes_the_requests_that_have_reached_it() {
    let rig = Rig::embedded();
    let peer = rig.broker.peer(&rig.contract, "ana").max_jobs(1.try_into().unwrap());
    let (done, mut order) = tokio::sync::mpsc::unbounded_channel();
    let note =
        move |job: Job<Work>| std::future::ready(done.send(job.payload.id).map_err(JobError::from));
    let serving = peer.serve("notify", note).await.unwrap();
    for payload in [r#"{"id": "a"}"#, "not JSON", r#"{"id": "b"}"#] {
        rig.publish("t.job.ana", payload).await;
    }
    serving.stop().await;
    assert_eq!(
        [order.recv().await, order.recv().await, order.recv().await],
        [Some("a".into()), Some("b".into()), None]
    );
}
