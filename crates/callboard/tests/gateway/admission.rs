//! Who gets a session.

use std::time::Duration;

use axum::http::request::Parts;
use callboard::gateway::{
    ClientError, Connector, ConnectorError, Gateway, Limits, Listener, Session,
};
use callboard::prelude::*;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::ClientRequestBuilder;

use crate::raw_client::RawClient;
use crate::rig::{Echo, Rig, soon};

async fn connect_with(to: &Listener, name: &str, value: &str) -> Result<RawClient, (u16, String)> {
    let request = ClientRequestBuilder::new(to.url().parse().unwrap());
    RawClient::connect(request.with_header(name, value)).await
}

/// Its `Echo` answers with the identity.
async fn guarded_gateway() -> Listener {
    let node = Cluster::embedded().node("edge").start().await.unwrap();
    let authenticate = async |request: Parts| match request.headers["authorization"].as_bytes() {
        b"good" => Ok("user-1"),
        b"panic" => panic!("a secret of the server"),
        b"hang" => std::future::pending().await,
        _ => Err(ClientError::forbidden("unknown token")),
    };
    let gateway = Gateway::authenticated(&node, authenticate)
        .on_request(async |session: Session<&'static str>, echo: Echo| {
            Ok(Echo { text: (*session.identity()).into(), ..echo })
        })
        .limits(Limits { handler: Duration::from_millis(50), ..<_>::default() });
    gateway.build().listen(0).await.unwrap()
}

#[tokio::test]
async fn handlers_see_the_identity_that_the_authenticator_made() {
    let mut client = connect_with(&guarded_gateway().await, "authorization", "good").await.unwrap();
    assert_eq!(client.ask("Echo", json!({"text": ""})).await["text"], "user-1");
}

#[tokio::test]
async fn an_authenticator_that_refuses_panics_or_hangs_gives_an_http_error() {
    let listener = guarded_gateway().await;
    for (token, status, code) in
        [("bad", 403, "Forbidden"), ("panic", 500, "Internal"), ("hang", 503, "DeadlineExceeded")]
    {
        let refusal = connect_with(&listener, "authorization", token).await.unwrap_err();
        assert_eq!(refusal, (status, code.into()));
    }
}

#[tokio::test]
async fn the_connector_sends_headers_and_reports_a_refusal() {
    let url = guarded_gateway().await.url();
    let dial = |token| Connector::dial(&url).header("Authorization", token).connect();
    assert!(dial("good").await.is_ok());
    let refusal = ConnectorError::Refused(ClientError::forbidden("unknown token"));
    assert_eq!(dial("bad").await.unwrap_err(), refusal);
    assert!(matches!(dial("a\nb").await, Err(ConnectorError::Connect(_))));
}

#[tokio::test]
async fn by_default_it_is_on_loopback_and_no_page_may_connect() {
    let rig = Rig::start().await;
    assert!(rig.listener.address().ip().is_loopback());
    let own = format!("http://{}", rig.listener.address());
    for origin in ["https://app.example", "null", "", &own] {
        let refusal = connect_with(&rig.listener, "origin", origin).await.unwrap_err();
        assert_eq!(refusal, (403, "Forbidden".into()));
    }
}

#[tokio::test]
async fn an_allowed_origin_must_match_whole() {
    let rig = Rig::with(|gateway| {
        gateway.allow_origin("https://App.example/").allow_origins(|it| it.ends_with(".test"))
    })
    .await;
    for (origin, allowed) in [
        ("https://app.example", true),
        ("https://any.test", true),
        ("http://app.example", false),
        ("https://app.example:8443", false),
        ("https://app.example.other.example", false),
    ] {
        assert_eq!(
            connect_with(&rig.listener, "origin", origin).await.is_ok(),
            allowed,
            "{origin}"
        );
    }
}

#[tokio::test]
async fn a_full_gateway_refuses_with_503_until_a_client_leaves() {
    let rig = Rig::limited(Limits { sessions: 1, ..<_>::default() }).await;
    let first = rig.client().await;
    let refusal = RawClient::connect(rig.listener.url()).await.unwrap_err();
    assert_eq!(refusal, (503, "CapacityExceeded".into()));
    drop(first);
    rig.sessions_become(0).await;
    rig.client().await.expect_healthy().await;
}

#[tokio::test]
async fn a_socket_that_never_upgrades_is_dropped() {
    let brief = Duration::from_millis(250);
    let rig = Rig::limited(Limits { silence: brief, handler: brief, ..<_>::default() }).await;
    for sent in ["", "GET / HTTP/1.1\r\nHost:", "GET / HTTP/1.1\r\nHost: a\r\n\r\n"] {
        let (mut socket, mut answer) =
            (TcpStream::connect(rig.listener.address()).await.unwrap(), String::new());
        socket.write_all(sent.as_bytes()).await.unwrap();
        soon(socket.read_to_string(&mut answer)).await.unwrap();
        assert_eq!(answer.starts_with("HTTP/1.1 400"), sent.ends_with("\r\n"), "{answer}");
    }
}

/// Other systems cut every backlog to about 128.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_storm_of_connections_waits_to_be_accepted() {
    let rig = Rig::start().await;
    // These block the only thread, so none is accepted before the last has connected.
    let connect =
        |_| std::net::TcpStream::connect_timeout(&rig.listener.address(), crate::rig::PATIENCE);
    let storm: Vec<_> = (0..300).map(connect).collect::<Result<_, _>>().expect("one was dropped");
    drop(storm);
    rig.client().await.expect_healthy().await;
}
