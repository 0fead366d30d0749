//! Tools for testing behaviours.
//!
//! With no runtime, call a handler with a stand-in [`addr`] or [`call`] and compare what it returns,
//! or drive a whole behaviour with a [`Fold`]. With a runtime, a [`Probe`] is an address whose mail
//! the test reads. The `simulation` feature runs whole clusters on a virtual clock, under faults.

pub mod atomic;
mod fold;
mod probe;
#[cfg(feature = "simulation")]
pub mod simulation;
mod stand_in;

pub use fold::{Fold, expect_effects, expect_turn};
pub use probe::Probe;
pub use stand_in::{addr, call};
