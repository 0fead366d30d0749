//! The gateway and its connector, over loopback sockets.

mod admission;
mod bindings;
mod closing;
mod connector;
mod frames;
mod memory;
#[path = "../support/observed.rs"]
mod observed;
mod observing;
mod ordering;
mod raw_client;
mod rig;
mod slow_clients;
mod transports;
