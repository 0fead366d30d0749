//! Provisioning a server, and finding where it has drifted.

use callboard::contract::Contract;
use callboard::interact::{Drift, Provisioned};
use futures_util::StreamExt;
use serde_json::json;

use crate::rig::{CONTRACT, Rig, call, in_time};

fn changed(from: &str, to: &str) -> Contract {
    Contract::parse("changed.yaml", CONTRACT.replace(from, to)).unwrap()
}

fn problems(drift: &[Drift]) -> Vec<&str> {
    drift.iter().map(|it| it.problem.as_str()).collect()
}

#[tokio::test]
async fn provisioning_makes_what_is_missing_and_then_changes_nothing() {
    let rig = Rig::unprovisioned().await;
    let refusal = rig.builder().start().await.unwrap_err().to_string();
    assert_eq!(refusal, "there is no stream `T`: run `callboard provision`");
    assert_eq!(
        problems(&rig.broker.verify(&rig.contract).await.unwrap()),
        ["the stream does not exist"; 2]
    );

    let first = rig.broker.provision(&rig.contract).await.unwrap();
    assert_eq!((first.changes.len(), &first.drift[..]), (5, &[][..]), "{first:?}");
    assert_eq!(rig.broker.provision(&rig.contract).await.unwrap(), Provisioned::default());
    let unnamed = rig.broker.coordinator(&rig.contract).only(["keep"]).start().await;
    assert!(unnamed.unwrap_err().to_string().contains("give the coordinator one"));
}

#[tokio::test]
async fn provisioning_grows_a_stream_and_never_shrinks_it() {
    let rig = Rig::on_nats().await;
    let operation = rig.coordinator().await.start(call("brief", "a")).await.unwrap();
    let wider = changed("[t.stored.>], maxAge: 1h", "[t.stored.>, more], maxAge: 2h");
    let grown = rig.broker.provision(&wider).await.unwrap();
    assert_eq!(
        grown.changes,
        ["gave the stream T the subject more", "gave the stream T a maxAge of 2h"]
    );

    let shrunk =
        rig.broker.provision(&changed("maxAge: 1h", "maxAge: 1m, storage: memory")).await.unwrap();
    assert_eq!(shrunk.changes, [""; 0]);
    let left = ["its storage is file, and should be memory", "its maxAge is 2h, and should be 1m"];
    assert_eq!(problems(&shrunk.drift), left);
    let _cho = rig.answering("cho", "brief", 1).await;
    assert!(in_time(operation.outcome()).await.unwrap().is_completed());
}

#[tokio::test]
async fn drift_in_consumers_and_in_the_journal_is_found() {
    let rig = Rig::on_nats().await;
    let names = rig.api("CONSUMER.NAMES.T", json!({})).await;
    let drift = rig.broker.verify(&changed("ackWait: 1s", "ackWait: 5s")).await.unwrap();
    assert_eq!(problems(&drift), ["its ackWait is 1s, and should be 5s"; 3]);

    let ana = names["consumers"]
        .as_array()
        .unwrap()
        .iter()
        .find_map(|it| it.as_str().filter(|it| it.contains("ana")));
    rig.publish(&format!("$JS.API.CONSUMER.DELETE.T.{}", ana.unwrap()), "").await;
    let mut journal = rig.api("STREAM.INFO.CALLBOARD_JOURNAL", json!({})).await["config"].take();
    journal["max_age"] = json!(3_600_000_000_000_u64);
    rig.api("STREAM.UPDATE.CALLBOARD_JOURNAL", journal).await;
    let drift = rig.broker.verify(&rig.contract).await.unwrap();
    assert_eq!(problems(&drift), ["no consumer reads t.stored.job.ana", "it drops records by age"]);
    let refusal = rig.builder().start().await.unwrap_err().to_string();
    assert_eq!(refusal, "`CALLBOARD_JOURNAL` is unsafe: it drops records by age");
}

#[tokio::test]
async fn interest_and_work_queue_streams_keep_a_request_for_an_offline_peer() {
    let one_peer = CONTRACT
        .replace("peers: [cho] }", "peer: to }\n      inputs: { to: Name }\n      distribute: one");
    let (others, _) = one_peer.split_once("    keep:").unwrap();
    let brief =
        &one_peer[one_peer.find("    brief:").unwrap()..one_peer.find("  pipelines:").unwrap()];
    for retention in ["interest", "workqueue"] {
        let mut rig = Rig::unprovisioned().await;
        let text =
            format!("{others}{brief}").replace("maxAge: 1h", &format!("retention: {retention}"));
        rig.contract = Contract::parse("changed.yaml", text).unwrap();
        rig.broker.provision(&rig.contract).await.unwrap();
        let (mut sent, coordinator) = (rig.tap("t.stored.job.eli").await, rig.coordinator().await);
        let operation = coordinator.start(call("brief", "a").input("to", "eli")).await.unwrap();
        sent.next().await;
        let _eli = rig.answering("eli", "brief", 1).await;
        assert!(in_time(operation.outcome()).await.unwrap().is_completed(), "{retention}");
    }
}

#[tokio::test]
async fn live_traffic_is_held_to_the_contract() {
    let rig = Rig::on_nats().await;
    let sightings = rig.broker.inspect(&rig.contract).await.unwrap();
    let _ana = rig.answering("ana", "ask", 1).await;
    rig.coordinator().await.run(call("ask", "a").input("to", "ana")).await.unwrap();
    for (subject, payload) in
        [("t.job.ben", "{}"), ("t.report.a", r#"{"n":"1"}"#), ("t.report.é", "")]
    {
        rig.publish(subject, payload).await;
    }
    let seen = sightings
        .take(5)
        .map(|it| format!("{} {}", it.channel, it.violation.unwrap_or("ok".into())));
    let mut seen: Vec<_> = in_time(seen.collect()).await;
    seen.sort();
    let expected = [
        "answers ok",
        "jobs ok",
        "jobs the header Callboard-Operation is missing",
        "reports \"1\" is not of type \"integer\", at /n",
        "reports a parameter of `t.report.{id}` is outside its domain",
    ];
    assert_eq!(seen, expected);
}

#[tokio::test]
async fn live_traffic_needs_its_own_headers_and_only_json_is_held_to_a_schema() {
    let channels = "  notes:
    address: t.note
    messages: { note: { headers: { type: object, required: [tenant] } } }
  pictures:
    address: t.picture
    messages: { picture: { contentType: image/png, payload: { type: string } } }
operations:";
    let rig = Rig::embedded().edited("operations:", channels);
    let mut sightings = rig.broker.inspect(&rig.contract).await.unwrap();
    let mut violation = async |subject, payload| {
        rig.publish(subject, payload).await;
        in_time(sightings.next()).await.unwrap().violation
    };
    assert_eq!(violation("t.note", "{}").await.unwrap(), "the header tenant is missing");
    assert_eq!(violation("t.picture", "no JSON").await, None);
}
