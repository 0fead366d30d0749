//! Generic behaviours, wrappers, narrow addresses, resources and time.

use std::time::Duration;

use callboard::host::Scope;
use callboard::prelude::*;
use callboard::{Behavior, Effect, Event, Now, Parcel, WallClock};
use callboard_testkit::{Fold, Probe};

use crate::puppet::*;
use crate::stage::*;

/// Passes on what it is sent, after a delay that a task reads from its resources.
struct Delay<T>(Addr<T>);

struct ReadDelay;

#[task]
impl ReadDelay {
    async fn run(self, delay: Duration) -> Duration {
        delay
    }
}

#[effects]
enum DelayEffect<T> {
    Read(Run<ReadDelay, T>),
    Wait(Timer<T>),
    Pass(Tell<T>),
}

#[behavior(effects = DelayEffect<T>, resources = Duration)]
impl<T: Send + 'static> Delay<T> {
    fn take(&mut self, message: T) -> Acted<Self> {
        send(ReadDelay.start().carrying(message))
    }

    fn wait(&mut self, Done(delay, message): Done<ReadDelay, T>) -> Acted<Self> {
        send(Timer::labelled(0, delay, message))
    }

    fn pass(&mut self, Fired(message): Fired<T>) -> Acted<Self> {
        send(self.0.tell(message))
    }
}

/// Stops any behaviour after a lifetime, and ignores requests to stop sooner.
struct Mortal<B>(B, Duration);

enum MortalFact<F> {
    Inner(F),
    Expired,
}

enum MortalEffect<E> {
    Inner(E),
    Expire(Duration),
}

impl<B: Behavior> callboard::Handles<Fired<u32>> for Mortal<B> {
    fn fact(_: Fired<u32>) -> Self::Fact {
        MortalFact::Expired
    }
}

impl<B: Behavior> Effect<Mortal<B>> for MortalEffect<B::Effects> {
    fn perform(self, scope: &mut impl Scope<Mortal<B>>) {
        match self {
            MortalEffect::Inner(effect) => {
                effect.perform(&mut scope.nest::<B>(|(inner,)| inner, MortalFact::Inner));
            }
            // The same type and label as the timer of a `Delay<u32>`.
            MortalEffect::Expire(after) => Timer::labelled(0, after, 0u32).perform(scope),
        }
    }
}

impl<B: Behavior> Behavior for Mortal<B> {
    type Mail = B::Mail;
    type Fact = MortalFact<B::Fact>;
    type Effects = MortalEffect<B::Effects>;
    type Resources = (B::Resources,);
    type Report = B::Report;

    fn transition(&mut self, event: Event<B::Mail, Self::Fact>, now: &impl Now) -> Acted<Self> {
        let expiry = matches!(event, Event::Start(_)).then_some(MortalEffect::Expire(self.1));
        let event = match event {
            Event::Start(me) => Event::Start(me),
            Event::Mail(mail) => Event::Mail(mail),
            Event::Fact(MortalFact::Inner(fact)) => Event::Fact(fact),
            Event::Fact(MortalFact::Expired) => Event::StopRequested,
            Event::StopRequested => return Ok(Actions::cont()),
            Event::Stopping => Event::Stopping,
        };
        Ok(self.0.transition(event, now)?.map(MortalEffect::Inner).with_sends(expiry))
    }

    fn abandon_mail(mail: B::Mail, fault: Fault) -> Parcel {
        B::abandon_mail(mail, fault)
    }
}

#[tokio::test(start_paused = true)]
async fn nested_wrappers_keep_their_facts_resources_and_labels_apart() {
    let system = System::new();
    let mut probe = Probe::<u32>::new(&system);
    let born = system.now();
    let wrapped = Mortal(Mortal(Delay(probe.addr()), 60 * SECOND), 5 * SECOND);
    let actor = system.spawn_with(wrapped, ((SECOND,),));
    actor.tell(7u32).await.unwrap();
    assert_eq!(probe.next().await, 7);
    assert_eq!(system.now().since(born), SECOND);

    // The inner wrapper ignores the outer one's request, and so does the outer one the test's.
    assert_eq!(actor.stop().await, Exit::Normal);
    assert_eq!(system.now().since(born), 60 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_narrow_address_is_the_same_actor_with_the_same_bound() {
    let stage = Stage::new();
    let slot = stage.system.declare_bounded::<Puppet>(1);
    let narrow = slot.addr::<Mail<Puppet>>().narrow::<Note>();
    assert_eq!(narrow, slot.addr());
    narrow.try_tell(Note(1)).unwrap();
    assert_eq!(narrow.try_tell(Note(2)).unwrap_err().message, Note(2));

    let sender = stage.spawn("sender");
    sender.act(narrow.tell(Note(3)));
    sender.note(4);
    stage.expect(&[]).await;
    let a = slot.start(stage.puppet("a"));
    stage.expect(&["a: note 1", "a: note 3", "sender: note 4"]).await;

    a.act(a.addr::<Mail<Puppet>>().narrow::<Call<Query>>().ask(Query::echo(1)));
    stage.expect(&["a: answer Err(Deadlock)"]).await;
}

struct Watchmaker;

#[request(Time)]
#[derive(Debug, PartialEq)]
struct WhatTime;

#[behavior(effects = Reply<WhatTime>)]
impl Watchmaker {
    fn tell_time(&mut self, At(now, call): At<Call<WhatTime>>) -> Acted<Self> {
        send(call.reply(now))
    }
}

struct StoppedClock;

impl WallClock for StoppedClock {
    fn unix(&self) -> Duration {
        42 * SECOND
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_gets_its_time_from_the_clocks_of_its_system() {
    let system = System::builder().wall_clock(StoppedClock).build();
    let (watchmaker, before) = (system.spawn(Watchmaker), system.now());
    advance(3 * SECOND).await;
    let told = watchmaker.ask(WhatTime).await.unwrap();
    assert_eq!((told.since(before), told.unix_millis()), (3 * SECOND, 42_000));
}

#[test]
fn a_fold_gives_a_turn_the_time_that_the_test_chose() {
    let call = || callboard_testkit::call(1, WhatTime);
    let mut fold = Fold::new(Watchmaker);
    fold.advance(SECOND);
    assert_eq!(fold.mail(call()), send(call().reply(Time::ZERO + SECOND)));
}
