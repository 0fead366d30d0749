//! Every way in which a connection ends.

use std::time::Duration;

use callboard::cluster::NodeState;
use callboard::gateway::Limits;
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};

use crate::raw_client::{note, request};
use crate::rig::{Rig, soon, until};

fn fragment(kind: Data, bytes: Vec<u8>, is_last: bool) -> Message {
    Message::Frame(Frame::message(bytes, OpCode::Data(kind), is_last))
}

#[tokio::test]
async fn what_came_before_the_clients_close_is_handled_and_answered() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    let frames = [note("a", "last"), request("Ack", 1, json!({})), request("No", 2, json!({}))];
    client.pipeline(frames, Some(Message::Close(None))).await;
    let (answers, code) = client.rest().await;
    let answered: Vec<_> = answers.iter().map(|frame| frame["re"].as_u64().unwrap()).collect();
    assert_eq!((answered, code), (vec![1, 2], 1005));
    rig.journal.expect(&["bound", "last", "disconnected"]).await;
    rig.sessions_become(0).await;
}

#[tokio::test]
async fn a_client_that_shuts_only_its_writing_half_is_still_answered() {
    let mut client = Rig::start().await.client().await;
    client.send(request("Ack", 1, json!({}))).await;
    client.tcp().shutdown().await.unwrap();
    assert_eq!(client.frame().await["re"], 1);
}

#[tokio::test]
async fn a_handler_that_closes_still_responds() {
    let mut client = Rig::start().await.client().await;
    client.send(request("Act", 1, json!({"what": "close"}))).await;
    assert_eq!(client.rest().await, (vec![json!({"type": "Ack", "re": 1, "body": {}})], 1000));
}

#[tokio::test]
async fn a_task_that_pushes_cannot_put_off_a_close_and_learns_of_it() {
    let rig = Rig::start().await;
    let mut client = rig.client().await;
    let act = |what| request("Act", 1, json!({"what": what}));
    client.pipeline([act("keep pushing"), act("close")], None).await;
    assert_eq!(client.rest().await.1, 1000);
    rig.journal.expect(&["stopped pushing"]).await;
}

#[tokio::test]
async fn a_frame_may_be_as_large_as_the_limit_and_no_larger() {
    let small = Limits { frame_bytes: 100, ..<_>::default() };
    for (rig, limit) in [(Rig::start().await, 65_536), (Rig::limited(small).await, 100)] {
        let mut client = rig.member("a").await;
        let padded = |size| {
            let frame = request("Ack", 1, json!({})).to_string();
            " ".repeat(size - frame.len()) + &frame
        };
        client.send(padded(limit)).await;
        client.send(padded(limit + 1)).await;
        let (answers, code) = client.rest().await;
        assert_eq!((answers.len(), code), (1, 1009));
        rig.journal.expect(&["bound", "disconnected"]).await;
    }
}

#[tokio::test]
async fn what_is_no_websocket_text_closes_that_connection_alone() {
    let rig = Rig::start().await;
    let mut bystander = rig.client().await;
    let half = || vec![b' '; 40_000];
    for (frames, code) in [
        (vec![fragment(Data::Text, half(), false), fragment(Data::Continue, half(), true)], 1009),
        (vec![fragment(Data::Text, vec![0xff], true)], 1007),
        (vec![fragment(Data::Continue, vec![], true)], 1002),
    ] {
        let mut client = rig.client().await;
        for frame in frames {
            client.0.send(frame).await.unwrap();
        }
        assert_eq!(client.rest().await, (vec![], code));
    }
    bystander.expect_healthy().await;
    rig.sessions_become(1).await;
}

#[tokio::test]
async fn a_reset_during_a_push_releases_the_binding_once_and_leaves_no_task() {
    let rig = Rig::start().await;
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    // The first connection starts whatever the nodes start lazily.
    let _first = rig.member("first").await;
    let before = tasks();
    let mut client = rig.member("a").await;
    rig.shout("a", 400_000).await;
    soon(client.tcp().readable()).await.unwrap();
    // Unread input turns the drop into a reset.
    drop(client);
    rig.sessions_become(1).await;
    until(|| tasks() <= before).await;
    rig.member("a").await.send(note("a", "again")).await;
    rig.journal.expect(&["bound", "bound", "disconnected", "bound", "again", "disconnected"]).await;
}

#[tokio::test]
async fn a_client_that_vanishes_during_a_hung_handler_does_not_linger() {
    let brief = Duration::from_millis(100);
    let rig =
        Rig::limited(Limits { silence: 10 * brief, write_stall: brief, ..<_>::default() }).await;
    let mut client = rig.member("a").await;
    rig.journal.wait_for("bound").await;
    client.send(request("Act", 1, json!({"what": "hang"}))).await;
    rig.journal.wait_for("hanging").await;
    drop(client);
    rig.journal.expect(&["bound", "hanging", "disconnected"]).await;
    rig.sessions_become(0).await;
}

#[tokio::test]
async fn a_client_lives_while_it_answers_pings_and_is_dropped_when_it_stops() {
    let rig = Rig::limited(Limits { silence: Duration::from_secs(1), ..<_>::default() }).await;
    let mut client = rig.member("a").await;
    for _ in 0..5 {
        assert!(soon(client.0.next()).await.unwrap().unwrap().is_ping());
    }
    client.expect_healthy().await;
    rig.journal.expect(&["bound", "disconnected"]).await;
    rig.sessions_become(0).await;
    assert_eq!(client.rest().await, (vec![], 1006));
}

#[tokio::test]
async fn a_ping_gets_its_pong() {
    let mut client = Rig::start().await.client().await;
    client.0.send(Message::Ping("x".into())).await.unwrap();
    assert_eq!(soon(client.0.next()).await.unwrap().unwrap(), Message::Pong("x".into()));
}

#[tokio::test]
async fn a_leave_answers_the_running_handler_closes_with_1001_and_stops_listening() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    client.send(request("Act", 5, json!({"what": "hang"}))).await;
    rig.journal.wait_for("hanging").await;
    let (state, (frames, code)) = tokio::join!(rig.edge.leave(), client.rest());
    assert_eq!((state, code, frames.len()), (NodeState::Left, 1001, 1));
    assert_eq!((&frames[0]["re"], &frames[0]["body"]["code"]), (&json!(5), &json!("Unavailable")));
    rig.journal.wait_for("disconnected").await;
    assert_eq!(rig.gateway.sessions(), 0);
    assert!(TcpStream::connect(rig.listener.address()).await.is_err());
}

#[tokio::test]
async fn a_client_that_never_reads_cannot_hold_up_a_leave() {
    let rig = Rig::limited(Limits { write_stall: Duration::MAX, ..<_>::default() }).await;
    let _deaf = rig.member("a").await;
    assert_eq!(rig.edge.leave().await, NodeState::Left);
}

#[tokio::test]
async fn never_is_a_valid_time_limit() {
    let never = Duration::MAX;
    let limits = Limits { write_stall: never, silence: never, handler: never, ..<_>::default() };
    Rig::limited(limits).await.member("a").await.expect_healthy().await;
}
