//! The order of one connection's frames.

use serde_json::json;

use crate::raw_client::{note, request};
use crate::rig::Rig;

#[tokio::test(flavor = "multi_thread")]
async fn a_client_need_not_wait_for_its_bind() {
    let rig = Rig::start().await;
    let mut client = rig.client().await;
    let texts: Vec<_> = (0..500).map(|n| n.to_string()).collect();
    let notes = texts.iter().map(|text| note("a", text));
    client
        .pipeline([request("Join", 1, json!({"room": "a"}))].into_iter().chain(notes), None)
        .await;
    let expected: Vec<_> = ["bound"].into_iter().chain(texts.iter().map(String::as_str)).collect();
    rig.journal.expect(&expected).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn pushes_and_replies_arrive_as_the_actor_made_them() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    let play = |id| request("Play", id, json!({"room": "a", "before": 2, "after": 3}));
    client.pipeline((0..200).map(play), None).await;
    let mut ticks = 1..;
    for id in 0..200 {
        for place in 0..6 {
            let frame = client.frame().await;
            match place {
                2 => assert_eq!(frame["re"], id, "{frame}"),
                _ => assert_eq!(frame["body"]["n"], ticks.next().unwrap(), "{frame}"),
            }
        }
    }
}

#[tokio::test]
async fn errors_keep_their_place_among_replies() {
    let mut client = Rig::start().await.client().await;
    let name = |id| if id % 3 == 0 { "Unknown" } else { "Ack" };
    client.pipeline((0..300).map(|id| request(name(id), id, json!({}))), None).await;
    for id in 0..300 {
        let frame = client.frame().await;
        assert_eq!((&frame["re"], frame["type"] == "Error"), (&json!(id), id % 3 == 0));
    }
}

#[tokio::test]
async fn a_waiting_handler_holds_up_its_own_frames_but_no_push_and_no_other_client() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    client.pipeline([request("Hold", 1, json!({"room": "a"})), note("a", "early")], None).await;
    rig.journal.wait_for("holding").await;
    rig.client().await.expect_healthy().await;
    rig.shout("a", 0).await;
    assert_eq!(client.frame().await["type"], "Tick");
    rig.journal.expect(&["bound", "holding"]).await;
}

#[tokio::test]
async fn reading_stops_while_a_relay_waits_for_room_and_nothing_is_lost() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    rig.stall("a").await;
    // Enough to fill the mailbox, and then the link's credit for it.
    let texts: Vec<_> =
        (0..1064).map(|n| format!("{n}{}", " ".repeat(n / 1024 * 50_000))).collect();
    let last = request("Act", 1, json!({"what": "hang"}));
    let frames = texts.iter().map(|text| note("a", text)).chain([last]);
    let resume = async {
        rig.open_calls_become(1).await;
        rig.client().await.expect_healthy().await;
        assert_eq!(rig.journal.lines(), ["bound", "stall"]);
        rig.journal.write("resume");
    };
    tokio::join!(client.pipeline(frames, None), resume);
    rig.journal.wait_for("hanging").await;
    rig.journal.wait_for(texts.last().unwrap()).await;
    let notes = rig.journal.lines().into_iter().skip(3).filter(|line| line != "hanging");
    assert!(notes.eq(texts));
}
