//! The actors' decisions, with no runtime.

mod courier;
mod customer;
mod tracking;
mod worker;

use callboard::prelude::*;

/// The value of a timer that is being set.
fn fired<T: std::fmt::Debug>(timer: Timer<T>) -> Fired<T> {
    let Timer::Set { value, .. } = timer else { panic!("{timer:?}") };
    Fired(value)
}

fn effects<F>(acted: Result<Actions<F>, Failure>) -> Vec<F> {
    acted.unwrap().into_effects().collect()
}
