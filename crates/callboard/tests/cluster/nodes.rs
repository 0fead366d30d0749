//! Starting, and finding peers.

use callboard::cluster::StartError;
use callboard::cluster::bus::{Bus, BusMessage};
use callboard::cluster::store::{Change, MemoryStore, Record, Table};
use futures_util::StreamExt;

use crate::world::*;

#[tokio::test(start_paused = true)]
async fn peers_learn_what_each_node_offers_and_no_handler_runs() {
    let world = World::default();
    let (_host, client) = world.host_and_client().await;
    let peers = client.peers().borrow().clone();
    let mut offers: Vec<_> =
        peers.iter().map(|it| (it.name(), it.hosts(Room), it.serves(Desk))).collect();
    offers.sort();
    assert_eq!(offers, [("a", true, true), ("client", false, false)]);
    assert_eq!(client.reached(NodeState::Serving).await, NodeState::Serving);
    assert_eq!(world.log.seen(), [Seen::Started]);
}

#[tokio::test(start_paused = true)]
async fn a_node_with_the_name_of_a_dead_one_inherits_nothing() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    host.fence();
    let namesake = world.host("a").await;
    client.finds(&id, IdState::Lost).await;
    assert_eq!(namesake.ask(&id, Locate).await, Err(Fault::Unavailable));
    assert_eq!(world.lives(), 1);
}

#[tokio::test(start_paused = true)]
async fn clusters_with_other_names_never_meet() {
    let (world, store) = (World::default(), MemoryStore::default());
    let [mut one, other] = ["one", "one-more"]
        .map(|name| Cluster::new(name, world.bus.clone(), store.clone()).node(name));
    world.equip(&mut one);
    let (one, other) = (one.start().await.unwrap(), other.start().await.unwrap());
    one.get_or_create(&Room::id("r"), Welcome::Accept).await.unwrap();
    advance(5 * SECOND).await;
    assert_eq!([&one, &other].map(|node| node.peers().borrow().len()), [1, 1]);
    assert_eq!(other.state_of(&Room::id("r")).await, Ok(IdState::Missing));
}

#[tokio::test(start_paused = true)]
async fn a_node_with_another_codec_is_never_linked_and_is_not_taken_for_dead() {
    let world = World::default();
    let (_host, _client, id) = world.with_room().await;
    let stranger = World { codec: Codec::MessagePack, ..world.clone() }.host("stranger").await;
    advance(5 * SECOND).await;
    assert_eq!(stranger.peers().borrow().len(), 1);
    assert_eq!(stranger.ask(&id, Locate).await, Err(Fault::Unavailable));
    assert_eq!(stranger.release(&id).await, Ok(false));
}

#[tokio::test(start_paused = true)]
async fn a_node_with_another_protocol_is_never_linked_and_keeps_its_actors() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    let leases = world.disk.with(|disk| disk.list(Table::Leases));
    let text = |lease: &Record| String::from_utf8(lease.value.to_vec()).unwrap();
    let (key, lease) = leases.iter().find(|(_, it)| text(it).contains(r#""name":"a""#)).unwrap();
    let later = text(lease).replace(r#""protocol":2"#, r#""protocol":3"#);
    assert_ne!(later, text(lease));
    host.fence();
    let rewrite = Change::Lease(later.into(), HOUR);
    world.disk.with(|disk| disk.write((Table::Leases, key.clone(), Some(lease.version), rewrite)));

    let newcomer = world.host("b").await;
    advance(2 * LEASE).await;
    assert_eq!([&client, &newcomer].map(|node| node.peers().borrow().len()), [2, 2]);
    assert_eq!(newcomer.state_of(&id).await, Ok(IdState::Ready));
    assert_eq!(newcomer.ask(&id, Locate).await, Err(Fault::Unavailable));
    assert_eq!(newcomer.release(&id).await, Ok(false));
}

#[tokio::test(start_paused = true)]
async fn a_packet_of_another_protocol_is_counted_and_skipped() {
    let world = World::default();
    let mut traffic = world.bus.subscribe("callboard.test.link.*").await.unwrap();
    let (host, client, id) = world.with_room().await;
    let packet = traffic.next().await.unwrap();
    let later = [&[packet.payload[0] + 1], &packet.payload[1..]].concat();
    world.bus.publish(BusMessage::new(packet.subject, later)).await.unwrap();
    until(|| host.bad_frames() + client.bad_frames() == 1).await;
    assert_eq!(client.locate(&id).await.node, "a");
}

#[tokio::test(start_paused = true)]
async fn a_lease_is_renewed_every_two_seconds() {
    let world = World::default();
    let host = world.host("a").await;
    let before = world.disk.with(|disk| disk.writes());
    advance(61 * SECOND).await;
    assert_eq!(world.disk.with(|disk| disk.writes()) - before, 30);
    assert_eq!(host.state(), NodeState::Serving);
}

#[tokio::test(start_paused = true)]
async fn a_silent_bus_takes_a_link_down_and_proves_no_death() {
    for line in [Line::Cut, Line::Deaf] {
        let world = World::default();
        let (host, client, id) = world.with_room().await;
        host.bus.line.set(line);
        let ((), seconds) = timed(client.sees(1)).await;
        assert!((2..=4).contains(&seconds), "{seconds}");
        advance(2 * LEASE).await;
        assert_eq!(client.state_of(&id).await, Ok(IdState::Ready));
        host.bus.line.set(Line::Sound);
        assert_eq!(client.locate(&id).await.node, "a");
    }
}

#[tokio::test(start_paused = true)]
async fn peers_learn_of_a_death_within_a_second_of_the_store() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    host.fence();
    let expired = async {
        until(|| world.disk.with(|disk| disk.list(Table::Leases).len()) == 1).await;
        Instant::now()
    };
    let (answer, expired) = join(client.ask(&id, Locate), expired).await;
    assert_eq!(answer, Err(Fault::Unavailable));
    assert!(expired.elapsed() <= SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_short_outage_of_the_store_stops_nothing_that_is_warm() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    for access in [Access::Failing, Access::Hanging] {
        host.store.access.set(access);
        client.store.access.set(access);
        advance(7 * SECOND).await;
        assert_eq!(client.locate(&id).await.node, "a");
        host.store.access.set(Access::Sound);
        client.store.access.set(Access::Sound);
        advance(LEASE).await;
    }
    assert_eq!([host.state(), client.state()], [NodeState::Serving; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_node_says_why_it_will_not_start() {
    let world = World::default();
    let misnamed = Cluster::new("a.b", world.bus.clone(), MemoryStore::default()).node("a");
    assert_eq!(misnamed.start().await.err(), Some(StartError::ClusterName("a.b".into())));

    let (builder, member) = world.prepare("a", System::builder());
    member.bus.max_payload.set(Some(512 * 1024));
    assert_eq!(builder.start().await.err(), Some(StartError::BusTooSmall(512 * 1024)));

    let (mut builder, _) = world.prepare("a", System::builder());
    world.equip(&mut builder);
    world.add_kind(&mut builder, Room);
    assert_eq!(builder.start().await.err(), Some(StartError::Duplicate("room")));

    let (builder, member) = world.prepare("a", System::builder());
    member.store.access.set(Access::Hanging);
    assert_eq!(builder.start().await.err(), Some(StartError::NoLease));
    assert_eq!(member.state(), NodeState::Fenced);
}

#[tokio::test(start_paused = true)]
async fn a_call_made_before_the_start_waits_for_it() {
    let world = World::default();
    let (_host, _client, id) = world.with_room().await;
    let (builder, early) = world.prepare("early", System::builder());
    let start = async {
        advance(SECOND).await;
        builder.start().await.unwrap()
    };
    assert_eq!(join(early.locate(&id), start).await.0.node, "a");
}
