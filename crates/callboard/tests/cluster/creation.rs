//! Ids, the Entry Spot and placement.

use callboard::cluster::store::{Change, Table};

use crate::world::*;

#[tokio::test(start_paused = true)]
async fn a_message_creates_nothing() {
    let world = World::default();
    let (_host, client) = world.host_and_client().await;
    let id = Room::id("r");
    assert_eq!(client.ask(&id, Locate).await, Err(Fault::NotFound));
    let bounced = client.tell(&id, Note(1)).await.unwrap_err();
    assert_eq!((bounced.fault, bounced.message), (Fault::NotFound, Note(1)));
    assert_eq!((client.state_of(&id).await, world.lives()), (Ok(IdState::Missing), 0));
    client.create(&id).await;
    assert_eq!(client.locate(&id).await.node, "a");
}

#[tokio::test(start_paused = true)]
async fn every_key_and_kind_has_an_actor_of_its_own() {
    let world = World::default();
    let (host, client) = world.host_and_client().await;
    let longest = "é".repeat(256);
    let keys = ["a", "A", "a.b", "a b", "*", ">", "a.>", "$a", "\0", "é", "e\u{301}", &longest];
    for key in keys {
        let actor = client.create(&Room::id(key)).await;
        assert_eq!(host.locate(&Room::id(key)).await.incarnation, actor.incarnation());
    }
    client.create(&Standby::id("a")).await;
    assert_eq!(world.lives(), keys.len() + 1);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_empty_or_too_long_is_refused() {
    let (_host, client) = World::default().host_and_client().await;
    for key in [String::new(), "k".repeat(513)] {
        let created = client.get_or_create(&Room::id(&*key), Welcome::Accept).await;
        assert_eq!(created.err(), Some(CreateError::InvalidKey));
        assert_eq!(client.ask(&Cart::id(key), Locate).await, Err(Fault::NotFound));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rejection_or_a_panic_leaves_the_id_missing() {
    let (_host, client) = World::default().host_and_client().await;
    let id = Room::id("r");
    let rejected = CreateError::Rejected("no r".to_owned());
    for (input, error) in [(Welcome::Reject, rejected), (Welcome::Panic, Fault::Internal.into())] {
        assert_eq!(client.get_or_create(&id, input).await.err(), Some(error));
        assert_eq!(client.state_of(&id).await, Ok(IdState::Missing));
    }
    assert!(client.get_or_create(&id, Welcome::Accept).await.unwrap().created);
    assert!(!client.get_or_create(&id, Welcome::Reject).await.unwrap().created);
}

#[tokio::test(start_paused = true)]
async fn when_the_winner_is_rejected_the_others_race_with_their_own_input() {
    let (host, client) = World::default().host_and_client().await;
    // Each write now takes a while, so the second caller finds the first one's claim.
    host.store.access.set(Access::Unanswered);
    let id = Room::id("r");
    let second = async {
        client.finds(&id, IdState::Creating).await;
        client.get_or_create(&id, Welcome::Accept).await
    };
    let (first, second) = join(client.get_or_create(&id, Welcome::Reject), second).await;
    assert_eq!(first.err(), Some(CreateError::Rejected("no r".into())));
    assert!(second.unwrap().created);
}

#[tokio::test(start_paused = true)]
async fn placement_rotates_over_the_hosts_and_the_caller_is_one() {
    let world = World::default();
    let (a, _b, _c) = (world.host("a").await, world.host("b").await, world.host("c").await);
    let _client = world.client(3).await;
    a.sees(4).await;
    let mut nodes = Vec::new();
    for key in 0..6 {
        nodes.push(a.locate(a.create(&Room::id(key.to_string())).await.id()).await.node);
    }
    nodes.sort();
    assert_eq!(nodes, ["a", "a", "b", "b", "c", "c"]);
}

#[tokio::test(start_paused = true)]
async fn a_creation_waits_for_a_host_until_its_deadline() {
    let world = World::default();
    let (client, id) = (world.client(0).await, Room::id("r"));
    let (created, seconds) = timed(client.get_or_create(&id, Welcome::Accept)).await;
    assert_eq!((created.err(), seconds), (Some(Fault::Unavailable.into()), 30));
    let late = async {
        advance(10 * SECOND).await;
        world.host("late").await
    };
    join(client.create(&id), late).await;
    assert_eq!(client.locate(&id).await.node, "late");
}

#[tokio::test(start_paused = true)]
async fn full_nodes_are_skipped_until_all_are_full() {
    let world = World { max_actors: Some(1), ..World::default() };
    let _small = world.host("small").await;
    let _large = World { max_actors: Some(3), ..world.clone() }.host("large").await;
    let client = world.client(2).await;
    let ids = ["1", "2", "3", "4"].map(Room::id);
    let actors = join_all(ids.iter().map(|id| client.create(id))).await;
    let refused = client.get_or_create(&Room::id("5"), Welcome::Accept).await;
    assert_eq!(refused.err(), Some(Fault::CapacityExceeded.into()));
    assert_eq!(client.create(&ids[0]).await, actors[0]);
    client.stop(&actors[0]).await.unwrap();
    client.create(&Room::id("5")).await;
}

#[tokio::test(start_paused = true)]
async fn a_node_whose_system_is_full_is_full() {
    let world = World::default();
    let (mut builder, host) = world.prepare("a", System::builder().max_actors(1));
    world.add_kind(&mut builder, Room);
    builder.start().await.unwrap();
    host.create(&Room::id("1")).await;
    let refused = host.get_or_create(&Room::id("2"), Welcome::Accept).await;
    assert_eq!(refused.err(), Some(Fault::CapacityExceeded.into()));
    assert_eq!(host.state_of(&Room::id("2")).await, Ok(IdState::Missing));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_does_not_undo_a_creation() {
    let (host, client) = World::default().host_and_client().await;
    let id = Room::id("r");
    host.store.access.set(Access::ActorWritesLeft(1));
    let created = client.get_or_create(&id, Welcome::Accept).await;
    assert_eq!(created.err(), Some(Fault::DeadlineExceeded.into()));
    assert_eq!(client.state_of(&id).await, Ok(IdState::Creating));
    assert_eq!(client.ask(&id, Locate).await, Err(Fault::NotFound));
    host.store.access.set(Access::Sound);
    client.finds(&id, IdState::Ready).await;
    assert_eq!(client.locate(&id).await.node, "a");
}

#[tokio::test(start_paused = true)]
async fn a_claim_whose_run_has_died_counts_as_missing() {
    let world = World::default();
    let ((host, client), id) = (world.host_and_client().await, Room::id("r"));
    host.store.access.set(Access::ActorWritesLeft(1));
    let second = async {
        client.finds(&id, IdState::Creating).await;
        host.fence();
        world.host("b").await.get_or_create(&id, Welcome::Accept).await
    };
    let (first, second) = join(client.get_or_create(&id, Welcome::Accept), second).await;
    assert_eq!(first.err(), Some(Fault::Unavailable.into()));
    assert!(second.unwrap().created);
    assert_eq!(world.lives(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_record_that_cannot_be_read_is_an_error_and_is_left_alone() {
    let world = World::default();
    let (host, _client, id) = world.with_room().await;
    let (key, record) = world.disk.with(|disk| disk.list(Table::Actors)).remove(0);
    let damage = (Table::Actors, key, Some(record.version), Change::Put("{}".into()));
    world.disk.with(|disk| disk.write(damage));
    assert_eq!(host.ask(&id, Locate).await, Err(Fault::Protocol));
    assert_eq!(host.release(&id).await, Err(Fault::Protocol));
    assert_eq!(host.get_or_create(&id, Welcome::Accept).await.err(), Some(Fault::Protocol.into()));
}
