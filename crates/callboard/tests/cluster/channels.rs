//! Calls to whichever node serves a name.

use crate::world::*;

#[tokio::test(start_paused = true)]
async fn calls_rotate_and_a_local_server_gets_no_preference() {
    let world = World::default();
    let (a, _b) = (world.host("a").await, world.host("b").await);
    a.sees(2).await;
    let mut nodes = Vec::new();
    for _ in 0..4 {
        nodes.push(a.locate(&Desk::any()).await.node);
    }
    assert!(nodes == ["a", "b", "a", "b"] || nodes == ["b", "a", "b", "a"], "{nodes:?}");
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_for_a_server_until_its_deadline() {
    let world = World::default();
    let client = world.client(0).await;
    assert_eq!(timed(client.ask(&Desk::any(), Locate)).await, (Err(Fault::Unavailable), 30));
    assert_eq!(timed(client.try_send(&Desk::any(), Note(0))).await, (Err(Fault::Unavailable), 5));
    let late = async {
        advance(10 * SECOND).await;
        world.host("late").await
    };
    assert_eq!(join(client.locate(&Desk::keyed("k")), late).await.0.node, "late");
    assert_eq!(world.log.notes(), [0; 0]);
}

async fn servers_of_keys(from: &Member) -> Vec<String> {
    let locate = async |key: u32| from.locate(&Desk::keyed(key.to_string())).await.node;
    join_all((0..30).map(locate)).await
}

#[tokio::test(start_paused = true)]
async fn equal_keys_reach_one_server_from_every_client_and_only_a_leavers_keys_move() {
    let world = World::default();
    let (a, _b, c) = (world.host("a").await, world.host("b").await, world.host("c").await);
    let client = world.client(3).await;
    a.sees(4).await;
    let before = servers_of_keys(&client).await;
    assert_eq!(servers_of_keys(&a).await, before);
    assert!(["a", "b", "c"].iter().all(|name| before.iter().any(|server| server == name)));
    c.leave().await;
    client.sees(3).await;
    for (before, after) in before.iter().zip(servers_of_keys(&client).await) {
        assert_eq!(*before == after, before != "c");
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_to_a_server_that_dies_goes_to_no_other() {
    let world = World::default();
    let (host, client) = world.host_and_client().await;
    host.fence();
    let (answer, _spare) = join(client.ask(&Desk::any(), Query::Note(0)), world.host("b")).await;
    assert_eq!(answer, Err(Fault::Unavailable));
    assert_eq!((&*client.locate(&Desk::any()).await.node, world.log.notes()), ("b", vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_server_takes_one_call_at_a_time_unless_it_opts_into_more() {
    let ((_host, client), desk) = (World::default().host_and_client().await, Desk::any());
    for (query, seconds) in [(Query::Slow(SECOND), 4), (Query::Concurrent(SECOND), 1)] {
        let (answers, took) =
            timed(join_all((0..4).map(|_| client.ask(&desk, query.clone())))).await;
        assert_eq!((answers.iter().flatten().count(), took), (4, seconds));
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_panics_is_replaced() {
    let world = World::default();
    let (host, client) = world.host_and_client().await;
    for _ in 0..2 {
        assert_eq!(client.ask(&Desk::any(), Query::Crash).await, Err(Fault::Internal));
        assert_eq!(client.locate(&Desk::any()).await.node, "a");
    }
    assert_eq!(client.ask(&Desk::any(), Query::Crash).await, Err(Fault::Internal));
    assert_eq!(host.leave().await, NodeState::Left);
    assert_eq!(world.log.count(&Seen::Started), 3);
}

#[tokio::test(start_paused = true)]
async fn the_next_server_waits_for_one_that_is_finishing() {
    let world = World::default();
    let (_host, client) = world.host_and_client().await;
    let last = [Order::Doze(SECOND), Order::Finish, Order::Doze(5 * SECOND), Note(0)];
    client.send(&Desk::any(), last).await;
    advance(2 * SECOND).await;
    client.send(&Desk::any(), [Note(1)]).await;
    world.gets_notes(2).await;
}

#[tokio::test(start_paused = true)]
async fn a_draining_server_finishes_its_calls_and_refuses_later_ones() {
    let world = World::default();
    let ((host, client), desk) = (world.host_and_client().await, Desk::any());
    let later = async {
        advance(SECOND).await;
        // So the client does not hear of the leave.
        client.store.access.set(Access::Failing);
        let refused = async {
            advance(SECOND).await;
            client.send(&desk, [Note(0)]).await;
            client.ask(&desk, Query::Note(1)).await
        };
        join(host.leave(), refused).await
    };
    let (earlier, later) = join(client.ask(&desk, Query::Slow(4 * SECOND)), later).await;
    assert_eq!((earlier.is_ok(), later), (true, (NodeState::Left, Err(Fault::ShuttingDown))));
    assert_eq!(world.custody.get(), [undelivered(Fault::ShuttingDown)]);
}
