//! Memory stays flat. Each test runs its nodes on its own thread, whose allocations are counted.

use futures_util::FutureExt;
use tokio::runtime::{Builder, Runtime};

use crate::links::fill;
use crate::world::*;

fn paused() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

/// Checks that `rounds` rounds, after a few to warm up, leave next to nothing behind.
fn assert_flat(runtime: &Runtime, world: &World, rounds: u32, round: impl AsyncFn(u32)) {
    let run = |numbers: std::ops::Range<u32>| {
        for number in numbers {
            runtime.block_on(round(number).then(|()| advance(2 * SECOND)));
            world.log.set(Vec::new());
            world.disk.with(Disk::drop_journal);
        }
    };
    run(0..2);
    let growth = allocation_counter::measure(|| run(2..2 + rounds)).bytes_current;
    assert!(growth < 20_000, "{growth} bytes were left behind");
}

#[test]
fn requests_that_time_out_or_are_dropped_before_admission_leave_nothing() {
    let (runtime, world) = (paused(), World::default());
    let (_host, client, id) = runtime.block_on(world.with_room());
    runtime.block_on(async {
        client.send(&id, [Order::Doze(HOUR)]).await;
        fill(&client, &id).await;
        // Small sends take what is left of the credit.
        while client.try_send(&id, Note(0)).await.is_ok() {}
    });
    assert_flat(&runtime, &world, 50, async |_| {
        for _ in 0..1000 {
            assert_eq!(client.ask(&id, Locate).now_or_never(), None);
        }
        let answers =
            join_all((0..1000).map(|_| client.ask_within(&id, Locate, MILLISECOND))).await;
        assert!(answers.iter().all(|answer| *answer == Err(Fault::DeadlineExceeded)));
        assert_eq!(client.open_calls(), 0);
    });
}

#[test]
fn requests_whose_replies_come_late_leave_nothing() {
    let (runtime, world) = (paused(), World::default());
    let (_host, client, id) = runtime.block_on(world.with_room());
    assert_flat(&runtime, &world, 20, async |_| {
        client.send(&id, [Order::Doze(SECOND)]).await;
        let answers = join_all((0..500).map(|_| client.ask_within(&id, Locate, MILLISECOND))).await;
        assert!(answers.iter().all(|answer| *answer == Err(Fault::DeadlineExceeded)));
        assert_eq!(client.open_calls(), 0);
    });
}

#[test]
fn entities_that_come_and_go_leave_nothing() {
    let (runtime, world) = (paused(), World::idling_after(SECOND));
    let (_host, client) = runtime.block_on(world.host_and_client());
    assert_flat(&runtime, &world, 20, async |round| {
        for key in 0..20 {
            client.locate(&Cart::id(format!("{round}/{key}"))).await;
            assert!(client.ask(&Room::id(format!("{round}/{key}")), Locate).await.is_err());
        }
    });
}

#[tokio::test(start_paused = true)]
async fn a_node_that_has_ended_is_freed() {
    for leaves in [true, false] {
        let (host, client, id) = World::default().with_room().await;
        client.send(&id, [Order::Doze(2 * SECOND)].into_iter().chain((0..2000).map(Note))).await;
        advance(SECOND).await;
        if leaves {
            host.leave().await;
        } else {
            host.fence();
        }
        // The node's memory holds the store's other handle on this.
        let access = host.store.access.clone();
        drop(host);
        until(|| access.holders() == 1).await;
    }
}
