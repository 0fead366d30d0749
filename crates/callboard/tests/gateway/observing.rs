//! Traces at the edge, the metrics of sessions, and the routes for operators.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use callboard::cluster::NodeState;
use callboard::gateway::Limits;
use callboard::observe::Monitor;
use callboard::prelude::*;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::observed::Metrics;
use crate::raw_client::{RawClient, request};
use crate::rig::*;

const TRACE: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

/// The `traceparent` of the push that a frame with this one causes.
async fn echoed(client: &mut RawClient, traceparent: Value) -> Value {
    let mut play = request("Play", 1, json!({"room": "a", "before": 1, "after": 0}));
    play["traceparent"] = traceparent;
    client.send(play).await;
    let (mut push, reply) = (client.frame().await, client.frame().await);
    assert_eq!([&push["type"], &reply["type"]], ["Tick", "Ack"]);
    push["traceparent"].take()
}

#[tokio::test]
async fn a_shared_trace_goes_from_a_frame_to_its_pushes_and_a_bad_one_is_ignored() {
    let rig = Rig::with(|gateway| gateway.share_traces()).await;
    let mut client = rig.member("a").await;
    assert_eq!(echoed(&mut client, json!(TRACE)).await, TRACE);
    for bad in [json!(null), json!(7), json!(format!("{TRACE}\",\"body\":\""))] {
        assert_eq!(echoed(&mut client, bad).await, Value::Null);
    }
}

#[tokio::test]
async fn clients_see_no_trace_unless_the_gateway_shares_them() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    TRACE.parse::<callboard::observe::Traceparent>().unwrap().scope(rig.shout("a", 0)).await;
    assert_eq!(client.frame().await, json!({"type": "Tick", "body": {"n": 1, "padding": ""}}));
}

#[tokio::test]
async fn sessions_are_counted_with_the_reason_for_each_end_and_refusal() {
    let metrics = Metrics::new();
    let rig = Rig::limited(Limits { sessions: 3, ..Limits::default() }).await;
    let open = || metrics.value("callboard_sessions", &["edge"]);
    assert_eq!(open(), Some(0.0));
    let (mut older, vanishing) = (rig.member("a").await, rig.client().await);
    let mut newer = rig.member("a").await;
    assert_eq!(RawClient::connect(rig.listener.url()).await.unwrap_err().0, 503);
    assert_eq!(open(), Some(3.0));

    assert_eq!(older.rest().await.1, 4001);
    newer.0.close(None).await.unwrap();
    drop((older, vanishing));
    until(|| open() == Some(0.0)).await;
    for reason in ["superseded", "client", "lost"] {
        assert_eq!(
            metrics.value("callboard_sessions_closed_total", &[reason]),
            Some(1.0),
            "{reason}"
        );
    }
    assert_eq!(metrics.value("callboard_sessions_refused_total", &["full"]), Some(1.0));
}

/// Serves `routes`, and gives what fetches the status and the body at a path.
async fn serve(routes: Router) -> impl AsyncFn(&str) -> String {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap();
    tokio::spawn(axum::serve(socket, routes).into_future());
    async move |path| {
        let (mut server, mut response) =
            (TcpStream::connect(address).await.unwrap(), String::new());
        server.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
        soon(server.read_to_string(&mut response)).await.unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        format!("{} {}", head.split(' ').nth(1).unwrap(), body.trim_end())
    }
}

#[tokio::test]
async fn a_node_is_ready_while_it_serves_and_healthy_until_it_has_ended() {
    let monitor = Monitor::new();
    let get = serve(monitor.health_routes()).await;
    let both = async || [get("/healthz").await, get("/readyz").await];
    assert_eq!(both().await, ["200 ok", "503 nothing has started"]);

    let builder = Cluster::embedded().node("a");
    monitor.watch_node(builder.node());
    assert_eq!(both().await, ["200 ok", "503 \"a\" is Starting"]);
    let node = builder.start().await.unwrap();
    assert_eq!(both().await, ["200 ok", "200 ok"]);

    // A client that has yet to answer its close keeps the node Draining.
    let gateway = callboard::gateway::Gateway::anonymous(&node).build();
    let mut client = RawClient::connect(gateway.listen(0).await.unwrap().url()).await.unwrap();
    let leaving = node.clone();
    let left = tokio::spawn(async move { leaving.leave().await });
    node.reached(NodeState::Draining).await;
    assert_eq!(both().await, ["200 ok", "503 \"a\" is Draining"]);
    assert_eq!((client.rest().await.1, left.await.unwrap()), (1001, NodeState::Left));
    assert_eq!(both().await, ["503 \"a\" is Left"; 2]);
}

#[tokio::test]
async fn a_node_whose_system_has_shut_down_is_neither_healthy_nor_ready() {
    let (monitor, node) = (Monitor::new(), Cluster::embedded().node("a").start().await.unwrap());
    let get = serve(monitor.ready_when("cache", || true).health_routes()).await;
    assert_eq!(get("/readyz").await, "503 nothing has started");
    monitor.watch_node(&node);
    node.system().shutdown().await;
    assert_eq!(get("/healthz").await, "503 \"a\" has shut down");
    assert_eq!(get("/readyz").await, "503 \"a\" is shutting down");
}

#[tokio::test]
async fn a_system_and_a_condition_each_give_their_reason() {
    let (monitor, system, is_warm) =
        (Monitor::new(), System::new(), Arc::new(AtomicBool::new(false)));
    let asked = Arc::clone(&is_warm);
    monitor.watch_system(&system).ready_when("cache", move || asked.load(Ordering::Relaxed));
    let get =
        serve(monitor.health_routes().merge(monitor.metrics_route(|| "up 1".to_owned()))).await;
    assert_eq!(get("/readyz").await, "503 \"cache\" is not ready");
    is_warm.store(true, Ordering::Relaxed);
    assert_eq!([get("/readyz").await, get("/metrics").await], ["200 ok", "200 up 1"]);
    system.shutdown().await;
    assert_eq!(get("/readyz").await, "503 \"local\" is shutting down");
    assert_eq!(get("/healthz").await, "503 \"local\" has shut down");
}
