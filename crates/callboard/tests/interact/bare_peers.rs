//! Peers that have a NATS client and nothing of callboard.

use callboard::cluster::bus::async_nats::{self, HeaderMap};
use futures_util::StreamExt;
use serde_json::json;

use crate::rig::{Rig, call, in_time};

#[tokio::test]
async fn a_bare_client_answers_on_the_reply_subject() {
    let rig = Rig::on_nats().await;
    let client = async_nats::connect(rig.url()).await.unwrap();
    let mut requests = client.subscribe("t.job.ana").await.unwrap();
    client.request("$JS.API.INFO", "".into()).await.unwrap();
    let operation =
        rig.coordinator().await.start(call("ask", "a").input("to", "ana")).await.unwrap();

    let first = in_time(requests.next()).await.unwrap();
    assert_eq!(first.payload, r#"{"id":"a"}"#);
    let header = |name: &str| first.headers.as_ref().unwrap().get(name).unwrap().to_string();
    let named =
        ["Operation", "Branch", "Attempt", "Reply"].map(|it| header(&format!("Callboard-{it}")));
    let reply = first.reply.clone().unwrap();
    assert_eq!(named, [&*operation.id().to_string(), "ana", "1", &reply]);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    assert!((now..now + 61_000).contains(&header("Callboard-Deadline").parse().unwrap()));

    let mut busy = HeaderMap::new();
    busy.insert("Nats-Service-Error", "busy");
    busy.insert("Nats-Service-Error-Code", "503");
    client.publish_with_headers(reply, busy, "".into()).await.unwrap();
    let second = in_time(requests.next()).await.unwrap();
    client.publish(second.reply.unwrap(), r#"{"n": 4}"#.into()).await.unwrap();
    assert_eq!(operation.await.unwrap().value, Some(json!({ "n": 4 })));
}

#[tokio::test]
async fn a_bare_client_answers_a_stored_request_by_its_header() {
    let rig = Rig::on_nats().await;
    let operation = rig.coordinator().await.start(call("brief", "a")).await.unwrap();
    let reader = json!({ "durable_name": "own", "filter_subject": "t.stored.job.cho", "ack_policy": "explicit" });
    rig.api("CONSUMER.DURABLE.CREATE.T.own", json!({ "stream_name": "T", "config": reader })).await;

    let client = async_nats::connect(rig.url()).await.unwrap();
    let pull = async_nats::Request::new().inbox(client.new_inbox()).payload("1".into());
    let request = client.send_request("$JS.API.CONSUMER.MSG.NEXT.T.own", pull).await.unwrap();
    let reply = request.headers.unwrap().get("Callboard-Reply").unwrap().to_string();
    client.publish(reply, r#"{"n": 4}"#.into()).await.unwrap();
    assert_eq!(operation.await.unwrap().value, Some(json!({ "n": 4 })));
}
