//! Runs behaviours inside the application's own Tokio runtime.
//!
//! A [`System`] owns a few worker tasks, which take turns at its actors. There is no global system,
//! and two can share a process.

mod actor;
mod alarms;
mod beacon;
mod cell;
mod clock;
mod custody;
mod handle;
#[cfg_attr(test, path = "model/lock.rs")]
mod lock;
mod mailbox;
#[cfg(test)]
mod model;
mod primitives;
mod registry;
mod scheduler;
mod shutdown;
mod signal;
mod system;
mod telemetry;
mod trace;
mod waits;
mod watchdog;

#[doc(hidden)]
pub use beacon::Beacon;
pub use clock::{SystemClock, WallClock};
pub use custody::Leftover;
pub use handle::{Handle, Slot};
pub use shutdown::Settlement;
pub use system::{Gate, System, SystemBuilder, Unneeded};
pub use trace::{InvalidTraceparent, Traced, Traceparent, set_trace_bridge};
