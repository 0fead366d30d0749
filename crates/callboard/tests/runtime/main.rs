//! The runtime's promises, checked through the public API.
//!
//! Most tests script a [`puppet::Puppet`] under a paused clock, let the system come to rest, and
//! compare everything that happened. Those on several threads wait for conditions instead.

mod asks;
mod back_pressure;
mod children;
mod composition;
mod custody;
mod cycles;
mod graphs;
mod memory;
mod metering;
#[path = "../support/observed.rs"]
mod observed;
mod panics;
mod puppet;
mod scheduling;
mod shutdown;
mod stage;
mod stopping;
mod streams;
mod tasks;
mod timers;
mod traces;
mod watchdog;
mod watches;
