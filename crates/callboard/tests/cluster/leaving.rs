//! A node that leaves in good order.

use callboard::cluster::store::Table;

use crate::world::*;

#[tokio::test(start_paused = true)]
async fn a_leave_finishes_the_mail_and_leaves_nothing_in_the_store() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    client.send(&id, [Order::Doze(2 * SECOND)].into_iter().chain((0..3000).map(Note))).await;
    advance(SECOND).await;
    assert_eq!(host.leave().await, NodeState::Left);
    assert_eq!(world.log.notes(), Vec::from_iter(0..3000));
    assert_eq!(client.ask(&id, Locate).await, Err(Fault::NotFound));
    assert_eq!(host.try_send(&id, Note(0)).await, Err(Fault::ShuttingDown));
    assert_eq!(client.leave().await, NodeState::Left);
    assert_eq!(
        world.disk.with(|disk| [Table::Leases, Table::Actors].map(|it| disk.list(it))),
        [[], []]
    );
    assert_eq!(world.custody.get(), []);
}

#[tokio::test(start_paused = true)]
async fn a_leave_flushes_its_links_before_it_gives_up_its_lease() {
    let world = World::default();
    let (_host, client, id) = world.with_room().await;
    client.bus.line.set(Line::Cut);
    client.send(&id, (0..10).map(Note)).await;
    let mend = async {
        advance(20 * SECOND).await;
        assert_eq!(world.disk.with(|disk| disk.list(Table::Leases).len()), 2);
        client.bus.line.set(Line::Sound);
    };
    assert_eq!(join(client.leave(), mend).await.0, NodeState::Left);
    world.gets_notes(10).await;
}

#[tokio::test(start_paused = true)]
async fn a_draining_node_gets_no_new_actors() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    let _other = world.host("b").await;
    client.sees(3).await;
    client.send(&id, [Order::Doze(10 * SECOND)]).await;
    let create = async |key| client.locate(client.create(&Room::id(key)).await.id()).await.node;
    let (state, nodes) = join(host.leave(), join_all(["1", "2", "3", "4"].map(create))).await;
    assert_eq!((state, nodes), (NodeState::Left, vec!["b".to_owned(); 4]));
}

#[tokio::test(start_paused = true)]
async fn a_leave_that_takes_too_long_fences_and_its_actors_are_lost() {
    let (host, client, id) = World::default().with_room().await;
    client.send(&id, [Order::Doze(HOUR)]).await;
    advance(SECOND).await;
    assert_eq!(timed(host.leave()).await, (NodeState::Fenced, 30));
    client.finds(&id, IdState::Lost).await;
}

#[tokio::test(start_paused = true)]
async fn a_leave_waits_for_a_creation_and_then_stops_its_actor() {
    let world = World::default();
    let ((host, client), id) = (world.host_and_client().await, Room::id("r"));
    host.store.access.set(Access::ActorWritesLeft(1));
    let leave = async {
        client.finds(&id, IdState::Creating).await;
        host.store.access.set(Access::Sound);
        host.leave().await
    };
    assert_eq!(join(client.create(&id), leave).await.1, NodeState::Left);
    assert_eq!(client.state_of(&id).await, Ok(IdState::Missing));
}

#[tokio::test(start_paused = true)]
async fn all_nodes_can_leave_at_once() {
    let world = World::default();
    let members = join_all(["a", "b", "c"].map(|name| world.host(name))).await;
    for member in &members {
        member.sees(3).await;
        member.create(&Room::id(member.name())).await;
    }
    let (states, seconds) = timed(join_all(members.iter().map(|member| member.leave()))).await;
    assert_eq!((states, seconds), (vec![NodeState::Left; 3], 0));
    assert_eq!(world.custody.get(), []);
}
