//! How a global actor ends: by a stop, a panic, idleness or its node's death.

use callboard::Reason;

use crate::world::*;

#[tokio::test(start_paused = true)]
async fn a_stop_finishes_the_mail_and_leaves_the_id_missing() {
    let world = World::default();
    let (_host, client, id) = world.with_room().await;
    let actor = client.create(&id).await;
    client.send(&id, [Order::Doze(SECOND)].into_iter().chain((0..3000).map(Note))).await;
    assert_eq!(client.stop(&actor).await, Ok(true));
    assert_eq!(world.log.notes(), Vec::from_iter(0..3000));
    assert_eq!(client.ask(&id, Locate).await, Err(Fault::NotFound));
    assert_eq!(world.custody.get(), []);
}

#[tokio::test(start_paused = true)]
async fn an_old_reference_stops_nothing() {
    let (host, client, id) = World::default().with_room().await;
    let old = client.create(&id).await;
    client.stop(&old).await.unwrap();
    let new = client.create(&id).await;
    assert!(new.incarnation() > old.incarnation());
    assert_eq!(client.stop(&old).await, Ok(false));
    assert_eq!(client.locate(&id).await.incarnation, new.incarnation());
    host.fence();
    client.finds(&id, IdState::Lost).await;
    assert_eq!(client.stop(&new).await, Ok(false));
}

#[tokio::test(start_paused = true)]
async fn a_stop_reaches_a_node_that_has_only_just_joined() {
    let world = World::default();
    let client = world.client(0).await;
    let actor = world.host("a").await.create(&Room::id("r")).await;
    assert_eq!(client.stop(&actor).await, Ok(true));
}

#[tokio::test(start_paused = true)]
async fn a_route_to_a_stopping_actor_is_refused_and_then_looked_up_again() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    host.send(&id, [Order::Linger(SECOND), Order::Finish]).await;
    world.sees(Seen::Stopped).await;
    client.send(&id, [Note(0)]).await;
    assert_eq!(client.ask(&id, Locate).await, Err(Fault::Unavailable));
    assert_eq!(world.custody.get(), [undelivered(Fault::Unavailable)]);
    let next = host.create(&id).await;
    assert_eq!(client.locate(&id).await.incarnation, next.incarnation());
    assert_eq!(world.log.notes(), [0; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_warm_route_touches_no_store() {
    let (_host, client, id) = World::default().with_room().await;
    let reads = client.store.reads.get();
    client.send(&id, (0..100).map(Note)).await;
    client.locate(&id).await;
    client.create(&id).await;
    assert_eq!(client.store.reads.get(), reads);
}

#[tokio::test(start_paused = true)]
async fn a_panic_fails_the_requests_and_leaves_the_id_missing() {
    let world = World::default();
    let (_host, client, id) = world.with_room().await;
    client.send(&id, [Order::Doze(SECOND)]).await;
    let answers = join_all([Query::Crash, Locate].map(|query| client.ask(&id, query)));
    let (answers, ()) = join(answers, client.send(&id, [Note(0)])).await;
    assert_eq!(answers, [Err(Fault::Internal), Err(Fault::Internal)]);
    world.takes_custody(&[Reason::Unhandled; 2]).await;
    client.finds(&id, IdState::Missing).await;
}

#[tokio::test(start_paused = true)]
async fn a_panic_ends_what_waited_for_room_like_the_mail_ahead_of_it() {
    let world = World::default();
    let (_host, client, id) = world.with_room().await;
    client
        .send(&id, [Order::Doze(SECOND), Order::Crash].into_iter().chain((0..3000).map(Note)))
        .await;
    assert_eq!(client.ask(&id, Locate).await, Err(Fault::Internal));
    assert_eq!(world.custody.get().len(), 3001);
}

#[tokio::test(start_paused = true)]
async fn a_dead_owners_actor_is_lost_until_it_is_released() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    let _spare = world.host("b").await;
    assert_eq!(client.release(&id).await, Ok(false));
    host.fence();
    client.send(&id, [Note(0)]).await;
    let (answer, seconds) = timed(client.ask(&id, Query::Note(1))).await;
    assert!(answer == Err(Fault::Unavailable) && seconds <= 16);
    assert_eq!(world.custody.get(), [undelivered(Fault::Unavailable)]);

    assert_eq!(client.try_send(&id, Note(2)).await, Err(Fault::Unavailable));
    assert_eq!(
        client.get_or_create(&id, Welcome::Accept).await.err(),
        Some(Fault::Unavailable.into())
    );
    assert_eq!([client.release(&id).await, client.release(&id).await], [Ok(true), Ok(false)]);
    client.create(&id).await;
    assert_eq!((&*client.locate(&id).await.node, world.log.notes()), ("b", vec![]));
}

#[tokio::test(start_paused = true)]
async fn by_default_an_actor_idles_for_many_leases_and_stays_where_it_is() {
    let world = World::default();
    let (_host, client, id) = world.with_room().await;
    let (before, newcomer) = (client.locate(&id).await, world.host("b").await);
    advance(20 * LEASE).await;
    assert!(!newcomer.get_or_create(&id, Welcome::Accept).await.unwrap().created);
    assert_eq!((newcomer.locate(&id).await, world.lives()), (before, 1));
}

#[tokio::test(start_paused = true)]
async fn idle_time_counts_from_the_last_use() {
    let world = World::idling_after(10 * SECOND);
    let (_host, client, id) = world.with_room().await;
    advance(9 * SECOND).await;
    client.locate(&id).await;
    advance(9 * SECOND).await;
    client.create(&id).await;
    assert_eq!(timed(client.finds(&id, IdState::Missing)).await.1, 10);
    assert_eq!((world.log.count(&Seen::Stopped), world.lives()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn an_actor_with_a_timer_or_a_task_is_not_idle() {
    for order in [Order::Remind, Order::Doze] {
        let (_host, client, id) = World::idling_after(SECOND).with_room().await;
        client.send(&id, [order(20 * SECOND)]).await;
        let ((), seconds) = timed(client.finds(&id, IdState::Missing)).await;
        assert!((20..=21).contains(&seconds), "{seconds}");
    }
}

/// Passes its notes to a local actor, which pauses it whenever that one's mailbox is full.
struct Forwarder(Addr<Order>);

#[behavior(effects = Tell<Order>)]
impl Forwarder {
    fn forward(&mut self, order: Order) -> Acted<Self> {
        send(self.0.tell(order))
    }
}

#[kind(name = "relay", accepts(Order))]
struct Relay;

#[tokio::test(start_paused = true)]
async fn an_actor_that_is_paused_with_mail_waiting_is_not_idle() {
    let world = World::default();
    let (mut builder, host) = world.prepare("a", System::builder().mailbox_capacity(2));
    let slow = host.system().spawn(Clerk::new("slow", 0, &world.log));
    builder.host(Relay, move |_| Ok(Forwarder(slow.addr()))).idle_after(SECOND);
    builder.start().await.unwrap();
    let id = Relay::id("r");
    host.get_or_create(&id, ()).await.unwrap();
    host.send(&id, [Order::Doze(10 * SECOND)].into_iter().chain((0..50).map(Note))).await;
    world.gets_notes(50).await;
    host.finds(&id, IdState::Missing).await;
}
