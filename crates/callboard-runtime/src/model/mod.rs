//! Model checks. loom runs the runtime's own cells, workers and waits, through the interleavings of a
//! few threads and the values that their relaxed loads may see.
//!
//! In this crate's unit tests the lock, the flags that threads share and the workers' thread-locals
//! are loom's. Nothing else differs from the code that ships.

mod cycles;
mod mailboxes;
mod pauses;
mod per_thread;
mod puppet;
mod stage;
mod threads;
mod wake_ups;

pub(crate) use per_thread::{PerThread, loom_local as per_thread};
