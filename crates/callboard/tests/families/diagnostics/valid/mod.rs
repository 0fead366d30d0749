//! Parts that are right, so that each fixture has only its own mistake.
#![allow(dead_code, unused_imports)]

pub use callboard::atomic::*;
pub use callboard::prelude::*;

pub struct Counter;

#[pool_worker(result = usize)]
impl Counter {
    fn transition(&mut self, assignment: Assignment<String>) -> WorkerActed<Self> {
        let length = assignment.payload().len();
        send(assignment.complete(length))
    }
}

pub struct Greet;
pub struct Greeter;

#[behavior]
impl Greeter {
    fn greet(&mut self, _: Greet) {}
}

pub struct Print;
pub struct Printer;

#[behavior]
impl Printer {
    fn print(&mut self, _: Print) {}
}

pub fn counter(_: &u8) -> WorkerSubmission<Counter> {
    WorkerSubmission::immediate(Counter)
}

pub fn greeter(_: &u8) -> WorkerSubmission<Greeter> {
    WorkerSubmission::immediate(Greeter)
}

pub fn roles() -> OrderedRoles<u8> {
    OrderedRoles::new([1, 2]).unwrap()
}

pub fn activation() -> ActivationPolicy {
    ActivationPolicy::new(1).unwrap()
}
