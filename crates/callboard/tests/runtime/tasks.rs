use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use callboard::prelude::*;
use callboard_runtime::Gate;
use futures_util::FutureExt;

use crate::puppet::*;
use crate::stage::*;

#[tokio::test(start_paused = true)]
async fn a_task_holds_mail_in_order() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    let release = a.hold();
    a.note(1);
    rest().await;
    a.note(2);
    stage.expect(&[]).await;
    release();
    stage.expect(&["a: hold gave 0", "a: note 1", "a: note 2"]).await;
}

#[tokio::test(start_paused = true)]
async fn holding_tasks_run_one_at_a_time() {
    let stage = Stage::new();
    let (first, gate) = Job::gated();
    let second = stage.announced("second runs", Job::new(async { 2 }));
    stage.spawn("a").play(Do::all([first.named("first"), second.named("second")]));
    stage.expect(&[]).await;
    gate.send(1).unwrap();
    stage.expect(&["a: first gave 1", "second runs", "a: second gave 2"]).await;
}

#[tokio::test(start_paused = true)]
async fn concurrent_tasks_keep_to_their_limit_and_hold_mail_there() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    let [(x, end_x), (y, end_y), (z, _end_z)] = [(); 3].map(|()| Job::gated());
    let jobs = [("x", x), ("y", y), ("z", z)];
    a.play(Do::all(jobs.map(|(name, job)| stage.announced(name, job).named(name).concurrent(2))));
    a.note(1);
    stage.expect(&["x", "y"]).await;
    end_y.send(0).unwrap();
    stage.expect(&["a: y gave 0", "z"]).await;
    end_x.send(0).unwrap();
    stage.expect(&["a: x gave 0", "a: note 1"]).await;
}

/// A blocking task that logs its start, and ends with the value that the test sends.
fn blocking(stage: &Stage) -> (Run<Blocking>, mpsc::Sender<u32>) {
    let (log, (gate, released)) = (stage.log.clone(), mpsc::channel());
    let work = move || {
        log.record("blocked");
        released.recv_timeout(PATIENCE).unwrap()
    };
    (Blocking(Box::new(work)).start(), gate)
}

#[tokio::test]
async fn a_blocking_task_holds_its_actor_and_no_other() {
    let stage = Stage::new();
    let (a, (task, gate)) = (stage.spawn("a"), blocking(&stage));
    a.act(task);
    a.note(1);
    assert_eq!(stage.log.lines(1).await, ["blocked"]);
    assert_eq!(stage.spawn("b").ask(Query::echo(1)).await, Ok(1));
    gate.send(7).unwrap();
    assert_eq!(stage.log.lines(2).await, ["a: thread gave 7", "a: note 1"]);
}

#[tokio::test]
async fn a_forced_shutdown_waits_for_a_blocking_task() {
    let stage = Stage::new();
    let (a, (task, gate)) = (stage.spawn("a"), blocking(&stage));
    a.act(task);
    stage.log.lines(1).await;
    stage.system.kill();
    assert_eq!(a.exited().await, Exit::Killed);
    for _ in 0..10 {
        tokio::task::yield_now().await;
        assert_eq!(stage.system.shutdown().now_or_never(), None);
    }
    gate.send(7).unwrap();
    assert!(soon(stage.system.shutdown()).await.forced);
    assert_eq!(stage.log.take(), ["custody: Done Unhandled"]);
}

#[tokio::test(start_paused = true)]
async fn a_background_task_holds_neither_mail_nor_the_exit_but_the_system_waits_for_it() {
    let stage = Stage::new();
    let (a, (job, gate)) = (stage.spawn("a"), Job::gated());
    a.act(job.named("job").in_background());
    a.note(1);
    assert_eq!(soon(a.stop()).await, Exit::Normal);
    stage.system.kill();
    stage.expect(&["a: note 1", "a: stopping"]).await;
    assert_eq!(stage.system.shutdown().now_or_never(), None);

    gate.send(1).expect("the task was not cancelled");
    soon(stage.system.shutdown()).await;
    stage.expect(&["custody: Done Unhandled"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_kill_cancels_running_and_queued_tasks() {
    let stage = Stage::new();
    let (a, (first, gate)) = (stage.spawn("a"), Job::gated());
    let second = stage.announced("second runs", Job::endless());
    a.play(Do::all([first.named("first"), second.named("second")]));
    rest().await;
    assert_eq!(a.kill().await, Exit::Killed);
    stage.expect_unordered(&["custody: first Interrupted", "custody: second Interrupted"]).await;
    assert!(gate.is_closed());
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_races_with_a_kill_starts_no_task() {
    let stage = Stage::new();
    let (task, _) = blocking(&stage);
    let a = stage.system.spawn(stage.puppet("a").starting_with(Do::one(task)));
    assert_eq!(a.kill().await, Exit::Killed);
    stage.expect(&[]).await;
}

#[derive(Default)]
struct Lease(AtomicBool);

impl Gate for Lease {
    fn is_open(&self) -> bool {
        !self.0.load(Ordering::SeqCst)
    }
}

fn gated() -> (Stage, impl FnOnce()) {
    let lease = Arc::new(Lease::default());
    let stage = Stage::with(System::builder().within(Arc::clone(&lease) as _, Arc::new(())));
    (stage, move || lease.0.store(true, Ordering::SeqCst))
}

#[tokio::test(start_paused = true)]
async fn no_turn_starts_once_the_gate_has_shut() {
    let (stage, shut) = gated();
    let a = stage.spawn("a");
    rest().await;
    shut();
    a.note(1);
    assert_eq!(soon(a.exited()).await, Exit::Killed);
    stage.expect(&["custody: note 1 Unhandled"]).await;
}

#[tokio::test(start_paused = true)]
async fn no_queued_task_starts_once_the_gate_has_shut() {
    let (stage, shut) = gated();
    let (a, (first, gate)) = (stage.spawn("a"), Job::gated());
    let second = Do::one(stage.announced("second runs", Job::endless()).named("second"));
    // Its result needs no turn, which would notice the gate.
    let query = Query::served_by(|call| Do::one(call.reply_after(first)).and(second));
    let asked = tokio::spawn(a.ask(query).into_future());
    rest().await;
    shut();
    gate.send(1).unwrap();
    assert_eq!(asked.await.unwrap(), Ok(1));
    assert_eq!(soon(a.exited()).await, Exit::Killed);
    stage.expect(&["custody: second Interrupted"]).await;
}
