//! Tools for testing behaviours.
//!
//! With no runtime, call a handler with a stand-in [`addr`] or [`call`] and compare what it returns,
//! or drive a whole behaviour with a [`Fold`]. With a runtime, a [`Probe`] is an address whose mail
//! the test reads.

pub mod atomic;
mod fold;
mod probe;
mod stand_in;

pub use fold::{Fold, expect_effects, expect_turn};
pub use probe::Probe;
pub use stand_in::{addr, call};
