//! Throwaway NATS and Redis servers on free loopback ports, and the processes that use them,
//! for tests and smoke runs. It also installs what those need.

mod chromium;
mod install;
mod node_tools;
mod process;
mod server;

pub use chromium::install_chromium;
pub use install::install_missing;
pub use node_tools::NodeTools;
#[cfg(unix)]
pub use process::Signal;
pub use process::{Process, poll};
pub use server::{Program, Server, free_port};
