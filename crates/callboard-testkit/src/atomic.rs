//! What it takes to test a pool worker alone, or to drive a supervisor or a pool with a
//! [`Fold`]. An application has no other way to these.

use callboard_behavior::atomic::plumbing;
#[doc(inline)]
pub use callboard_behavior::atomic::plumbing::{
    Alarm, Attempt, DynamicOutput, Family, FamilyEffect, FamilyFact, FixedOutput, Pool, PoolOutput,
    Preparation, ProxyInput, ProxyOutput, proxy_input,
};
use callboard_behavior::atomic::{Assignment, Completion};
pub use callboard_behavior::wrappers::{WrapperEffect, WrapperFact};
use callboard_behavior::{Acted, ChildEvent, Event};

use crate::Fold;

/// An assignment whose completion equals [`completion`] with the same `number`.
pub fn assignment<J>(number: u64, payload: J) -> Assignment<J> {
    plumbing::assignment(number, payload)
}

/// What completing [`assignment`] `number` with `result` gives.
pub fn completion<O>(number: u64, result: O) -> Completion<O> {
    assignment(number, ()).complete(result)
}

impl<F: Family> Fold<F> {
    /// Runs a turn for a step in the life of the child that was spawned as `attempt`.
    pub fn child(&mut self, attempt: Attempt, event: ChildEvent<F::Child>) -> Acted<F> {
        self.event(Event::Fact(FamilyFact::Child(attempt, event)))
    }
}
