//! The shapes of frames, good and bad.

use std::time::Duration;

use callboard::gateway::{Gateway, Limits, read_body};
use callboard::prelude::*;
use futures_util::SinkExt;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::raw_client::note;
use crate::rig::{Echo, Rig};

#[tokio::test]
async fn fields_come_in_any_order_and_unknown_or_null_ones_are_ignored() {
    let mut client = Rig::start().await.client().await;
    for frame in [
        r#"{"type":"Echo","id":7,"body":{"text":"é"}}"#,
        r#" { "body" : {"tags":null, "x":[{}], "text":"\u00e9"}, "x":1, "id":7, "type":"Echo" } "#,
    ] {
        client.send(frame).await;
        let reply = json!({"type": "Echo", "re": 7, "body": {"text": "é", "tags": null}});
        assert_eq!(client.frame().await, reply);
    }
}

#[tokio::test]
async fn any_64_bit_integer_is_an_id() {
    let mut client = Rig::start().await.client().await;
    for id in [json!(0), json!(i64::MIN), json!(u64::MAX)] {
        client.send(json!({"type": "Ack", "id": id, "body": {}})).await;
        assert_eq!(client.frame().await["re"], id);
    }
}

#[tokio::test]
async fn a_message_with_no_fields_is_an_object_both_ways() {
    let mut client = Rig::start().await.client().await;
    for body in ["", r#","body":null"#, r#","body":{}"#, r#","body":{"unknown":1}"#] {
        client.send(format!(r#"{{"type":"Ack","id":1{body}}}"#)).await;
        assert_eq!(client.frame().await, json!({"type": "Ack", "re": 1, "body": {}}), "{body}");
    }
}

#[tokio::test]
async fn a_send_gets_no_answer_and_a_push_has_no_id() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    client.send(json!({"type": "Note", "id": null, "body": {"room": "a", "text": "hi"}})).await;
    rig.journal.expect(&["bound", "hi"]).await;
    rig.shout("a", 1).await;
    assert_eq!(client.frame().await, json!({"type": "Tick", "body": {"n": 1, "padding": "x"}}));
}

#[tokio::test]
async fn a_bad_frame_gets_an_error_that_names_the_field_and_harms_nobody() {
    let rig = Rig::start().await;
    let (mut client, mut bystander) = (rig.client().await, rig.member("a").await);
    let deep = format!(r#"{{"type":"Echo","id":1,"body":{{"tags":{}}}}}"#, "[".repeat(30_000));
    let cases = [
        ("", None, "JSON object"),
        ("hello", None, "JSON object"),
        ("[1]", None, "JSON object"),
        ("null", None, "JSON object"),
        (r#"{"type":"Ack","id":1"#, None, "JSON object"),
        (r#"{"type":"Ack","id":1}{}"#, None, "JSON object"),
        (&deep, None, "JSON object"),
        ("{}", None, "`type`"),
        (r#"{"id":1}"#, Some(1), "`type`"),
        (r#"{"type":7,"id":1}"#, Some(1), "`type`"),
        (r#"{"type":"Ack"}"#, None, "`id`"),
        (r#"{"type":"Ack","id":"1"}"#, None, "`id`"),
        (r#"{"type":"Ack","id":1.5}"#, None, "`id`"),
        (r#"{"type":"Ack","id":18446744073709551616}"#, None, "`id`"),
        (r#"{"type":"Part","id":1,"body":{"room":"a"}}"#, Some(1), "`id`"),
        (r#"{"type":"Echo","id":1}"#, Some(1), "`text`"),
        (r#"{"type":"Echo","id":1,"body":["a",null]}"#, Some(1), "body"),
        (r#"{"type":"Echo","id":1,"body":"a"}"#, Some(1), "body"),
        (r#"{"type":"Echo","id":1,"body":{"text":null}}"#, Some(1), "text"),
        (r#"{"type":"Echo","id":1,"body":{"text":"\ud800"}}"#, Some(1), "text"),
        (r#"{"type":"Echo","id":1,"body":{"text":"a","text":"b"}}"#, Some(1), "`text`"),
        (r#"{"type":"Echo","id":1,"body":{"text":"","tags":[1,256]}}"#, Some(1), "tags[1]"),
        (r#"{"type":"Part","body":{"room":1}}"#, None, "room"),
    ];
    for (frame, re, named) in cases {
        client.send(frame).await;
        let error = client.frame().await;
        assert_eq!((&error["type"], &error["body"]["code"]), (&json!("Error"), &json!("BadFrame")));
        assert_eq!(error.get("re"), re.map(Value::from).as_ref(), "{frame}");
        assert!(error["body"]["message"].as_str().unwrap().contains(named), "{frame}: {error}");
    }
    client.0.send(Message::binary(&b"{}"[..])).await.unwrap();
    assert_eq!(client.frame().await["body"]["code"], "BadFrame");
    client.expect_healthy().await;
    bystander.expect_healthy().await;
}

#[tokio::test]
async fn an_unknown_type_is_quoted_as_text_and_cut_short() {
    let mut client = Rig::start().await.client().await;
    let error = client.ask("a\"\nb", json!({})).await;
    assert_eq!(error, json!({"code": "UnknownType", "message": r#"no such type: "a\"\nb""#}));
    let error = client.ask(&"é".repeat(20_000), json!({})).await;
    assert!(error["message"].as_str().unwrap().len() <= 1024);
}

#[tokio::test]
async fn a_handler_that_refuses_panics_or_hangs_costs_one_error() {
    let rig = Rig::limited(Limits { handler: Duration::from_millis(50), ..<_>::default() }).await;
    let mut client = rig.client().await;
    for (what, code, message) in [
        ("reject", "Rejected", "no"),
        ("forbid", "Forbidden", "not you"),
        ("panic", "Internal", "the handler gave no usable reply"),
        ("hang", "DeadlineExceeded", "deadline exceeded"),
    ] {
        let error = client.ask("Act", json!({"what": what})).await;
        assert_eq!(error, json!({"code": code, "message": message}));
    }
    client.expect_healthy().await;
}

#[tokio::test]
async fn a_refused_send_gets_an_error_with_no_re() {
    let mut client = Rig::start().await.client().await;
    client.send(note("a", "hi")).await;
    let error = json!({"type": "Error", "body": {"code": "NotBound", "message": "not bound"}});
    assert_eq!(client.frame().await, error);
}

#[test]
fn an_http_body_is_read_like_a_frame_and_may_have_a_byte_order_mark() {
    let read = |body: &str| read_body::<Echo>(body.as_bytes()).map(|echo| echo.text);
    assert_eq!(read("\u{feff} {\"text\":\"a\"}\r\n").unwrap(), "a");
    assert!(read(" [\"a\",null]").unwrap_err().message.contains("object"));
    assert!(read("{\"text\":1}").unwrap_err().message.contains("text"));
}

#[tokio::test]
#[should_panic(expected = "Echo has two handlers")]
async fn a_type_has_one_handler() {
    let node = Cluster::embedded().node("edge").start().await.unwrap();
    let echo = async |_, echo: Echo| Ok(echo);
    let _ = Gateway::anonymous(&node).on_request(echo).on_request(echo);
}
