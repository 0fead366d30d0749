//! Building a family: what is checked, and what comes back when it fails.

use std::time::Duration;

use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::atomic::{assignment, completion};

use crate::cast::*;

#[test]
fn only_the_backlog_may_be_zero() {
    assert_eq!(ActivationPolicy::new(0), Err(ZeroCapacity));
    assert_eq!(EntryCapacity::new(0), Err(ZeroCapacity));
    assert_eq!(BindingCapacity::new(0), Err(ZeroCapacity));
    assert_eq!(BacklogCapacity::new(0).get(), 0);
}

#[test]
fn roles_are_at_least_one_and_never_repeat() {
    assert_eq!(OrderedRoles::new(0..0), Err(InvalidRoles::Empty));
    let repeated = DuplicateRole { role: 'b', roles: vec!['a', 'b', 'b', 'a'] };
    assert_eq!(OrderedRoles::new("abba".chars()), Err(InvalidRoles::Duplicate(repeated)));
}

#[test]
fn a_delay_is_positive_and_no_greater_than_its_cap() {
    assert_eq!(RestartRelease::constant(Duration::ZERO), Err(InvalidRelease::ZeroDelay));
    assert_eq!(
        RestartRelease::exponential(Duration::ZERO, secs(1)),
        Err(InvalidRelease::ZeroDelay)
    );
    assert_eq!(RestartRelease::linear(secs(2), secs(1)), Err(InvalidRelease::MaximumBelowInitial));
}

#[test]
fn a_refused_role_gives_back_every_input_and_the_factory_is_not_called_again() {
    let mut called = Vec::new();
    let factory = |role: &u8| {
        called.push(*role);
        if *role == 2 { Err("no licence") } else { Ok(clerk(role)) }
    };
    let (recovery, reaction) = (Recovery::temporary(), FailureReaction::RetireMember);
    let built = fixed(
        factory,
        roles(5),
        slots(3),
        recovery,
        reaction,
        WAIT,
        DiagnosticDisposition::Terminate,
    );
    let Err(rejected) = built.build() else { panic!("it was built") };
    assert_eq!(rejected.to_string(), "no worker for the role 2: \"no licence\"");

    let FixedConstructionRejected { workers, policy } = rejected;
    let InitialWorkerRejection { mut factory, prepared, role, reason, remaining } = workers;
    assert_eq!(prepared, [(0, clerk(&0)), (1, clerk(&1))]);
    assert_eq!((role, reason, remaining), (2, "no licence", vec![3, 4]));
    assert_eq!((policy.activation, policy.reaction), (slots(3), reaction));
    assert!(factory(&9).is_ok());
    assert_eq!(called, [0, 1, 2, 9]);
}

#[test]
fn a_refused_keyed_pool_gives_back_its_selector() {
    let built = keyed(
        |role| if *role == 0 { Ok(hand(role)) } else { Err(()) },
        roles(2),
        |key: &u8| key / 10,
        slots(1),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(7),
        BindingCapacity::new(8).unwrap(),
        Interruption::Retry,
        WAIT,
        DiagnosticDisposition::Terminate,
    );
    let Err(KeyedConstructionRejected { workers, policy }) = built else { panic!("it was built") };
    assert_eq!((workers.prepared.len(), workers.role), (1, 1));
    assert_eq!(
        ((policy.selector)(&42), policy.pool.backlog.get(), policy.bindings.get()),
        (4, 7, 8)
    );
}

struct Searcher {
    searches: usize,
}

#[pool_worker(result = String)]
impl Searcher {
    fn transition(&mut self, assignment: Assignment<Job>) -> WorkerActed<Self> {
        let result = self.process(assignment.payload());
        Ok(Actions::cont().with_send(assignment.complete(result)))
    }

    fn process(&mut self, job: &Job) -> String {
        self.searches += 1;
        format!("{}: {job:?}", self.searches)
    }
}

#[test]
fn a_worker_is_tested_with_no_pool() {
    let mut searcher = Searcher { searches: 0 };
    let completed = searcher.transition(assignment(7, Job::Echo(3)));
    assert_eq!(completed, send(completion(7, "1: Echo(3)".to_owned())));
    assert_ne!(completed, send(completion(8, "1: Echo(3)".to_owned())));
}
