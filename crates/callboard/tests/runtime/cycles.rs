//! Actors that wait for each other in a ring, for answers, for room, or for both.

use callboard::prelude::*;

use crate::puppet::*;
use crate::stage::*;

/// How far a mailbox goes past its capacity for senders that cannot be paused.
const OVERDRAFT: u32 = 1 << 18;

/// A request that is served by `turn`, and answered much later.
fn served_by(turn: Do) -> Query {
    Query::served_by(|call| {
        turn.and(Do::one(Timer::after(PATIENCE, Do::turn(|| send(call.reply(0))))))
    })
}

/// A job that asks, and logs the answer.
fn asking(stage: &Stage, ask: Ask<Query>) -> Job {
    let log = stage.log.clone();
    Job::new(async move {
        log.record(format!("task: answer {:?}", ask.await));
        0
    })
}

fn telling(tell: Tell<Note>) -> Job {
    Job::new(async { tell.await.map_or(0, |()| 1) })
}

#[tokio::test(start_paused = true)]
async fn asking_oneself_fails_at_once() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    a.act(a.ask(Query::echo(1)));
    a.act(asking(&stage, a.ask(Query::echo(1))).named("job"));
    stage.expect(&["a: answer Err(Deadlock)", "task: answer Err(Deadlock)", "a: job gave 0"]).await;
}

#[tokio::test(start_paused = true)]
async fn only_the_ask_that_closes_a_cycle_fails() {
    let stage = Stage::new();
    let (a, b, c) = (stage.spawn("a"), stage.spawn("b"), stage.spawn("c"));
    let closing = Do::one(a.ask(Query::echo(1)));
    a.act(b.ask(served_by(Do::one(c.ask(served_by(closing))))));
    stage.expect(&["c: answer Err(Deadlock)"]).await;
    advance(PATIENCE).await;
    stage.expect_unordered(&["a: answer Ok(0)", "b: answer Ok(0)"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_cycle_is_found_through_tasks() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    let closing = asking(&stage, a.ask(Query::echo(1))).named("back");
    a.act(asking(&stage, b.ask(served_by(Do::one(closing)))).named("out"));
    stage.expect(&["task: answer Err(Deadlock)", "b: back gave 0"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_replier_may_ask_back() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    let there_and_back = || {
        let back = Do::one(a.ask(Query::echo(2)));
        b.ask(Query::served_by(|call| Do::one(call.reply(1)).and(back)))
    };
    a.act(there_and_back());
    stage.expect(&["a: answer Ok(1)", "b: answer Ok(2)"]).await;
    a.act(asking(&stage, there_and_back()).named("job"));
    stage.expect(&["task: answer Ok(1)", "a: job gave 0", "b: answer Ok(2)"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_ask_that_timed_out_is_no_part_of_a_cycle() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    a.act(b.ask(served_by(Do::nothing())).timeout(SECOND));
    a.act(asking(&stage, b.ask(served_by(Do::nothing())).timeout(SECOND)).named("job"));
    advance(3 * SECOND).await;
    stage.log.take();
    b.act(a.ask(Query::echo(1)));
    stage.expect(&["b: answer Ok(1)"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_concurrent_ask_may_be_asked_back() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    a.act(b.ask(served_by(Do::one(a.ask(Query::echo(1))))).concurrent(2));
    stage.expect(&["b: answer Ok(1)"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_ring_of_full_mailboxes_keeps_moving() {
    let stage = Stage::new();
    let ring = ["a", "b", "c"].map(|name| stage.bounded(name, 1));
    for (sender, receiver) in ring.iter().zip(ring.iter().cycle().skip(1)) {
        sender.play(Do::all((0..50).map(|number| note(receiver, number))));
    }
    let seen = stage.seen().await;
    for name in ["a", "b", "c"] {
        let own: Vec<_> = seen.iter().filter(|line| line.starts_with(name)).cloned().collect();
        assert_eq!(own, (0..50).map(|number| format!("{name}: note {number}")).collect::<Vec<_>>());
    }
}

/// `a` waits for `b` in the way that `wait` says, and `b` waits for room in `a`. Either comes first.
async fn cycle_with_a_pause(wait: impl Fn(&Stage, &Handle<Puppet>) -> Do, lines: &[&str]) {
    for (a_after, b_after) in [(SECOND, 2 * SECOND), (2 * SECOND, SECOND)] {
        let stage = Stage::new();
        let (a, b) = (stage.bounded("a", 1), stage.bounded("b", 1));
        // Until the third second both are held, with full mailboxes.
        let until_then = || Do::one(Job::lasting(3 * SECOND).named("hold"));
        a.play(Do::one(Timer::after(a_after, wait(&stage, &b))).and(until_then()));
        b.play(Do::one(Timer::after(b_after, Do::one(note(&a, 1)))).and(until_then()));
        rest().await;
        a.play(Do::nothing());
        b.play(Do::nothing());

        advance(4 * SECOND).await;
        stage.expect_unordered(&[&["a: hold gave 0", "b: hold gave 0"], lines].concat()).await;
    }
}

#[tokio::test(start_paused = true)]
async fn two_actors_that_fill_each_other_go_on() {
    cycle_with_a_pause(|_, b| Do::one(note(b, 2)), &["a: note 1", "b: note 2"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_paused_actor_answers_the_one_that_it_waits_for() {
    let lines = ["a: note 1", "a: answer Ok(2)"];
    cycle_with_a_pause(|_, b| Do::one(b.ask(Query::echo(2))), &lines).await;
    cycle_with_a_pause(|_, b| Do::one(b.ask(Query::echo(2)).concurrent(1)), &lines).await;
}

#[tokio::test(start_paused = true)]
async fn a_paused_actor_answers_a_task_of_the_one_that_it_waits_for() {
    let lines = ["a: note 1", "task: answer Ok(2)", "a: job gave 0"];
    let job = |stage: &Stage, b: &Handle<Puppet>| asking(stage, b.ask(Query::echo(2))).named("job");
    cycle_with_a_pause(|stage, b| Do::one(job(stage, b)), &lines).await;
    cycle_with_a_pause(|stage, b| Do::one(job(stage, b).concurrent(1)), &lines).await;
}

#[tokio::test(start_paused = true)]
async fn a_task_that_waits_for_room_does_not_close_a_cycle() {
    let lines = ["a: note 1", "b: note 2", "a: job gave 1"];
    let job = |b: &Handle<Puppet>| telling(note(b, 2)).named("job");
    cycle_with_a_pause(|_, b| Do::one(job(b)), &lines).await;
    cycle_with_a_pause(|_, b| Do::one(job(b).concurrent(1)), &lines).await;
}

#[tokio::test(start_paused = true)]
async fn reaching_the_concurrent_limit_frees_an_actor_that_was_paused_before() {
    let stage = Stage::new();
    let (a, b) = (stage.bounded("a", 1), stage.spawn("b"));
    let ask = Timer::after(SECOND, Do::one(b.ask(Query::echo(2)).concurrent(2)));
    let fill_limit = Timer::after(2 * SECOND, Do::one(Job::endless().named("job").concurrent(2)));
    let hold = Job::lasting(3 * SECOND).named("hold");
    a.play(Do::all([ask, fill_limit]).and(Do::one(hold)));
    b.act(note(&a, 1));
    advance(4 * SECOND).await;
    stage.expect(&["a: answer Ok(2)", "a: hold gave 0", "a: note 1"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_concurrent_ask_below_the_limit_does_not_switch_off_back_pressure() {
    let stage = Stage::new();
    let (a, b) = (stage.bounded("a", 1), stage.spawn("b"));
    let ask = b.ask(served_by(Do::one(note(&a, 1)))).concurrent(2);
    a.play(Do::one(ask).and(Do::one(Job::endless().named("hold"))));
    rest().await;
    b.note(2);
    stage.expect(&[]).await;
}

#[tokio::test(start_paused = true)]
async fn a_concurrent_task_can_send_to_its_own_full_mailbox() {
    let stage = Stage::new();
    let a = stage.bounded("a", 1);
    a.play(Do::one(note(&a, 1)).and(Do::one(telling(note(&a, 2)).named("job").concurrent(1))));
    stage.expect(&["a: job gave 1", "a: note 1", "a: note 2"]).await;
}

#[tokio::test(start_paused = true)]
async fn sends_in_a_cycle_come_back_past_the_hard_ceiling() {
    let stage = Stage::new();
    let a = stage.bounded("a", 1);
    let me = a.addr::<Do>();
    // The turn's own message is the one that the capacity has room for.
    let up_to_ceiling = Do::all((0..OVERDRAFT - 1).map(|_| me.tell(Do::nothing())));
    a.play(up_to_ceiling.and(Do::all([note(&a, 1), note(&a, 2)])));
    stage.expect(&["a: note 2 bounced CapacityExceeded", "a: note 1"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_task_that_floods_its_own_actor_meets_the_hard_ceiling() {
    let stage = Stage::new();
    let a = stage.bounded("a", 1);
    let me = a.addr::<Do>();
    let nearly = Do::all((0..OVERDRAFT - 10).map(|_| me.tell(Do::nothing())));
    let flood = Job::new(async move {
        let mut sent = 0;
        while sent < 100 && me.tell(Do::nothing()).await.is_ok() {
            sent += 1;
        }
        sent
    });
    a.play(nearly.and(Do::one(flood.named("flood"))));
    stage.expect(&["a: flood gave 11"]).await;
}

#[tokio::test(start_paused = true)]
async fn one_turn_may_pass_the_ceiling_but_a_paused_actor_may_not_go_on_from_its_timers() {
    let stage = Stage::new();
    let (a, slot) = (stage.spawn("a"), stage.system.declare_bounded::<Puppet>(1));
    let full = slot.addr::<Do>();
    let burst = Do::all((0..OVERDRAFT + 10).map(|_| full.tell(Do::nothing())));
    let later = Timer::after(SECOND, Do::one(note(slot.handle(), 2)));
    a.play(burst.and(Do::one(note(slot.handle(), 1))).and(Do::one(later)));
    advance(SECOND).await;
    stage.expect(&["a: note 2 bounced CapacityExceeded"]).await;
    slot.start(stage.puppet("b"));
    stage.expect(&["b: note 1"]).await;
}
