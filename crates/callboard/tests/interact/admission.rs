//! What is refused at the start, and what before anything is sent.

use std::time::Duration;

use callboard::interact::{Halted, Interact};
use futures_util::{FutureExt, StreamExt};
use serde_json::json;

use crate::rig::{Rig, call, ending};

#[tokio::test]
async fn a_coordinator_without_its_ports_does_not_start() {
    let rig = Rig::embedded();
    let bare = || rig.broker.coordinator(&rig.contract);
    let refusals = [
        (bare(), "`vote` needs the resolver `people`, which nothing supplies"),
        (bare().only(["checked"]), "`ask` needs the policy `rights`, which nothing supplies"),
        (bare().only(["nope"]), "the contract has no interaction or pipeline `nope`"),
        (
            rig.builder().resolver("people@1", async |_| Ok(Vec::new())),
            "`people` is supplied in version 1, and the contract needs 2",
        ),
        (
            rig.builder().named("a.>"),
            "a coordinator's name is 1 to 128 characters of `A-Za-z0-9_-`, and \"a.>\" is not",
        ),
    ];
    for (builder, refusal) in refusals {
        assert_eq!(builder.start().await.unwrap_err().to_string(), refusal);
    }
    assert!(bare().only(["notify", "total"]).start().await.is_ok());
}

#[tokio::test]
async fn a_call_that_fails_a_check_sends_nothing() {
    let rig = Rig::embedded();
    let (coordinator, mut sent) = (rig.coordinator().await, rig.tap("t.>").await);
    let vote = |team| call("vote", "a").input("team", team);
    let deep = (0..200).fold(json!(0), |inner, _| json!([inner]));
    let calls = [
        (call("nope", "a"), "unknown-name"),
        (call("vote", "a"), "invalid-input"),
        (vote("docs").input("other", "x"), "invalid-input"),
        (vote("a.>"), "invalid-input"),
        (vote("docs").deadline(Duration::from_secs(61)), "invalid-input"),
        (vote("docs").cause("a\r\nb: c"), "invalid-input"),
        (vote("docs").branch("a", "ana"), "invalid-input"),
        (vote("docs").payload(json!({ "id": 1 })), "invalid-payload"),
        (vote("docs").payload(json!({ "id": "a".repeat(1 << 20) })), "invalid-payload"),
        (vote("docs").payload(json!({ "id": "a", "more": deep })), "invalid-payload"),
        (Interact::new("total").payload(json!([{ "id": "a" }, {}])), "invalid-payload"),
        (Interact::new("total").payload(json!([])), "invalid-payload"),
        (call("fulfil", "no-lane"), "invalid-payload"),
        (vote("docs").caller("mal"), "unauthorized"),
        (vote("nobody"), "empty-audience"),
        (vote("solo").caller("ana"), "empty-audience"),
        (call("hopeful", "a").input("team", "nobody"), "empty-audience"),
        (call("ask", "a").input("to", "dev"), "empty-audience"),
        (vote("solo"), "undersized"),
    ];
    for (index, (call, reason)) in calls.into_iter().enumerate() {
        let outcome = coordinator.start(call).await.unwrap().await.unwrap();
        assert_eq!(ending(&outcome), format!("rejected {reason}"), "call {index}");
    }
    coordinator.shutdown().await;
    assert_eq!(sent.next().now_or_never(), None);
}

#[tokio::test(start_paused = true)]
async fn a_port_that_fails_panics_or_hangs_rejects_the_call() {
    let rig = Rig::embedded();
    let builder = rig.builder().resolver("people", async |lookup| match lookup.name.as_str() {
        "fails" => Err(std::io::Error::other("no database").into()),
        "panics" => panic!("oh"),
        "strange" => Ok(vec!["ana".into(), "a.*".into()]),
        _ => std::future::pending().await,
    });
    let coordinator = builder.start().await.unwrap();
    for (team, why) in
        [("fails", "no database"), ("panics", "oh"), ("strange", "a peer is"), ("hangs", "it took")]
    {
        let outcome = coordinator.run(call("vote", "a").input("team", team)).await.unwrap();
        assert_eq!(ending(&outcome), "rejected port");
        assert!(outcome.detail.unwrap().starts_with(&format!("the port `people` failed: {why}")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_gives_one_operation_for_each_caller_for_as_long_as_it_is_retained() {
    let rig = Rig::embedded();
    let (_ana, coordinator) = (rig.answering("ana", "once", 1).await, rig.coordinator().await);
    let once = call("once", "key").input("to", "ana");
    let run = async |call: &Interact| coordinator.run(call.clone()).await.unwrap();
    let (first, racing) = tokio::join!(run(&once), run(&once));
    assert_eq!([&racing, &run(&once).await], [&first; 2]);
    assert_ne!(run(&once.clone().caller("zoe")).await.operation, first.operation);
    assert_eq!(ending(&run(&once.clone().input("to", "ben")).await), "rejected conflict");

    coordinator.find(first.operation).await.unwrap().watch().count().await;
    assert!(coordinator.find(first.operation).await.is_none());
    assert_ne!(run(&once).await.operation, first.operation);
}

#[tokio::test]
async fn a_full_coordinator_rejects_and_a_stopping_one_finishes_what_it_has() {
    let rig = Rig::embedded();
    let mut ana = rig.puppet("ana", "ask").await;
    let coordinator = rig.builder().max_operations(1).start().await.unwrap();
    let ask = call("ask", "a").input("to", "ana");
    let open = coordinator.start(ask.clone()).await.unwrap();
    assert_eq!(ending(&coordinator.run(ask.clone()).await.unwrap()), "rejected capacity");

    let mut stopping = coordinator.shutdown().boxed();
    assert_eq!((&mut stopping).now_or_never(), None);
    assert_eq!(coordinator.run(ask).await, Err(Halted::Stopped));
    ana.next().await.reply(1);
    stopping.await;
    assert!(open.await.unwrap().is_completed());
}
