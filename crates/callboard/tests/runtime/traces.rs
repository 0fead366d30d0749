//! A trace follows what it causes, and nothing else.

use callboard::observe::Traceparent;
use callboard::prelude::*;
use futures_util::FutureExt;

use crate::observed::{keep_log, logged};
use crate::puppet::*;
use crate::stage::*;
use crate::watchdog::KEPT_FIELDS;

fn trace(number: u8) -> Traceparent {
    Traceparent::new([number; 16], [1; 8], 1).unwrap()
}

fn within<T>(number: u8, code: impl FnOnce() -> T) -> T {
    trace(number).scope(async { code() }).now_or_never().unwrap()
}

fn note_trace(log: &Log, place: &str) {
    log.record(format!("{place} in {}", Traceparent::current().map_or(0, |it| it.trace_id()[0])));
}

impl Stage {
    /// A turn that logs the number of its trace, or 0.
    fn probe(&self, place: &'static str) -> Do {
        let log = self.log.clone();
        Do::turn(move || {
            note_trace(&log, place);
            Ok(Actions::cont())
        })
    }
}

#[tokio::test(start_paused = true)]
async fn each_message_has_its_own_trace_however_it_waited() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    stage.expect(&[]).await;
    let send = |number| match number {
        0 => a.play(stage.probe("mail")),
        _ => within(number, || a.play(stage.probe("mail"))),
    };
    // The first is handed to the idle actor. Some are then in its hand, and some in its queue.
    send(1);
    let release = a.hold();
    [0, 2, 0].into_iter().for_each(send);
    stage.expect(&["mail in 1"]).await;
    [0, 3, 4, 0].into_iter().for_each(send);
    release();
    let rest = [0, 2, 0, 0, 3, 4, 0].map(|number| format!("mail in {number}"));
    assert_eq!(stage.seen().await[1..], rest);
}

#[tokio::test(start_paused = true)]
async fn mail_that_a_stop_finds_queued_keeps_its_traces() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    stage.expect(&[]).await;
    let (me, late) = (a.clone(), stage.probe("queued"));
    let (job, release) = Job::gated();
    a.act(job.named("hold"));
    a.play(Do::turn(move || {
        within(2, || me.play(late));
        Ok(Actions::finish())
    }));
    within(1, || a.play(stage.probe("in hand")));
    a.play(stage.probe("in hand"));
    release.send(0).unwrap();
    let lines = ["a: hold gave 0", "in hand in 1", "in hand in 0", "queued in 2", "a: stopping"];
    stage.expect(&lines).await;
}

#[tokio::test(start_paused = true)]
async fn a_trace_goes_on_through_sends_tasks_and_first_turns_but_not_timers() {
    let stage = Stage::new();
    let [a, b] = ["a", "b"].map(|name| stage.spawn(name));
    let (log, to, from_task) = (stage.log.clone(), b.clone(), stage.probe("sent by the task"));
    let job = Job::new(async move {
        advance(SECOND).await;
        note_trace(&log, "task");
        to.play(from_task);
        0
    });
    let child = stage.puppet("c").starting_with(stage.probe("first turn"));
    let turn = Do::one(b.addr::<Do>().tell(stage.probe("sent")))
        .and(Do::one(job.named("job")))
        .and(Do::one(child.into_child()))
        .and(Do::one(Timer::after(2 * SECOND, stage.probe("timer"))));
    within(1, || a.play(turn));
    advance(3 * SECOND).await;
    let mut seen = stage.seen().await;
    seen.retain(|line| line.contains(" in "));
    seen.sort();
    assert_eq!(
        seen,
        ["first turn in 1", "sent by the task in 1", "sent in 1", "task in 1", "timer in 0"]
    );
}

/// Logs the trace in which each result comes back.
struct Caller(Log);

#[effects]
enum Errand {
    Ask(Ask<Query>),
    Run(Run<Job>),
    Tell(Tell<Note>),
}

#[behavior(effects = Errand)]
impl Caller {
    fn go(&mut self, errand: Errand) -> Acted<Self> {
        send(errand)
    }

    fn answered(&mut self, _: Answered<Query>) {
        note_trace(&self.0, "answer");
    }

    fn done(&mut self, _: Done<Job>) {
        note_trace(&self.0, "result");
    }

    fn bounced(&mut self, _: Bounced<Note>) {
        note_trace(&self.0, "bounce");
    }
}

#[tokio::test(start_paused = true)]
async fn what_comes_back_is_in_the_trace_that_asked_for_it() {
    let stage = Stage::new();
    let (caller, b) = (stage.system.spawn(Caller(stage.log.clone())), stage.spawn("b"));
    let (query, kept) = Query::kept();
    let gone = stage.system.declare::<Puppet>().addr::<Note>();
    within(1, || caller.try_tell(Errand::Ask(b.addr::<Call<Query>>().ask(query))).unwrap());
    within(2, || caller.try_tell(Errand::Run(Job::lasting(SECOND).start())).unwrap());
    within(3, || caller.try_tell(Errand::Tell(gone.tell(Note(0)))).unwrap());
    let call = kept.await.unwrap();
    within(9, || b.act(call.reply(0)));
    advance(SECOND).await;
    rest().await;
    stage.expect(&["answer in 1", "result in 2", "bounce in 3"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_actor_that_keeps_its_trace_has_it_for_every_turn() {
    let stage = Stage::new();
    let puppet = stage.puppet("a").starting_with(stage.probe("start"));
    let a = within(1, || stage.system.declare().keep_trace().start(puppet));
    a.play(stage.probe("plain mail"));
    within(2, || a.play(stage.probe("traced mail")));
    a.act(Timer::after(SECOND / 2, stage.probe("timer")));
    advance(SECOND).await;
    stage.expect(&["start in 1", "plain mail in 1", "traced mail in 1", "timer in 1"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_panic_leaves_no_trace_on_the_thread() {
    let stage = Stage::new();
    let [a, b] = ["a", "b"].map(|name| stage.spawn(name));
    within(1, || a.play(Do::panic()));
    assert_eq!(a.exited().await, panicked("boom"));
    b.play(stage.probe("next"));
    stage.expect(&["next in 0"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_log_line_in_a_traced_turn_names_the_actor_and_the_trace() {
    keep_log(KEPT_FIELDS);
    let stage = Stage::new();
    let a = stage.spawn("a");
    within(0xab, || {
        a.play(Do::turn(|| {
            tracing::info!(from_test = true, "inside a traced turn");
            Ok(Actions::cont())
        }))
    });
    stage.expect(&[]).await;
    let span = format!("turn{{actor=\"runtime::puppet::Puppet\" traceparent={}}}", trace(0xab));
    assert_eq!(logged(&["inside a traced turn", &span]).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_logged_within_its_trace() {
    keep_log(KEPT_FIELDS);
    let stage = Stage::new();
    let a = stage.spawn("a");
    within(0xcd, || a.play(Do::turn(|| panic!("in a traced turn"))));
    a.exited().await;
    assert_eq!(logged(&["ended abnormally", &trace(0xcd).to_string()]).len(), 1);
}
