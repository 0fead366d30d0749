//! Each of the profile's choices that has no scenario elsewhere changes what happens.

use std::time::Duration;

use callboard::interact::Interact;
use futures_util::FutureExt;
use serde_json::json;
use tokio::time::sleep;

use crate::rig::{Rig, call, ending, states};

#[tokio::test(start_paused = true)]
async fn a_revoked_peer_loses_its_branch_unless_it_is_kept() {
    for (choice, expected) in
        [("cancel", "ana:revoked ben:succeeded"), ("keep", "ana:succeeded ben:succeeded")]
    {
        let fixed = "{ peers: [ana, ben] }\n      complete: all-terminal";
        let rig = Rig::embedded()
            .edited(fixed, &fixed.replace(" }", &format!(", onRevoke: {choice} }}")));
        let (mut ana, _ben) =
            (rig.puppet("ana", "multiply").await, rig.answering("ben", "multiply", 2).await);
        let operation = rig.coordinator().await.start(call("multiply", "a")).await.unwrap();
        let held = ana.next().await;
        operation.revoke("ana").await.unwrap();
        held.reply(3);
        assert_eq!(states(&operation.await.unwrap()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_cannot_be_sent_ends_the_operation_only_if_that_is_chosen() {
    for (choice, expected) in [("continue", "completed"), ("abort", "failed partial-dispatch")] {
        let rule = "complete: all-terminal";
        let rig =
            Rig::embedded().edited(rule, &format!("{rule}\n      onPartialDispatch: {choice}"));
        let _ben = rig.answering("ben", "multiply", 2).await;
        let outcome = rig.coordinator().await.run(call("multiply", "a")).await.unwrap();
        assert_eq!(ending(&outcome), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_peer_with_two_branches_votes_twice_only_if_branches_are_counted() {
    for (count, expected) in [("branches", "completed"), ("peers", "failed impossible")] {
        let rule = "complete: all-successful\n      aggregate: { sum: /n }";
        let rig = Rig::embedded()
            .edited(rule, &format!("complete: {{ quorum: 2 }}\n      count: {count}"));
        let _ana = rig.answering("ana", "total", 1).await;
        let batch = Interact::new("total").payload(["a", "b", "c"].map(|id| json!({ "id": id })));
        assert_eq!(ending(&rig.coordinator().await.run(batch).await.unwrap()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fraction_of_the_audience_is_rounded_up() {
    for (fraction, expected) in [("2/3", "completed"), ("3/4", "failed impossible")] {
        let rig = Rig::embedded().edited("quorum: 2", &format!("quorum: {fraction}"));
        let _two_of_three =
            [rig.answering("ana", "vote", 1).await, rig.answering("ben", "vote", 1).await];
        let outcome = rig.coordinator().await.run(call("vote", "a").input("team", "docs")).await;
        assert_eq!(ending(&outcome.unwrap()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_claim_does_not_run_out_while_its_result_is_before_the_policy() {
    let claim = "distribute: { any: { claim: 600ms, renew: 50ms } }";
    let rig = Rig::embedded()
        .edited(claim, &format!("{claim}\n      authorize: {{ policy: rights, at: [result] }}"));
    let _ana = rig.answering("ana", "claim", 1).await;
    let builder = rig.broker.coordinator(&rig.contract).only(["claim"]);
    let slowly = builder.policy("rights", |_| sleep(Duration::from_secs(5)).map(|()| Ok(true)));
    let outcome = slowly.start().await.unwrap().run(call("claim", "a")).await.unwrap();
    assert_eq!((&*states(&outcome), outcome.branches[0].attempt), ("ana:succeeded", 1));
}
