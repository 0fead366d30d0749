//! The sample with all its nodes in one process.

mod couriers;
mod customers;
mod executable;
mod folds;
mod http_api;
mod lifetimes;
mod observing;
mod page;
mod self_check;
mod typescript;
mod world;
