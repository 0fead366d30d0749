//! The sample as separate processes, on real servers.

#![cfg(unix)]

mod fleet;
mod observing;
mod runner;
mod under_load;
