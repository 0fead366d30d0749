//! Memory stays flat. Each test runs its system on its own thread, whose allocations are counted.

use std::time::Duration;

use callboard::prelude::*;
use futures_util::FutureExt;

use crate::puppet::*;
use crate::stage::*;

const ROUNDS: u32 = 100;
const PER_ROUND: u32 = 1000;

/// Checks that `ROUNDS` rounds leave behind much less than a byte for each thing done in them.
fn assert_flat(round: impl AsyncFn(&Handle<Puppet>, &Handle<Puppet>)) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let _within = runtime.enter();
    let (system, log) = (System::new(), Log::default());
    let [a, b] = ["a", "b"].map(|name| system.spawn(Puppet::new(name, log.clone())));
    let rounds = |count| {
        for _ in 0..count {
            runtime.block_on(round(&a, &b).then(|()| advance(SECOND)));
            log.take();
        }
    };
    rounds(1);
    let growth = allocation_counter::measure(|| rounds(ROUNDS)).bytes_current;
    assert!(growth < 20_000, "{growth} bytes were left behind");
    assert_eq!((a.exit(), b.exit()), (None, None));
}

/// A request whose reply comes too late.
fn slow() -> Query {
    Query::served_by(|call| Do::one(Timer::after(SECOND / 2, Do::one(call.reply(0)))))
}

const BRIEFLY: Duration = Duration::from_millis(10);

#[test]
fn asks_that_time_out_in_an_actor_leave_nothing() {
    assert_flat(async |a, b| {
        a.play(Do::all((0..PER_ROUND).map(|_| b.ask(slow()).timeout(BRIEFLY))));
    });
}

#[test]
fn asks_that_are_dropped_in_a_task_leave_nothing() {
    assert_flat(async |a, b| {
        let b = b.clone();
        let job = Job::new(async move {
            for _ in 0..PER_ROUND {
                assert_eq!(b.ask(slow()).into_future().now_or_never(), None);
                tokio::task::coop::consume_budget().await;
            }
            0
        });
        a.act(job.named("job"));
    });
}

#[test]
fn asks_that_time_out_waiting_for_room_leave_nothing() {
    let stuck = std::cell::OnceCell::new();
    assert_flat(async |_, _| {
        let stuck = stuck.get_or_init(|| System::new().declare_bounded::<Puppet>(1));
        let ask = || stuck.handle().ask(slow()).timeout(BRIEFLY).into_future();
        let answers = futures_util::future::join_all((0..PER_ROUND).map(|_| ask())).await;
        assert!(answers.iter().all(|answer| *answer == Err(Fault::DeadlineExceeded)));
    });
}

#[test]
fn children_that_watched_and_set_timers_leave_nothing() {
    assert_flat(async |a, b| {
        let child = |_| {
            let timers = [Timer::after(BRIEFLY, Do::stop()), Timer::after(PATIENCE, Do::stop())];
            let start = Do::one(b.addr::<Note>().watch()).and(Do::all(timers));
            Puppet::new("c", Log::default()).starting_with(start).into_child()
        };
        a.play(Do::all((0..PER_ROUND / 10).map(child)));
    });
}

#[test]
fn an_idle_actor_keeps_no_buffer_from_a_burst() {
    let bursts = std::cell::Cell::new(0);
    assert_flat(async |a, b| {
        // Only one round has a burst, and it comes after the count has begun.
        let size = if bursts.replace(bursts.get() + 1) == 1 { 5000 } else { 1 };
        let jobs = Do::all((0..size).map(|_| Job::new(async { 0 }).named("job")));
        let asks = Do::all((0..size).map(|_| b.ask(Query::echo(0))));
        a.play(jobs.and(asks).and(Do::all((0..size).map(|number| note(b, number)))));
    });
}
