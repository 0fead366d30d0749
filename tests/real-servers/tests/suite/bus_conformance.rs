//! What every bus does.

use std::time::Duration;

use callboard::cluster::bus::{Bus, BusError, BusMessage, MemoryBus, NatsBus};
use callboard_servers::{Program, Server};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;

macro_rules! on_every_bus {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[tokio::test]
            async fn memory() {
                $test(MemoryBus::default()).await;
            }

            #[tokio::test]
            async fn nats() {
                let server = Server::start(Program::Nats).unwrap();
                $test(NatsBus::connect(&server.url()).await.unwrap()).await;
            }
        }
    )*};
}

on_every_bus!(
    messages_arrive_whole_and_in_order_at_every_subscriber,
    wildcards_match_whole_tokens,
    a_request_that_nobody_hears_is_answered_by_the_bus,
    a_refused_message_leaves_the_connection_working,
);

async fn next(messages: &mut BoxStream<'static, BusMessage>) -> BusMessage {
    tokio::time::timeout(Duration::from_secs(20), messages.next()).await.unwrap().unwrap()
}

async fn messages_arrive_whole_and_in_order_at_every_subscriber(bus: impl Bus) {
    let subscribers = [bus.subscribe("a.b").await.unwrap(), bus.subscribe("a.b").await.unwrap()];
    let message = |number: u32| BusMessage {
        reply: Some("answer.here".into()),
        headers: vec![
            ("A".into(), "1".into()),
            ("A".into(), "2".into()),
            ("B".into(), "é x".into()),
        ],
        ..BusMessage::new("a.b", number.to_be_bytes().to_vec())
    };
    for number in 0..1000 {
        bus.publish(message(number)).await.unwrap();
    }
    for mut subscriber in subscribers {
        for number in 0..1000 {
            assert_eq!(next(&mut subscriber).await, message(number));
        }
    }
}

async fn wildcards_match_whole_tokens(bus: impl Bus) {
    let cases: [(&str, &[&str]); 4] = [
        ("a.*", &["a.b", "a.bc"]),
        ("a.>", &["a.b", "a.bc", "a.b.c"]),
        ("*.b", &["a.b", "A.b"]),
        ("a.b", &["a.b"]),
    ];
    for (filter, matching) in cases {
        let mut messages = bus.subscribe(filter).await.unwrap();
        for subject in ["a", "a.b", "a.bc", "a.b.c", "A.b"] {
            bus.publish(BusMessage::new(subject, "")).await.unwrap();
        }
        bus.publish(BusMessage::new("a.b", "last")).await.unwrap();
        for subject in matching {
            assert_eq!(next(&mut messages).await, BusMessage::new(*subject, ""), "{filter}");
        }
        assert_eq!(next(&mut messages).await.payload, "last", "{filter}");
    }
}

async fn a_request_that_nobody_hears_is_answered_by_the_bus(bus: impl Bus) {
    let mut answers = bus.subscribe("answers").await.unwrap();
    let request =
        |subject| BusMessage { reply: Some("answers".into()), ..BusMessage::new(subject, "") };
    let mut listener = bus.subscribe("heard").await.unwrap();
    bus.publish(request("heard")).await.unwrap();
    assert_eq!(next(&mut listener).await, request("heard"));
    bus.publish(BusMessage::new("answers", "no notice so far")).await.unwrap();
    assert!(!next(&mut answers).await.no_responders);

    bus.publish(request("unheard")).await.unwrap();
    assert!(next(&mut answers).await.no_responders);
}

async fn a_refused_message_leaves_the_connection_working(bus: impl Bus) {
    let mut messages = bus.subscribe(">").await.unwrap();
    for subject in ["", "a..b", "a b", "a.*", "a.>", "a\r\nPUB b", &"a".repeat(5000)] {
        let refusal = Err(BusError::InvalidSubject(subject.into()));
        assert_eq!(bus.publish(BusMessage::new(subject, "")).await, refusal);
    }
    for filter in ["", "a.>.b", "a*", "a b"] {
        assert_eq!(
            bus.subscribe(filter).await.err(),
            Some(BusError::InvalidSubject(filter.into()))
        );
    }
    let largest = BusMessage::new("a", vec![7; bus.max_payload()]);
    let with_header = |name: &str, value: &str, message: &BusMessage| BusMessage {
        headers: vec![(name.into(), value.into())],
        ..message.clone()
    };
    for (name, value) in [("a:b", ""), ("é", ""), ("", ""), ("a", "b\r\nc: d")] {
        let refused = bus.publish(with_header(name, value, &BusMessage::new("a", ""))).await;
        assert_eq!(refused, Err(BusError::InvalidHeader(name.into())));
    }
    assert_eq!(bus.publish(with_header("a", "b", &largest)).await, Err(BusError::TooLarge));

    bus.publish(largest.clone()).await.unwrap();
    assert!(next(&mut messages).await == largest);
}
