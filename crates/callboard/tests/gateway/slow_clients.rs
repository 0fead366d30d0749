//! Clients that do not read.

use std::time::Duration;

use callboard::gateway::Limits;
use futures_util::SinkExt;
use tokio_tungstenite::tungstenite::Message;

use crate::raw_client::RawClient;
use crate::rig::{Rig, soon};

const BIG: usize = 200_000;
/// Leaves only the limit under test in play.
fn roomy() -> Limits {
    let (bytes, time) = (usize::MAX, Duration::MAX);
    Limits { queued_bytes: bytes, queued_bytes_in_all: bytes, write_stall: time, ..<_>::default() }
}

/// Pushes to the room `slow` until its session has ended, while `quick` keeps being served.
async fn overwhelm(rig: &Rig, quick: &mut RawClient) {
    let pushing = async {
        loop {
            rig.shout("slow", BIG).await;
            rig.shout("quick", 0).await;
            assert_eq!(quick.frame().await["type"], "Tick");
        }
    };
    tokio::select! {
        () = rig.journal.wait_for("disconnected") => {}
        () = pushing => {}
    }
}

async fn expect_4002_under(limits: Limits) {
    let rig = Rig::limited(limits).await;
    let (mut slow, mut quick) = (rig.member("slow").await, rig.member("quick").await);
    overwhelm(&rig, &mut quick).await;
    let (ticks, code) = slow.rest().await;
    assert_eq!(code, 4002);
    assert!(ticks.iter().zip(1..).all(|(tick, n)| tick["body"]["n"] == n), "there was a gap");
    rig.shout("quick", 0).await;
    assert_eq!(quick.frame().await["type"], "Tick");
}

#[tokio::test]
async fn a_full_queue_closes_with_4002_and_no_other_client_waits() {
    expect_4002_under(Limits { queued_bytes: Limits::default().queued_bytes, ..roomy() }).await;
}

#[tokio::test]
async fn the_longest_queue_pays_for_the_gateways_budget() {
    expect_4002_under(Limits { queued_bytes_in_all: 3 * BIG, ..roomy() }).await;
}

#[tokio::test]
async fn a_client_that_will_not_even_take_its_close_is_dropped() {
    let rig = Rig::limited(Limits { write_stall: Duration::from_millis(100), ..roomy() }).await;
    let (_slow, mut quick) = (rig.member("slow").await, rig.member("quick").await);
    overwhelm(&rig, &mut quick).await;
    rig.sessions_become(1).await;
}

#[tokio::test]
async fn a_client_that_keeps_up_may_receive_far_more_than_either_budget() {
    let limits = Limits { queued_bytes: 2 * BIG, queued_bytes_in_all: 2 * BIG, ..roomy() };
    let rig = Rig::limited(limits).await;
    let mut client = rig.member("a").await;
    for n in 1..=10 {
        rig.shout("a", BIG).await;
        assert_eq!(client.frame().await["body"]["n"], n);
    }
}

#[tokio::test]
async fn unread_pongs_count_towards_the_queue() {
    let rig = Rig::limited(Limits { queued_bytes: BIG, ..roomy() }).await;
    let mut client = rig.member("a").await;
    let pinging =
        async { while client.0.feed(Message::Ping(vec![0; 125].into())).await.is_ok() {} };
    tokio::select! {
        () = rig.journal.wait_for("disconnected") => {}
        () = soon(pinging) => panic!("the connection was dropped with no close"),
    }
    assert_eq!(client.rest().await, (vec![], 4002));
}
