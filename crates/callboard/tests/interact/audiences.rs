//! Who is asked, and who may still answer.

use std::future::ready;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use callboard::contract::model::Checkpoint;
use callboard::interact::JobError;
use futures_util::StreamExt;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::rig::{Rig, call, ending, states};

#[tokio::test]
async fn the_policy_is_asked_at_each_stage_and_a_denied_result_does_not_count() {
    let (rig, asked) = (Rig::embedded(), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&asked);
    let builder = rig.builder().policy("rights", move |it| {
        if it.peer.as_deref().is_none_or(|peer| peer == "ana") {
            log.lock().unwrap().push(format!("{:?} {}", it.stage, it.peer.or(it.caller).unwrap()));
        }
        ready(Ok(it.stage != Checkpoint::Result))
    });
    let _peers = (rig.puppet("ben", "vote").await, rig.puppet("cho", "vote").await);
    let (mut ana, _dev) = (rig.puppet("ana", "vote").await, rig.puppet("dev", "vote").await);
    let vote = call("vote", "a").input("team", "docs").caller("zoe");
    let operation = builder.start().await.unwrap().start(vote).await.unwrap();
    let mut changes = operation.watch().skip(4);
    ana.next().await.reply(1);
    changes.next().await;
    operation.cancel().await.unwrap();
    assert_eq!(
        states(&operation.await.unwrap()),
        "ana:revoked ben:cancelled cho:cancelled dev:cancelled"
    );
    let stages = ["Admission zoe", "Admission ana", "Dispatch ana", "Result ana", "Cancel zoe"];
    assert_eq!(*asked.lock().unwrap(), stages);
}

#[tokio::test]
async fn a_peer_that_loses_its_rights_gets_no_further_attempt() {
    let (rig, (allow, allowed)) = (Rig::embedded(), watch::channel(true));
    let builder = rig.builder().policy("rights", move |_| ready(Ok(*allowed.borrow())));
    let mut ana = rig.puppet("ana", "ask").await;
    let operation = builder.start().await.unwrap().start(call("ask", "a").input("to", "ana")).await;
    allow.send_replace(false);
    ana.next().await.fail(JobError::transient("again"));
    assert_eq!(states(&operation.unwrap().await.unwrap()), "ana:revoked");
    assert!(ana.is_idle());
}

#[tokio::test(start_paused = true)]
async fn a_live_audience_takes_joiners_until_it_closes_and_drops_those_who_leave() {
    let (rig, (list, listed)) = (Rig::embedded(), watch::channel(vec!["ana", "ben"]));
    let members = move |_| ready(Ok(listed.borrow().iter().map(|it| (*it).into()).collect()));
    let coordinator = rig.builder().resolver("people", members).start().await.unwrap();
    let _early = (rig.answering("ana", "rollCall", 1).await, rig.puppet("ben", "rollCall").await);
    let mut cho = rig.puppet("cho", "rollCall").await;
    let operation = coordinator.start(call("rollCall", "a").input("team", "all")).await.unwrap();

    list.send_replace(vec!["ana", "cho"]);
    let held = cho.next().await;
    tokio::time::advance(Duration::from_secs(6)).await;
    list.send_replace(vec!["ana", "cho", "dev"]);
    // The clock is paused, so this only lets the audience be listed again.
    assert!(timeout(Duration::from_secs(2), operation.outcome()).await.is_err());
    held.reply(1);
    let outcome = operation.await.unwrap();
    assert_eq!(
        (&*ending(&outcome), &*states(&outcome)),
        ("completed", "ana:succeeded ben:revoked cho:succeeded")
    );
}

#[tokio::test]
async fn an_undersized_audience_that_proceeds_is_heard_out() {
    let rig = Rig::embedded();
    let _ana = rig.answering("ana", "hopeful", 1).await;
    let outcome =
        rig.coordinator().await.run(call("hopeful", "a").input("team", "solo")).await.unwrap();
    assert_eq!((&*ending(&outcome), &*states(&outcome)), ("partial undersized", "ana:succeeded"));
}

#[tokio::test]
async fn a_round_robin_takes_the_eligible_peers_in_turn() {
    let rig = Rig::embedded();
    let builder = rig.builder().policy("rights", async |it| Ok(it.peer.as_deref() != Some("ben")));
    let (coordinator, mut chosen) = (builder.start().await.unwrap(), Vec::new());
    for _ in 0..3 {
        chosen.push(coordinator.run(call("rotate", "a")).await.unwrap().branches.remove(0).peer);
    }
    assert_eq!(chosen, ["ana", "cho", "ana"]);
}

#[tokio::test]
async fn a_selector_picks_among_those_who_have_not_been_tried() {
    let rig = Rig::embedded();
    let _peers = [rig.answering("ana", "pick", 1).await, rig.answering("ben", "pick", 1).await];
    let outcome = rig.coordinator().await.run(call("pick", "a")).await.unwrap();
    assert_eq!((&*states(&outcome), outcome.branches[0].attempt), ("ben:succeeded", 2));
}

#[tokio::test(start_paused = true)]
async fn a_peer_whose_result_was_denied_does_not_rejoin_a_live_anycast() {
    let fixed = "audience: { peers: [ana, ben] }\n      distribute: { any: { claim: 600ms";
    let live = "inputs: { team: Name }
      audience: { group: team, resolver: people, membership: live, closeAfter: 30s }
      authorize: { policy: rights, at: [result] }
      distribute: { any: { claim: 600ms";
    let rig = Rig::embedded().edited(fixed, live);
    let coordinator = rig.broker.coordinator(&rig.contract).only(["claim"]);
    let coordinator = coordinator
        .resolver("people", |_| ready(Ok(vec!["ana".into(), "ben".into(), "cho".into()])))
        .policy("rights", |it| ready(Ok(it.peer.as_deref() == Some("cho"))));
    let mut peers = Vec::new();
    for name in ["ana", "ben", "cho"] {
        peers.push(rig.puppet(name, "claim").await);
    }
    let coordinator = coordinator.start().await.unwrap();
    let operation = coordinator.start(call("claim", "a").input("team", "all")).await.unwrap();
    for peer in &mut peers {
        let held = timeout(Duration::from_secs(1), peer.next()).await.expect("it is the next");
        // The clock is paused, so this only lets the audience be listed again.
        assert!(timeout(Duration::from_secs(2), operation.outcome()).await.is_err());
        held.reply(1);
    }
    assert_eq!(states(&operation.await.unwrap()), "cho:succeeded");
}
