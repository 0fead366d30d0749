//! A step costs the same with 10,000 roles, entries or bindings as with 10, within a logarithm.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use callboard::atomic::*;
use callboard::prelude::*;
use callboard::{Behavior, Event};
use callboard_testkit::atomic::{
    Attempt, Family, FamilyEffect, FamilyFact, ProxyInput, proxy_input,
};
use callboard_testkit::{Fold, addr, call};

use crate::cast::*;

/// A child that does at once whatever it is asked.
trait Obedient: Behavior {
    fn answer(mail: Self::Mail) -> ChildEvent<Self>;
}

impl Obedient for Hand {
    fn answer(assignment: Assignment<Job>) -> ChildEvent<Self> {
        match assignment.payload() {
            Job::Crash => ChildEvent::Exited(Exit::Killed),
            _ => ChildEvent::Reported(assignment.complete(0)),
        }
    }
}

impl Obedient for StableProxy<Clerk> {
    fn answer(control: Self::Mail) -> ChildEvent<Self> {
        ChildEvent::Reported(match proxy_input(control) {
            ProxyInput::Install(_) => ProxyReport::Installation(ProxyOutcome::Ready),
            _ => ProxyReport::Replacement(ProxyOutcome::Ready),
        })
    }
}

struct Driver<F: Family> {
    fold: Fold<F>,
    newest: Option<Attempt>,
}

impl<F: Family<Child: Obedient>> Driver<F> {
    fn new(family: F) -> Self {
        let mut driver = Driver { fold: Fold::new(family), newest: None };
        driver.run(Event::Start(addr(0)));
        driver
    }

    fn mail<M>(&mut self, mail: M)
    where
        F::Mail: callboard::Includes<M>,
    {
        self.run(Event::Mail(callboard::Includes::wrap(mail)));
    }

    /// Runs an event, and all that follows from it.
    fn run(&mut self, event: Event<F::Mail, F::Fact>) {
        let mut events = VecDeque::from([event]);
        while let Some(event) = events.pop_front() {
            for effect in self.fold.event(event).unwrap().into_effects() {
                events.extend(self.perform(effect).into_iter().map(Event::Fact));
            }
        }
    }

    fn perform(&mut self, effect: FamilyEffect<F>) -> Vec<FamilyFact<F>> {
        match effect {
            FamilyEffect::Spawn(child, _) => {
                self.newest = Some(child);
                let news =
                    [ChildEvent::Created(addr(1)), ChildEvent::Started { undelivered: false }];
                news.map(|event| FamilyFact::Child(child, event)).into()
            }
            FamilyEffect::Send(to, tell) => {
                vec![FamilyFact::Child(to, Obedient::answer(tell.message))]
            }
            FamilyEffect::Stop(_) => {
                vec![FamilyFact::Child(self.newest.unwrap(), ChildEvent::Exited(Exit::Normal))]
            }
            FamilyEffect::ConfirmExit(child) => vec![FamilyFact::ExitConfirmed(child)],
            FamilyEffect::Prepare(mut request) => {
                assert!(request.run_now());
                vec![FamilyFact::Prepared(request)]
            }
            FamilyEffect::Output(_) => Vec::new(),
            _ => panic!("the family is in trouble"),
        }
    }
}

/// Takes the best of many short rounds, which other load on the machine can hardly spoil.
fn assert_scales<Cycle: FnMut()>(with_size: impl Fn(u32) -> Cycle) {
    let mut cases = [10, 10_000].map(|size| (with_size(size), Duration::MAX));
    for _ in 0..50 {
        for (cycle, best) in &mut cases {
            let started = Instant::now();
            (0..10).for_each(|_| cycle());
            *best = started.elapsed().min(*best);
        }
    }
    // The logarithm is four times as large, and the size a thousand times.
    let [(_, small), (_, large)] = cases;
    assert!(large < small * 5, "{small:?} with 10, and {large:?} with 10,000");
}

fn unlimited() -> RestartLimit {
    RestartLimit::new(usize::MAX, secs(1))
}

fn new_hand(_: &u32) -> WorkerSubmission<Hand> {
    hand(&0)
}

fn pool_recovery() -> PoolRecovery<WorkerFactory<u32, Hand>> {
    let (source, now) = (WorkerFactory::new(new_hand), RestartRelease::immediate());
    PoolRecovery::permanent(source, unlimited(), now, PoolFailureReaction::StopPool)
}

#[test]
fn a_restart_and_a_query_do_not_slow_with_the_number_of_roles() {
    assert_scales(|size| {
        let worker = |_: &u32| clerk(&0);
        let (source, now) = (WorkerFactory::new(worker), RestartRelease::immediate());
        let supervisor = fixed(
            worker,
            OrderedRoles::new(0..size).unwrap(),
            slots(2),
            Recovery::permanent(source, Strategy::OneForOne, unlimited(), now),
            FailureReaction::StopSupervisor,
            WAIT,
            DiagnosticDisposition::Terminate,
        );
        let mut driver = Driver::new(supervisor.build().unwrap());
        move || {
            let stopped = ChildEvent::Reported(ProxyReport::WorkerStopped(Exit::Normal));
            driver.run(Event::Fact(FamilyFact::Child(driver.newest.unwrap(), stopped)));
            driver.mail(call(1, QueryCapability::new(size - 1)));
        }
    });
}

#[test]
fn the_life_of_an_entry_does_not_slow_with_the_number_of_entries() {
    assert_scales(|size| {
        let (capacity, exits) = (EntryCapacity::new(usize::MAX).unwrap(), UnexpectedExit::Retire);
        let mut driver = Driver::new(dynamic(
            capacity,
            slots(2),
            exits,
            WAIT,
            addr(2),
            DiagnosticDisposition::Terminate,
        ));
        (0..size).for_each(|key| driver.mail(call(1, Start { key, submission: clerk(&0) })));
        move || {
            driver.mail(call(1, Start { key: size, submission: clerk(&0) }));
            driver.mail(call(1, Replace { key: size, submission: clerk(&0) }));
            driver.mail(call(1, Stop { key: size }));
        }
    });
}

#[test]
fn a_job_and_a_crash_do_not_slow_with_the_number_of_workers() {
    assert_scales(|size| {
        let (roles, backlog) = (OrderedRoles::new(0..size).unwrap(), BacklogCapacity::new(1));
        let (retry, terminate) = (Interruption::Retry, DiagnosticDisposition::Terminate);
        let pool =
            fifo(new_hand, roles, slots(2), pool_recovery(), backlog, retry, WAIT, terminate);
        let mut driver = Driver::new(pool.unwrap());
        move || {
            [Job::Echo(1), Job::Crash]
                .into_iter()
                .for_each(|job| driver.mail(call(1, Execute::new(job))))
        }
    });
}

#[test]
fn a_keyed_job_and_a_crash_do_not_slow_with_the_number_of_roles_and_bindings() {
    assert_scales(|size| {
        let pool = keyed(
            new_hand,
            OrderedRoles::new(0..size).unwrap(),
            move |key: &u32| key % size,
            slots(2),
            pool_recovery(),
            BacklogCapacity::new(1),
            BindingCapacity::new(usize::MAX).unwrap(),
            Interruption::Fail,
            WAIT,
            DiagnosticDisposition::Terminate,
        );
        let mut driver = Driver::new(pool.unwrap());
        (0..size).for_each(|key| driver.mail(call(1, Execute::keyed(key, Job::Echo(1)))));
        let mut fresh = size..;
        move || {
            driver.mail(call(1, Execute::keyed(size - 1, Job::Crash)));
            driver.mail(call(1, Execute::keyed(fresh.next().unwrap(), Job::Echo(1))));
        }
    });
}
