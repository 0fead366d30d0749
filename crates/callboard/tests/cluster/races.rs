//! Real threads and the real clock. Each test holds however they interleave.

use std::sync::Arc;

use tokio::task::JoinSet;

use crate::world::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn of_nodes_that_create_one_id_while_another_joins_exactly_one_does() {
    const IDS: usize = 100;
    let (world, mut callers) = (World::default(), JoinSet::new());
    for name in ["a", "b", "c", "d"] {
        let world = world.clone();
        callers.spawn(async move {
            let (member, mut created) = (world.host(name).await, 0);
            for id in (0..IDS).map(|key| Room::id(key.to_string())) {
                let obtained = member.get_or_create(&id, Welcome::Accept).await.unwrap();
                assert_eq!(member.locate(&id).await.incarnation, obtained.actor.incarnation());
                created += usize::from(obtained.created);
            }
            created
        });
    }
    assert_eq!(callers.join_all().await.into_iter().sum::<usize>(), IDS);
    assert_eq!(world.lives(), IDS);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn an_entity_that_keeps_being_stopped_gets_all_its_mail_in_order() {
    let world = World::idling_after(MILLISECOND);
    let (a, _b) = join(world.host("a"), world.host("b")).await;
    let (stopper, id) = (world.client(2).await, Cart::id("c"));
    a.sees(3).await;
    let stopped = id.clone();
    let stops = tokio::spawn(async move {
        for _ in 0..40 {
            stopper.stop(&stopper.create(&stopped).await).await.unwrap();
        }
    });
    let mut sent = 0;
    while !stops.is_finished() {
        a.send(&id, (sent..sent + 5).map(Note)).await;
        if sent % 4 == 0 {
            a.locate(&id).await;
        }
        sent += 5;
    }
    stops.await.unwrap();
    world.gets_notes(sent).await;
    assert!(world.lives() >= 40);
    assert_eq!(world.custody.get(), []);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_leave_under_load_handles_or_accounts_for_every_send() {
    const SENDERS: u32 = 8;
    const EACH: u32 = 400;
    let world = World::default();
    let (leaver, _stayer) = join(world.host("a"), world.host("b")).await;
    let (client, mut senders) = (Arc::new(world.client(2).await), JoinSet::new());
    for sender in 0..SENDERS {
        let client = Arc::clone(&client);
        senders.spawn(async move {
            let (cart, desk) = (Cart::id(sender.to_string()), Desk::keyed(sender.to_string()));
            for number in sender * EACH..(sender + 1) * EACH {
                match sender % 2 {
                    0 => client.send(&cart, [Note(number)]).await,
                    _ => client.send(&desk, [Note(number)]).await,
                }
                tokio::task::yield_now().await;
            }
        });
    }
    until(|| !world.log.notes().is_empty()).await;
    assert_eq!(leaver.leave().await, NodeState::Left);
    senders.join_all().await;
    // A send that the leaver never acknowledged is counted even if it ran.
    until(|| world.log.notes().len() + world.custody.get().len() >= (SENDERS * EACH) as usize)
        .await;
    for sender in (0..SENDERS).step_by(2) {
        let notes = world.log.notes().into_iter().filter(|number| number / EACH == sender);
        assert!(notes.is_sorted_by(|earlier, later| earlier < later));
    }
}
