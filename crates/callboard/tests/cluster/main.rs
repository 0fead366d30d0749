//! Clusters in one process, on a bus and a store that fail to order.

mod cast;
mod faults;
#[path = "../support/observed.rs"]
mod observed;
mod world;

mod bindings;
mod channels;
mod creation;
mod entities;
mod fencing;
mod leaving;
mod lifetimes;
mod links;
mod memory;
mod messages;
mod nodes;
mod observing;
mod races;
mod supervision;
