//! Throwaway NATS and Redis servers on free loopback ports, and the processes that use them,
//! for tests and smoke runs.

mod install;
mod process;
mod server;

pub use install::install_missing;
#[cfg(unix)]
pub use process::Signal;
pub use process::{Process, poll};
pub use server::{Program, Server, free_port};
