//! Order, resending and credit between two nodes.

use futures_util::FutureExt;

use crate::world::*;

/// Sends notes of 100 KiB to a stuck actor until one fails. Returns how many were admitted.
pub async fn fill<K>(from: &Member, id: &Id<K>) -> u32
where
    K: Kind + callboard::cluster::Accepts<Order>,
{
    from.send(id, (0..1024).map(|_| Order::Linger(Duration::ZERO))).await;
    for admitted in 0..100 {
        if let (Err(fault), seconds) = timed(from.try_send(id, padded(admitted, 100))).await {
            assert_eq!((fault, seconds), (Fault::DeadlineExceeded, 5));
            return admitted;
        }
    }
    panic!("credit never ran out");
}

#[tokio::test(start_paused = true)]
async fn a_bus_that_drops_and_repeats_changes_nothing() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    host.bus.line.set(Line::Noisy);
    client.bus.line.set(Line::Noisy);
    for number in 0..300 {
        client.send(&id, [padded(number, 3)]).await;
        advance(MILLISECOND * (number % 4)).await;
    }
    world.gets_notes(300).await;
    client.locate(&id).await;
    assert_eq!((world.log.notes().len(), world.custody.get()), (300, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_link_that_is_down_admits_mail_and_delivers_it_when_the_bus_is_back() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    host.bus.line.set(Line::Cut);
    client.send(&id, (0..50).map(Note)).await;
    advance(2 * LEASE).await;
    client.send(&id, (50..100).map(Note)).await;
    assert_eq!(world.log.notes(), [0; 0]);
    host.bus.line.set(Line::Sound);
    world.gets_notes(100).await;
}

#[tokio::test(start_paused = true)]
async fn a_stuck_actor_takes_a_mebibyte_and_stalls_nobody_else() {
    let world = World::default();
    let (_host, client, id) = world.with_room().await;
    client.send(&id, [Order::Doze(20 * SECOND)]).await;
    assert_eq!(fill(&client, &id).await, 10);
    assert_eq!(client.try_send(&id, padded(99, 100)).now_or_never(), None);

    let other = client.create(&Room::id("other")).await;
    assert_eq!(timed(client.locate(other.id())).await.1, 0);
    // Neither the send that failed nor the one that was dropped is ever delivered.
    client.ask(&id, Query::Note(10)).await.unwrap();
    world.gets_notes(11).await;
}

#[tokio::test(start_paused = true)]
async fn sends_that_wait_for_credit_keep_their_order() {
    let world = World::default();
    let (_host, client, id) = world.with_room().await;
    client.send(&id, [Order::Doze(2 * SECOND)].into_iter().chain((0..1100).map(Note))).await;
    let sizes = (1100..1130).map(|number| padded(number, number as usize % 2 * 200));
    assert_eq!(join_all(sizes.map(|order| client.try_send(&id, order))).await, [Ok(()); 30]);
    world.gets_notes(1130).await;
}

#[tokio::test(start_paused = true)]
async fn bytes_in_flight_are_bounded_however_many_targets_have_credit() {
    let world = World::default();
    let (host, client) = world.host_and_client().await;
    let ids = Vec::from_iter((0..16).map(|key| Room::id(key.to_string())));
    join_all(ids.iter().map(|id| client.create(id))).await;
    host.bus.line.set(Line::Cut);
    client.bus.bytes.set(0);
    for (number, id) in (0..).zip(&ids) {
        client.send(id, [padded(number, 500)]).await;
    }
    advance(100 * MILLISECOND).await;
    assert_eq!(client.bus.bytes.get() >> 20, 4);
    host.bus.line.set(Line::Sound);
    until(|| world.log.notes().len() == ids.len()).await;
}
