//! Processes and servers that die, freeze and come back, while a caller keeps sending.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use callboard::cluster::{CreateError, IdState, NodeState};
use callboard::prelude::*;
use callboard_servers::{Process, Signal, poll};
use real_servers::{Note, Who, Witness};
use tokio::task::JoinHandle;

use crate::world::{Backend, CLUSTER, World, on_both_stores, redis_command, summon};

on_both_stores!(
    a_killed_owner_is_unavailable_until_its_id_is_released,
    a_nats_restart_loses_repeats_and_reorders_nothing,
    an_owner_frozen_past_its_lease_wakes_up_fenced,
    a_rolling_restart_leaves_no_lost_id,
    two_clusters_on_the_same_servers_never_meet,
);

/// Sends numbered notes until it is stopped, and counts those that were admitted.
struct Load {
    admitted: Arc<AtomicU64>,
    task: JoinHandle<()>,
}

impl Load {
    fn start(caller: &Node, id: &Id<Witness>) -> Load {
        let (caller, id, admitted) = (caller.clone(), id.clone(), Arc::new(AtomicU64::new(0)));
        let count = Arc::clone(&admitted);
        let task = tokio::spawn(async move {
            let mut pace = tokio::time::interval(Duration::from_millis(1));
            loop {
                pace.tick().await;
                let sent = caller.tell(&id, Note(count.load(SeqCst))).await;
                count.fetch_add(sent.is_ok().into(), SeqCst);
            }
        });
        Load { admitted, task }
    }

    /// Waits until this many more have been admitted.
    async fn go_on_for(&self, notes: u64) {
        let goal = self.admitted.load(SeqCst) + notes;
        poll(async || Ok((self.admitted.load(SeqCst) >= goal).then_some(()))).await.unwrap();
    }

    async fn stop(self) -> u64 {
        self.task.abort();
        let _ = self.task.await;
        self.admitted.load(SeqCst)
    }
}

async fn until_lost(caller: &Node, id: &Id<Witness>) {
    poll(async || Ok((caller.state_of(id).await? == IdState::Lost).then_some(()))).await.unwrap();
}

async fn assert_fenced(host: &mut Process) {
    assert_eq!(host.ended().await.unwrap().code(), Some(1));
    assert!(host.errors().contains("fenced"), "{}", host.errors());
}

async fn assert_every_note_came_once_in_order(world: &World, caller: &Node, load: Load) {
    let admitted = load.stop().await;
    caller.ask(&Witness::id("w"), Who).await.unwrap();
    assert!(world.notes("w").into_iter().eq(0..admitted));
    assert_eq!(caller.system().leftovers(), 0);
}

/// Brings `w` back on a new host as soon as the cluster allows, whatever state its id is in.
async fn second_life(world: &mut World) -> (Process, u64) {
    let (host, caller) = (world.host().await, world.caller().await);
    let id = Witness::id("w");
    let created = poll(async || {
        caller.release(&id).await?;
        let is_free = caller.state_of(&id).await? == IdState::Missing;
        Ok(if is_free { Some(summon(&caller, "w").await.1) } else { None })
    });
    (host, created.await.unwrap())
}

async fn a_killed_owner_is_unavailable_until_its_id_is_released(backend: Backend) {
    let mut world = World::new(backend).await;
    let (mut owner, caller) = (world.host().await, world.caller().await);
    let (id, first) = summon(&caller, "w").await;
    let _survivor = world.host().await;
    let load = Load::start(&caller, &id);
    load.go_on_for(200).await;

    owner.signal(Signal::KILL).unwrap();
    owner.ended().await.unwrap();
    assert_eq!(caller.ask(&id, Who).await, Err(Fault::Unavailable));
    let (admitted, handled) = (load.stop().await, world.notes("w"));
    assert_eq!(caller.state_of(&id).await, Ok(IdState::Lost));
    assert_eq!(caller.tell(&id, Note(0)).await.unwrap_err().fault, Fault::Unavailable);
    assert_eq!(
        caller.get_or_create(&id, ()).await.err(),
        Some(CreateError::Fault(Fault::Unavailable))
    );
    assert!(caller.system().leftovers() > 0 && (handled.len() as u64) < admitted);

    assert_eq!(caller.release(&id).await, Ok(true));
    let (_, second) = summon(&caller, "w").await;
    assert!(second > first);
    assert_eq!(world.lives_and_overlap("w", second).await, (2, 0));
    assert_eq!(world.notes("w"), handled, "nothing is sent again");
}

async fn a_nats_restart_loses_repeats_and_reorders_nothing(backend: Backend) {
    let mut world = World::new(backend).await;
    let (mut host, caller) = (world.host().await, world.caller().await);
    let (id, _) = summon(&caller, "w").await;
    let load = Load::start(&caller, &id);
    // The last outage is long enough for the link to go down.
    for outage in [0, 100, 3500] {
        load.go_on_for(300).await;
        world.nats.kill();
        let asked = tokio::spawn({
            let (caller, id) = (caller.clone(), id.clone());
            async move { caller.ask(&id, Who).await }
        });
        load.go_on_for(outage).await;
        world.nats.resume().unwrap();
        asked.await.unwrap().unwrap();
    }
    assert_every_note_came_once_in_order(&world, &caller, load).await;
    host.stop().await.unwrap();
}

async fn an_owner_frozen_past_its_lease_wakes_up_fenced(backend: Backend) {
    let mut world = World::new(backend).await;
    let (mut owner, caller) = (world.host().await, world.caller().await);
    let (id, _) = summon(&caller, "w").await;
    let load = Load::start(&caller, &id);
    load.go_on_for(200).await;

    owner.signal(Signal::STOP).unwrap();
    until_lost(&caller, &id).await;
    let (_host, second) = second_life(&mut world).await;
    load.go_on_for(200).await;
    owner.signal(Signal::CONT).unwrap();
    assert_fenced(&mut owner).await;

    let (lives, overlap) = world.lives_and_overlap("w", second).await;
    assert!(lives == 2 && overlap <= 1, "only a turn that was frozen halfway may end late");
    assert_eq!(summon(&caller, "w").await.1, second);
}

async fn a_rolling_restart_leaves_no_lost_id(backend: Backend) {
    let mut world = World::new(backend).await;
    let (mut hosts, caller) = (vec![world.host().await, world.host().await], world.caller().await);
    let keys: Vec<_> = (0..20).map(|number| format!("w{number}")).collect();
    let (id, _) = summon(&caller, "w").await;
    let load = Load::start(&caller, &id);
    for _ in 0..4 {
        for key in &keys {
            summon(&caller, key).await;
        }
        summon(&caller, "w").await;
        load.go_on_for(50).await;
        hosts.remove(0).stop().await.unwrap();
        hosts.push(world.host().await);
    }
    load.stop().await;
    let notes = world.notes("w");
    assert!(notes.len() >= 100 && notes.is_sorted_by(|earlier, later| earlier < later));
    let actors = world.cluster(CLUSTER).await.inspector().actors().await.unwrap();
    assert!(!actors.is_empty() && actors.iter().all(|actor| actor.state == IdState::Ready));
    for key in &keys {
        let (_, latest) = summon(&caller, key).await;
        assert_eq!(world.lives_and_overlap(key, latest).await.1, 0);
    }
}

async fn two_clusters_on_the_same_servers_never_meet(backend: Backend) {
    let mut world = World::new(backend).await;
    let (_host, caller) = (world.host().await, world.caller().await);
    let (id, _) = summon(&caller, "w").await;

    let other = world.cluster("test-2").await;
    let stranger = other.node("stranger").start().await.unwrap();
    assert_eq!(stranger.ask(&id, Who).await, Err(Fault::NotFound));
    assert_eq!(other.inspector().nodes().await.unwrap().len(), 1);
    assert_eq!(world.cluster(CLUSTER).await.inspector().nodes().await.unwrap().len(), 2);
}

const DURABLE: [&str; 4] = ["--appendonly", "yes", "--appendfsync", "always"];

#[tokio::test]
async fn a_short_redis_outage_stops_nothing_that_is_running() {
    let mut world = World::with_redis_settings(Backend::Redis, &DURABLE).await;
    let (mut host, caller) = (world.host().await, world.caller().await);
    let (id, life) = summon(&caller, "w").await;
    let load = Load::start(&caller, &id);

    world.redis().kill();
    let cold = caller.ask_within(&Witness::id("cold"), Who, Duration::from_secs(2)).await;
    assert_eq!(cold, Err(Fault::Unavailable));
    load.go_on_for(1000).await;
    world.redis().resume().unwrap();

    summon(&caller, "created once the hold is over").await;
    assert_eq!(summon(&caller, "w").await.1, life);
    assert_every_note_came_once_in_order(&world, &caller, load).await;
    host.stop().await.unwrap();
}

#[tokio::test]
async fn a_long_redis_outage_fences_every_node() {
    let mut world = World::with_redis_settings(Backend::Redis, &DURABLE).await;
    let (mut owner, caller) = (world.host().await, world.caller().await);
    let (id, first) = summon(&caller, "w").await;
    let _load = Load::start(&caller, &id);

    world.redis().kill();
    assert_fenced(&mut owner).await;
    assert_eq!(caller.reached(NodeState::Left).await, NodeState::Fenced);
    world.redis().resume().unwrap();

    let (_host, second) = second_life(&mut world).await;
    assert!(second > first);
    assert_eq!(world.lives_and_overlap("w", second).await, (2, 0));
}

/// The owner is frozen meanwhile, so it cannot learn of the loss, and is woken as soon as a second
/// life exists. Only the store's hold keeps that from being within the owner's lease.
async fn survives_a_loss(mut world: World, lose: impl AsyncFnOnce(&mut World)) {
    let (mut owner, caller) = (world.host().await, world.caller().await);
    let (id, first) = summon(&caller, "w").await;
    let load = Load::start(&caller, &id);
    load.go_on_for(200).await;

    owner.signal(Signal::STOP).unwrap();
    lose(&mut world).await;
    let (_host, second) = second_life(&mut world).await;
    owner.signal(Signal::CONT).unwrap();
    assert_fenced(&mut owner).await;
    assert!(owner.errors().contains("not renewed in time"), "its own clock stopped it");
    assert_eq!(caller.reached(NodeState::Left).await, NodeState::Fenced);

    assert!(second > first, "incarnations still grow");
    let (lives, overlap) = world.lives_and_overlap("w", second).await;
    assert!(lives == 2 && overlap <= 1);
}

#[tokio::test]
async fn a_redis_that_comes_back_empty_makes_no_twin() {
    survives_a_loss(World::new(Backend::Redis).await, async |world| {
        world.redis().resume().unwrap()
    })
    .await;
}

#[tokio::test]
async fn a_flushed_redis_makes_no_twin() {
    let flush = async |world: &mut World| redis_command(world.redis(), &["FLUSHALL"]).await;
    survives_a_loss(World::new(Backend::Redis).await, flush).await;
}

#[tokio::test]
async fn a_redis_that_comes_back_from_an_old_snapshot_makes_no_twin() {
    let mut world = World::new(Backend::Redis).await;
    redis_command(world.redis(), &["SAVE"]).await;
    survives_a_loss(world, async |world| world.redis().resume().unwrap()).await;
}

#[tokio::test]
async fn a_jetstream_that_comes_back_empty_makes_no_twin() {
    survives_a_loss(World::new(Backend::JetStream).await, async |world| {
        world.nats.kill();
        std::fs::remove_dir_all(world.nats.directory().join("data")).unwrap();
        world.nats.resume().unwrap();
    })
    .await;
}

#[tokio::test]
async fn an_owner_whose_claim_a_snapshot_lacks_is_fenced_at_its_next_renewal() {
    let mut world = World::new(Backend::Redis).await;
    let (mut owner, caller) = (world.host().await, world.caller().await);
    redis_command(world.redis(), &["SAVE"]).await;
    summon(&caller, "w").await;

    world.redis().resume().unwrap();
    assert_fenced(&mut owner).await;
    assert!(owner.errors().contains("no longer has this lease"));
}
