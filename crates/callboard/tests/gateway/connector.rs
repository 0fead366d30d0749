//! The connector's waits and errors.

use std::net::Ipv4Addr;
use std::sync::mpsc;
use std::time::Duration;

use callboard::gateway::{Connector, ConnectorError, ErrorCode};
use futures_util::future::join_all;
use tokio::net::TcpListener;
use tokio_tungstenite::{MaybeTlsStream, accept_async};

use crate::raw_client::RawClient;
use crate::rig::{Ack, Act, Echo, Hold, Join, Note, PATIENCE, Play, Rig, Tick};

const BRIEFLY: Duration = Duration::from_millis(20);

async fn member(rig: &Rig) -> Connector {
    let client = Connector::connect(&rig.listener.url()).await.unwrap();
    client.request(Join { room: "a".into() }).await.unwrap();
    client
}

/// A connector, and the other end of its socket for the test to play the server on.
async fn with_scripted_server() -> (Connector, RawClient) {
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let url = format!("ws://{}", socket.local_addr().unwrap());
    let accept = async { accept_async(MaybeTlsStream::Plain(socket.accept().await?.0)).await };
    let (client, server) = tokio::join!(Connector::connect(&url), accept);
    (client.unwrap(), RawClient(server.unwrap()))
}

fn code<T: std::fmt::Debug>(outcome: Result<T, ConnectorError>) -> ErrorCode {
    let Err(ConnectorError::Refused(error)) = outcome else { panic!("{outcome:?}") };
    error.code
}

#[tokio::test]
async fn concurrent_requests_each_get_their_own_reply() {
    let client = member(&Rig::start().await).await;
    let echo = |n: u32| Echo { text: n.to_string(), tags: None };
    let replies = join_all((0..100).map(|n| client.request(echo(n)))).await;
    assert_eq!(replies, (0..100).map(|n| Ok(echo(n))).collect::<Vec<_>>());
}

#[tokio::test]
async fn pushes_are_kept_in_order_until_taken_even_past_the_close() {
    let rig = Rig::start().await;
    let client = member(&rig).await;
    client.request(Play { room: "a".into(), before: 3, after: 0 }).await.unwrap();
    assert_eq!(client.unread(), 3);
    assert_eq!(client.wait_for_match(PATIENCE, |it: &Tick| it.n == 2).await.unwrap().n, 2);
    rig.stop("a").await;
    assert_eq!(client.closed(PATIENCE).await, Ok(4003));
    for expected in [Ok(1), Ok(3), Err(ConnectorError::Closed(4003))] {
        assert_eq!(client.wait_for::<Tick>(PATIENCE).await.map(|it| it.n), expected);
    }
    assert_eq!(client.request(Ack).await, Err(ConnectorError::Closed(4003)));
    assert_eq!(client.send(Ack).await, Err(ConnectorError::Closed(4003)));
}

#[tokio::test]
async fn every_wait_is_bounded_and_says_what_it_was_for() {
    let client = member(&Rig::start().await).await;
    let timed_out = |waiting_for| ConnectorError::TimedOut { waiting_for, after: BRIEFLY };
    assert_eq!(client.wait_for::<Tick>(BRIEFLY).await, Err(timed_out("Tick")));
    assert_eq!(client.closed(BRIEFLY).await, Err(timed_out("close")));
    assert_eq!(
        client.request_within(Hold { room: "a".into() }, BRIEFLY).await,
        Err(timed_out("Ack"))
    );
}

#[tokio::test]
async fn a_refusal_fails_its_request_or_else_the_next_wait() {
    let client = member(&Rig::start().await).await;
    assert_eq!(code(client.request(Act { what: "reject".into() }).await), ErrorCode::Rejected);
    client.send(Note { room: "other".into(), text: String::new() }).await.unwrap();
    assert_eq!(code(client.wait_for::<Tick>(PATIENCE).await), ErrorCode::NotBound);
    assert_eq!(client.unread(), 0);
}

#[tokio::test]
async fn a_close_follows_what_was_sent_and_a_drop_disconnects_too() {
    let rig = Rig::start().await;
    let client = member(&rig).await;
    client.send(Note { room: "a".into(), text: "last".into() }).await.unwrap();
    client.close().await;
    drop(member(&rig).await);
    rig.journal.expect(&["bound", "last", "disconnected", "bound", "disconnected"]).await;
}

#[tokio::test]
async fn a_request_that_is_too_large_reports_1009() {
    let client = member(&Rig::start().await).await;
    let huge = Echo { text: "x".repeat(1 << 20), tags: None };
    assert_eq!(client.request(huge).await, Err(ConnectorError::Closed(1009)));
}

#[tokio::test]
async fn an_observer_sees_each_frame() {
    let (rig, (seen, frames)) = (Rig::start().await, mpsc::channel());
    let dial = Connector::dial(&rig.listener.url());
    let client = dial.observe(move |it| seen.send(it.to_owned()).unwrap()).connect().await.unwrap();
    client.request(Ack).await.unwrap();
    assert_eq!(frames.try_iter().collect::<Vec<_>>(), [r#"{"type":"Ack","re":1,"body":{}}"#]);
}

#[tokio::test]
async fn a_late_reply_is_dropped_and_one_of_another_type_is_malformed() {
    let (client, mut server) = with_scripted_server().await;
    assert!(client.request_within(Ack, BRIEFLY).await.is_err());
    server.send(r#"{"type":"Ack","re":1,"body":{}}"#).await;
    let answer = async {
        while server.frame().await["id"] != 2 {}
        server.send(r#"{"type":"Tick","re":2,"body":{}}"#).await;
    };
    let malformed = ConnectorError::Malformed(r#"expected Ack, got "Tick""#.into());
    assert_eq!(tokio::join!(client.request(Ack), answer).0, Err(malformed));
    assert_eq!(client.unread(), 0);
}

#[tokio::test]
async fn a_server_that_vanishes_fails_the_open_request_with_1006() {
    let (client, mut server) = with_scripted_server().await;
    let vanish = async move { server.frame().await };
    assert_eq!(tokio::join!(client.request(Ack), vanish).0, Err(ConnectorError::Closed(1006)));
}

#[tokio::test]
async fn a_frame_that_cannot_be_read_drops_the_connection() {
    let (client, mut server) = with_scripted_server().await;
    server.send("hello").await;
    assert_eq!(server.rest().await, (vec![], 1006));
    assert!(matches!(client.send(Ack).await, Err(ConnectorError::Malformed(_))));
}

#[tokio::test]
async fn more_unread_pushes_than_it_keeps_drop_the_connection() {
    let (client, mut server) = with_scripted_server().await;
    let push = format!(r#"{{"type":"Tick","body":"{}"}}"#, "x".repeat(8 << 20));
    for _ in 0..8 {
        server.send(&push).await;
    }
    assert_eq!(client.closed(PATIENCE).await, Err(ConnectorError::Overflow));
    assert_eq!(server.rest().await, (vec![], 1006));
}
