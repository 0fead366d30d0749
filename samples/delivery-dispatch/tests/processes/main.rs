//! The sample as separate processes, on real servers.

#![cfg(unix)]

mod fleet;
mod runner;
mod under_load;
