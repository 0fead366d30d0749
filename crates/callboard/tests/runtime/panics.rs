use callboard::host::{Expected, Host, Pace, Scope};
use callboard::prelude::*;
use callboard::{Behavior, Effect, NoResources, ReplyTo};
use tokio::sync::oneshot;

use crate::puppet::*;
use crate::stage::*;

#[tokio::test(start_paused = true)]
async fn a_panic_ends_one_actor_and_fails_its_callers() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    let answers = tokio::join!(a.ask(Query::served_by(|_| Do::panic())), a.ask(Query::echo(1)));

    assert_eq!(answers, (Err(Fault::Internal), Err(Fault::Internal)));
    assert_eq!(a.exited().await, panicked("boom"));
    assert_eq!(a.ask(Query::echo(1)).await, Err(Fault::Stopped));
    assert_eq!(b.ask(Query::echo(2)).await, Ok(2));
    stage.expect(&["custody: Query Unhandled"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_quick_actor_does_not_reach_the_caller_whose_thread_it_borrowed() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    for number in 0..500 {
        assert_eq!(a.ask(Query::echo(number)).await, Ok(number));
    }
    assert_eq!(a.ask(Query::served_by(|_| panic!("boom"))).await, Err(Fault::Internal));
    assert_eq!(a.exited().await, panicked("boom"));
}

#[tokio::test(start_paused = true)]
async fn an_error_ends_the_actor_and_its_mail_goes_to_custody_in_order() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    a.play(Do::turn(|| Err(Failure::new("no disk"))));
    a.note(1);
    a.note(2);
    assert_eq!(a.exited().await, Exit::Failed(Failure::new("no disk")));
    stage.expect(&["custody: note 1 Unhandled", "custody: note 2 Unhandled"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_either_hook_is_the_exit() {
    let stage = Stage::new();
    let early = stage.system.spawn(stage.puppet("early").starting_with(Do::panic()));
    let late = stage.system.spawn(stage.puppet("late").stopping_with(Do::panic()));
    assert_eq!(early.exited().await, panicked("boom"));
    assert_eq!(late.stop().await, panicked("boom"));
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_task_ends_its_actor_and_what_it_carried_goes_to_custody() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    a.act(Job::new(async { panic!("boom") }).named("parcel"));
    a.note(1);
    assert_eq!(a.exited().await, panicked("boom"));
    stage.expect(&["custody: note 1 Unhandled", "custody: parcel Interrupted"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_blocking_task_ends_its_actor() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    a.act(Blocking(Box::new(|| panic!("boom"))).start());
    assert_eq!(soon(a.exited()).await, panicked("boom"));
}

#[tokio::test(start_paused = true)]
async fn after_a_panic_tasks_finish_and_their_results_go_to_custody() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    let (job, gate) = Job::gated();
    a.act(job.named("write").concurrent(2));
    a.play(Do::panic());
    assert_eq!(a.exited().await, panicked("boom"));

    gate.send(1).expect("the task was not cancelled");
    stage.expect(&["custody: Done Unhandled"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_panic_while_dropping_the_state_is_the_exit() {
    let stage = Stage::new();
    let a = stage.system.spawn(stage.puppet("a").owning(Bomb));
    assert_eq!(a.stop().await, panicked("bomb"));
    assert_eq!(stage.spawn("b").ask(Query::echo(1)).await, Ok(1));
}

fn ticking() -> Do {
    let bomb = Bomb;
    Do::turn(move || {
        drop(bomb);
        Ok(Actions::cont())
    })
}

#[tokio::test(start_paused = true)]
async fn timers_that_panic_when_dropped_harm_no_other_actor() {
    let stage = Stage::new();
    let (a, b) = (stage.spawn("a"), stage.spawn("b"));
    a.play(Do::all((0..3).map(|_| Timer::after(SECOND, ticking()))));
    a.play(Do::panic());
    assert_eq!(a.exited().await, panicked("boom"));
    rest().await;
    assert_eq!(b.ask(Query::echo(1)).await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn a_queued_task_that_panics_when_dropped_does_not_cut_a_kill_short() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    let bomb = Bomb;
    let queued = Job::new(async move { size_of_val(&bomb) as u32 });
    a.play(Do::all([Job::endless().named("running"), queued.named("queued")]));
    rest().await;
    assert_eq!(a.kill().await, Exit::Killed);
    stage.expect_unordered(&["custody: running Interrupted", "custody: queued Interrupted"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_custodian_that_panics_still_gets_every_value() {
    let log = Log::default();
    let seen = log.clone();
    let custodian = move |_| {
        seen.record("taken");
        panic!("boom");
    };
    let system = System::builder().custodian(custodian).build();
    let a = system.spawn(Puppet::new("a", Log::default()));
    a.play(Do::stop());
    a.note(1);
    a.note(2);
    assert_eq!(a.exited().await, Exit::Normal);
    assert_eq!(log.take(), ["taken", "taken"]);
    assert_eq!(system.shutdown().await.leftovers, 2);
}

/// An effect of the application's own, which panics as it turns its result into an outcome.
enum Clumsy {
    Task,
    Answer(oneshot::Sender<ReplyTo<u32>>),
}

impl<B: Behavior> Effect<B> for Clumsy {
    fn perform(self, scope: &mut impl Scope<B>) {
        match self {
            Clumsy::Task => {
                let job = Job::new(async { 1 });
                scope.host().run(job, NoResources, Pace::Hold, (), |_, ()| panic!("boom"));
            }
            Clumsy::Answer(route) => {
                let expected = Expected { pace: Pace::Hold, timeout: None, from: None };
                route.send(scope.host().expect(expected, |_| panic!("boom")).unwrap()).unwrap();
            }
        }
    }
}

struct Performer;

#[behavior(effects = Clumsy)]
impl Performer {
    fn perform(&mut self, effect: Clumsy) -> Acted<Self> {
        send(effect)
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_while_finishing_a_task_ends_its_actor() {
    let system = System::new();
    let performer = system.spawn(Performer);
    performer.tell(Clumsy::Task).await.unwrap();
    assert_eq!(soon(performer.exited()).await, panicked("boom"));
    assert!(!soon(system.shutdown()).await.forced);
}

#[tokio::test(start_paused = true)]
async fn a_panic_while_finishing_an_answer_ends_the_asker_and_not_the_replier() {
    let stage = Stage::new();
    let (performer, replier) = (stage.system.spawn(Performer), stage.spawn("replier"));
    let (sender, route) = oneshot::channel();
    performer.tell(Clumsy::Answer(sender)).await.unwrap();
    replier.act(Reply::<Query> { to: route.await.unwrap(), value: 1 });
    assert_eq!(soon(performer.exited()).await, panicked("boom"));
    assert_eq!(replier.stop().await, Exit::Normal);
    assert!(!soon(stage.system.shutdown()).await.forced);
}
