//! TLS, a mounted route, and a transport of the application's own.

use std::net::Ipv4Addr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use axum::Router;
use axum::extract::ws::Message;
use callboard::gateway::{Connector, ConnectorError};
use callboard::prelude::*;
use futures_util::{Sink, Stream};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};

use crate::raw_client::{RawClient, request};
use crate::rig::{Ack, PATIENCE, Rig, soon};

#[tokio::test]
async fn wss_serves_those_who_trust_its_certificate() {
    let rig = Rig::start().await;
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    #[expect(
        deprecated,
        reason = "ring has no post-quantum algorithms, which a test can do without"
    )]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ServerConfig::builder_with_provider(Arc::clone(&ring));
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = tls.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
    let listener = rig.gateway.listen_tls((Ipv4Addr::LOCALHOST, 0).into(), tls).await.unwrap();
    let dial = |roots| {
        let tls = ClientConfig::builder_with_provider(Arc::clone(&ring));
        let tls = tls.with_safe_default_protocol_versions().unwrap();
        let tls = tls.with_root_certificates(roots).with_no_client_auth();
        Connector::dial(&listener.url()).tls(tls).connect()
    };

    let _never_shakes_hands = TcpStream::connect(listener.address()).await.unwrap();
    let plain = Connector::connect(&format!("ws://{}", listener.address())).await;
    let system_roots = Connector::connect(&listener.url()).await;
    for refused in [plain, system_roots, dial(RootCertStore::empty()).await] {
        assert!(matches!(refused, Err(ConnectorError::Connect(_))), "{refused:?}");
    }
    let mut roots = RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    let client = dial(roots).await.unwrap();
    assert_eq!(client.request(Ack).await, Ok(Ack));
    rig.edge.leave().await;
    assert_eq!(client.closed(PATIENCE).await, Ok(1001));
}

#[tokio::test]
async fn a_mounted_route_serves_until_its_node_leaves() {
    let rig = Rig::start().await;
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let url = format!("ws://{}/stream", socket.local_addr().unwrap());
    let router = Router::new().route("/stream", rig.gateway.route());
    tokio::spawn(axum::serve(socket, router).into_future());

    let mut client = RawClient::connect(&url).await.unwrap();
    client.expect_healthy().await;
    assert_eq!(tokio::join!(rig.edge.leave(), client.rest()).1, (vec![], 1001));
    assert_eq!(RawClient::connect(&url).await.unwrap_err(), (503, "Unavailable".into()));
}

/// A transport that brings these frames and then ends, and notes what is written to it.
struct Scripted {
    incoming: std::vec::IntoIter<Message>,
    written: Arc<Mutex<Vec<Message>>>,
}

impl Stream for Scripted {
    type Item = Result<Message, axum::Error>;

    fn poll_next(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        Poll::Ready(self.incoming.next().map(Ok))
    }
}

impl Sink<Message> for Scripted {
    type Error = ();

    fn poll_ready(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), ()>> {
        Poll::Ready(Ok(()))
    }

    fn start_send(self: Pin<&mut Self>, message: Message) -> Result<(), ()> {
        self.written.lock().unwrap().push(message);
        Ok(())
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), ()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), ()>> {
        Poll::Ready(Ok(()))
    }
}

#[tokio::test]
async fn an_attached_transport_is_served_to_its_end_unless_the_node_has_left() {
    let (rig, written) = (Rig::start().await, Arc::default());
    let transport = || {
        let join = Message::text(request("Join", 1, json!({"room": "a"})).to_string());
        Scripted { incoming: vec![join].into_iter(), written: Arc::clone(&written) }
    };
    assert_eq!(soon(rig.gateway.attach((), transport())).await, Ok(()));
    let joined = Message::text(r#"{"type":"Joined","re":1,"body":{"new":true}}"#);
    assert_eq!(*written.lock().unwrap(), [joined]);
    rig.journal.expect(&["bound", "disconnected"]).await;

    rig.edge.leave().await;
    assert_eq!(rig.gateway.attach((), transport()).await, Err(Fault::ShuttingDown));
    assert_eq!(rig.gateway.sessions(), 0);
}
