//! A run that may have lost its lease stops, and the store's faults cannot make two owners.

use callboard::Reason;
use callboard::cluster::store::{Change, Table};

use crate::world::*;

#[tokio::test(start_paused = true)]
async fn an_owner_cut_off_from_the_store_fences_before_anyone_sees_it_dead() {
    for access in [Access::Failing, Access::Hanging] {
        let world = World::default();
        let (host, client, id) = world.with_room().await;
        host.store.access.set(access);
        let (state, seconds) = timed(host.reached(NodeState::Left)).await;
        assert_eq!(state, NodeState::Fenced);
        assert!((10..=12).contains(&seconds), "{seconds}");
        assert_eq!(client.state_of(&id).await, Ok(IdState::Ready));
        client.finds(&id, IdState::Lost).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_suspended_process_wakes_fenced_and_starts_no_turn() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    let local = host.system().spawn(Clerk::new("local", 0, &world.log));
    local.ask(Locate).await.unwrap();
    client.send(&id, [Order::Remind(20 * MILLISECOND)]).await;
    client.locate(&id).await;

    host.suspended.set(LEASE);
    let packets = host.bus.packets.get();
    local.try_tell(Note(1)).unwrap();
    client.send(&id, [Note(2)]).await;
    assert_eq!(timed(host.reached(NodeState::Left)).await, (NodeState::Fenced, 0));
    advance(LEASE).await;
    assert_eq!(world.log.seen(), vec![Seen::Started; 3]);
    assert_eq!(host.bus.packets.get(), packets);
}

#[tokio::test(start_paused = true)]
async fn a_fenced_node_ends_its_calls_and_makes_no_more() {
    let world = World::default();
    let (_host, client, id) = world.with_room().await;
    let fence = async {
        advance(SECOND).await;
        client.fence();
    };
    let (answer, ()) = join(timed(client.ask(&id, Query::Slow(HOUR))), fence).await;
    assert_eq!(answer, (Err(Fault::Unavailable), 1));
    assert_eq!(client.try_send(&id, Note(0)).await, Err(Fault::Unavailable));
    assert_eq!(client.ask(&Desk::any(), Locate).await, Err(Fault::Unavailable));
    assert_eq!(
        client.get_or_create(&id, Welcome::Accept).await.err(),
        Some(Fault::Unavailable.into())
    );
    assert_eq!((client.leave().await, client.open_calls()), (NodeState::Fenced, 0));
}

#[tokio::test(start_paused = true)]
async fn a_lease_that_is_gone_is_never_revived() {
    let world = World::default();
    let host = world.host("a").await;
    let (key, lease) = world.disk.with(|disk| disk.list(Table::Leases)).remove(0);
    world.disk.with(|disk| disk.write((Table::Leases, key, Some(lease.version), Change::Delete)));
    let (state, seconds) = timed(host.reached(NodeState::Left)).await;
    assert!(state == NodeState::Fenced && seconds <= 2);
    assert_eq!(world.disk.with(|disk| disk.list(Table::Leases)), []);
}

#[tokio::test(start_paused = true)]
async fn an_old_owner_cannot_change_a_newer_record() {
    let world = World::default();
    let (old, client, id) = world.with_room().await;
    let first = client.create(&id).await;
    old.store.access.set(Access::Hanging);
    // Its cleanup wants to delete the record, and goes on trying.
    client.send(&id, [Order::Finish]).await;
    let _new = world.host("b").await;
    client.finds(&id, IdState::Lost).await;
    assert_eq!(client.release(&id).await, Ok(true));
    assert!(client.create(&id).await.incarnation() > first.incarnation());

    old.store.access.set(Access::Sound);
    advance(LEASE).await;
    assert_eq!(client.state_of(&id).await, Ok(IdState::Ready));
    assert_eq!((old.state(), &*client.locate(&id).await.node), (NodeState::Fenced, "b"));
}

#[tokio::test(start_paused = true)]
async fn writes_that_land_without_an_answer_are_read_back() {
    let world = World::default();
    let (host, client) = world.host_and_client().await;
    host.store.access.set(Access::Unanswered);
    let id = Room::id("r");
    let obtained = client.get_or_create(&id, Welcome::Accept).await.unwrap();
    assert!(obtained.created);
    advance(2 * LEASE).await;
    assert_eq!(client.locate(&id).await.incarnation, obtained.actor.incarnation());
    assert_eq!(client.stop(&obtained.actor).await, Ok(true));
    assert_eq!(client.state_of(&id).await, Ok(IdState::Missing));
    assert_eq!((host.leave().await, world.lives()), (NodeState::Left, 1));
}

#[tokio::test(start_paused = true)]
async fn an_owner_whose_claim_the_store_has_lost_fences() {
    let world = World::default();
    let (host, _client) = world.host_and_client().await;
    let before = world.disk.with(|disk| disk.writes());
    host.create(&Room::id("r")).await;
    world.disk.with(|disk| disk.roll_back_to(before));
    let (state, seconds) = timed(host.reached(NodeState::Left)).await;
    assert!(state == NodeState::Fenced && seconds <= 2);
}

#[tokio::test(start_paused = true)]
async fn a_claim_that_the_store_loses_before_the_next_renewal_starts_no_actor() {
    let world = World::default();
    let (host, id) = (world.host("a").await, Room::id("r"));
    host.store.access.set(Access::NoRenewals);
    let before = world.disk.with(|disk| disk.writes());
    let lose_the_claim = async {
        host.finds(&id, IdState::Ready).await;
        world.disk.with(|disk| disk.roll_back_to(before));
        host.store.access.set(Access::Sound);
    };
    let (created, ()) = join(host.get_or_create(&id, Welcome::Accept), lose_the_claim).await;
    assert_eq!((created.err(), world.lives()), (Some(Fault::Unavailable.into()), 0));
    assert!(host.get_or_create(&id, Welcome::Accept).await.unwrap().created);
}

#[tokio::test(start_paused = true)]
async fn an_actor_has_no_turn_until_a_renewal_has_confirmed_its_claim() {
    let world = World::default();
    let (host, id) = (world.host("a").await, Room::id("r"));
    host.store.access.set(Access::NoRenewals);
    let send = async {
        host.finds(&id, IdState::Ready).await;
        host.send(&id, [Note(0)]).await;
    };
    let (created, ()) = join(host.get_or_create(&id, Welcome::Accept), send).await;
    assert_eq!(created.err(), Some(Fault::Unavailable.into()));
    until(|| world.custody.get().len() == 1).await;
    assert_eq!((world.lives(), world.log.notes()), (0, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_store_that_restarts_empty_fences_every_node() {
    let world = World::default();
    let (host, client, _) = world.with_room().await;
    world.disk.with(|disk| disk.roll_back_to(0));
    for member in [host, client] {
        assert_eq!(member.reached(NodeState::Left).await, NodeState::Fenced);
    }
}

/// A node with twenty notes that wait, most of them for room in a mailbox.
async fn with_backlog(world: &World) -> Member {
    let (mut builder, host) = world.prepare("a", System::builder().mailbox_capacity(2));
    world.equip(&mut builder);
    builder.start().await.unwrap();
    let id = Room::id("r");
    host.create(&id).await;
    host.send(&id, [Order::Doze(HOUR)]).await;
    host.send(&Desk::any(), [Order::Doze(HOUR)]).await;
    host.send(&id, (0..10).map(Note)).await;
    host.send(&Desk::any(), (0..10).map(Note)).await;
    advance(SECOND).await;
    host
}

fn mail_in_custody(world: &World) -> usize {
    world.custody.get().into_iter().filter(|reason| *reason != Reason::Interrupted).count()
}

#[tokio::test(start_paused = true)]
async fn a_fence_takes_all_waiting_mail_to_custody() {
    let world = World::default();
    with_backlog(&world).await.fence();
    advance(SECOND).await;
    assert_eq!((mail_in_custody(&world), world.log.notes()), (20, vec![]));
}

#[test]
fn a_process_that_exits_with_or_without_a_fence_takes_all_waiting_mail_to_custody() {
    for is_fenced in [false, true] {
        let mut tokio = tokio::runtime::Builder::new_current_thread();
        let world = World::default();
        tokio.enable_time().start_paused(true).build().unwrap().block_on(async {
            let host = with_backlog(&world).await;
            is_fenced.then(|| host.fence());
        });
        assert_eq!((mail_in_custody(&world), world.log.notes()), (20, vec![]));
    }
}
