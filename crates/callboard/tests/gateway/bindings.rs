//! Which session an actor is bound to, and how each side learns that it has ended.

use callboard::DEFAULT_TIMEOUT;
use callboard::cluster::IdState;
use callboard::gateway::Session;
use serde_json::json;

use crate::raw_client::{RawClient, note, request};
use crate::rig::{Ack, Note, Part, Rig, Room, Shout, fast_forward, room};

/// A client whose bind waits in the mailbox of the stalled room `a`.
async fn waiting_to_join(rig: &Rig) -> RawClient {
    rig.stall("a").await;
    let mut client = rig.client().await;
    client.send(request("Join", 1, json!({"room": "a"}))).await;
    rig.open_calls_become(1).await;
    // That call may have been the handler's lookup, which this one cannot overtake.
    rig.edge.get_or_create(&room("a"), ()).await.unwrap();
    rig.open_calls_become(1).await;
    client
}

#[tokio::test]
async fn a_bind_that_times_out_is_undone() {
    let rig = Rig::start().await;
    let mut client = waiting_to_join(&rig).await;
    fast_forward(tokio::time::sleep(DEFAULT_TIMEOUT)).await;
    assert_eq!(client.frame().await["body"]["code"], "DeadlineExceeded");
    rig.journal.write("resume");
    rig.journal.expect(&["stall", "resume", "bound", "disconnected"]).await;
    assert_eq!(client.ask("Hold", json!({"room": "a"})).await["code"], "NotBound");
}

#[tokio::test]
async fn relays_that_queue_behind_a_newer_bind_never_reach_the_actor() {
    let rig = Rig::start().await;
    let mut old = rig.member("a").await;
    let mut new = waiting_to_join(&rig).await;
    old.pipeline([note("a", "from the old"), request("Hold", 2, json!({"room": "a"}))], None).await;
    rig.open_calls_become(2).await;
    rig.journal.write("resume");
    let error =
        json!({"type": "Error", "re": 2, "body": {"code": "NotBound", "message": "not bound"}});
    assert_eq!(old.rest().await, (vec![error], 4001));
    assert_eq!(new.frame().await["body"]["new"], true);
    new.send(note("a", "from the new")).await;
    rig.journal.expect(&["bound", "stall", "resume", "bound", "from the new"]).await;
    assert_eq!(rig.host.system().leftovers(), 2);
}

#[tokio::test]
async fn a_repeated_bind_runs_no_hook_and_says_so() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    assert_eq!(client.ask("Join", json!({"room": "a"})).await, json!({"new": false}));
    client.send(note("a", "hi")).await;
    rig.journal.expect(&["bound", "hi"]).await;
}

#[tokio::test]
async fn a_session_binds_up_to_1024_actors() {
    let rig = Rig::start().await;
    let mut client = rig.client().await;
    let join = |n: u32| request("Join", n, json!({"room": n.to_string()}));
    client.pipeline((0..=1024).map(join), None).await;
    for _ in 0..1024 {
        assert_eq!(client.frame().await["body"]["new"], true);
    }
    assert_eq!(client.frame().await["body"]["code"], "CapacityExceeded");
}

#[tokio::test]
async fn the_newer_connection_keeps_the_binding_when_the_old_socket_closes_later() {
    let rig = Rig::start().await;
    let mut old = rig.member("a").await;
    let mut new = rig.member("a").await;
    rig.shout("a", 0).await;
    old.send(note("a", "from the old")).await;
    assert_eq!(old.rest().await.1, 4001);
    drop(old);
    rig.sessions_become(1).await;
    rig.shout("a", 0).await;
    assert_eq!(new.frame().await["body"]["n"], 1);
    assert_eq!(new.frame().await["body"]["n"], 2);
    new.send(note("a", "from the new")).await;
    rig.journal.expect(&["bound", "bound", "from the new"]).await;
}

#[tokio::test]
async fn an_unbind_ends_one_binding_and_leaves_the_connection() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    client.send(json!({"type": "Part", "body": {"room": "a"}})).await;
    rig.journal.expect(&["bound", "disconnected"]).await;
    assert_eq!(client.ask("Hold", json!({"room": "a"})).await["code"], "NotBound");
}

#[tokio::test]
async fn a_push_with_no_binding_bounces_and_is_not_replayed() {
    let rig = Rig::start().await;
    drop(rig.member("a").await);
    rig.journal.wait_for("disconnected").await;
    rig.shout("a", 0).await;
    let mut client = rig.member("a").await;
    rig.shout("a", 0).await;
    assert_eq!(client.frame().await["body"]["n"], 2);
    rig.journal.expect(&["bound", "disconnected", "bounced: not bound", "bound"]).await;
}

#[tokio::test]
async fn an_old_reference_cannot_be_bound() {
    let rig = Rig::with(|gateway| {
        gateway.on_request(async |session: Session, _: Shout| {
            let old = session.node().get_or_create(&room("a"), ()).await?.actor;
            session.node().stop(&old).await?;
            session.node().get_or_create(&room("a"), ()).await?;
            session.bind(&old).await?;
            Ok(Ack)
        })
    })
    .await;
    let mut client = rig.client().await;
    let error = client.ask("Shout", json!(0)).await;
    assert_eq!(error, json!({"code": "Unavailable", "message": "unavailable"}));
    assert_eq!(client.ask("Hold", json!({"room": "a"})).await["code"], "NotBound");
}

#[tokio::test]
async fn an_actor_that_stops_or_panics_closes_its_session_with_4003() {
    let rig = Rig::start().await;
    let (mut stopped, mut panicked) = (rig.member("a").await, rig.member("b").await);
    rig.stop("a").await;
    rig.host.tell(&room("b"), Note { room: "b".into(), text: "panic".into() }).await.unwrap();
    assert_eq!(stopped.rest().await, (vec![], 4003));
    assert_eq!(panicked.rest().await, (vec![], 4003));
}

#[tokio::test]
async fn a_lost_actor_fails_the_pending_relay_and_then_closes_with_4003() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    client.send(request("Hold", 9, json!({"room": "a"}))).await;
    rig.journal.wait_for("holding").await;
    rig.host.fence();
    fast_forward(rig.open_calls_become(0)).await;
    let body = json!({"code": "Unavailable", "message": "unavailable"});
    assert_eq!(client.rest().await, (vec![json!({"type": "Error", "re": 9, "body": body})], 4003));
    assert_eq!(rig.edge.state_of(&room("a")).await, Ok(IdState::Lost));
}

#[tokio::test]
async fn an_application_may_outlive_an_actor_but_the_binding_does_not_move() {
    let rig = Rig::with(|gateway| {
        gateway.on_actor_gone(async |session, gone| {
            session.push(&Part { room: gone.id(Room).unwrap().key().into() }).unwrap();
        })
    })
    .await;
    let mut client = rig.member("a").await;
    rig.stop("a").await;
    assert_eq!(client.frame().await, json!({"type": "Part", "body": {"room": "a"}}));
    rig.host.get_or_create(&room("a"), ()).await.unwrap();
    assert_eq!(client.ask("Hold", json!({"room": "a"})).await["code"], "NotBound");
    assert_eq!(client.ask("Join", json!({"room": "a"})).await["new"], true);
}

#[tokio::test]
async fn the_death_of_a_gateway_disconnects_its_actors_which_live_on() {
    let rig = Rig::start().await;
    let mut client = rig.member("a").await;
    rig.edge.fence();
    assert_eq!(client.rest().await, (vec![], 1001));
    fast_forward(rig.journal.expect(&["bound", "disconnected"])).await;
    assert_eq!(rig.host.state_of(&room("a")).await, Ok(IdState::Ready));
}
