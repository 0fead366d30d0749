//! Tracking records each status, and then passes it to the customer's actor.

pub mod application;
pub mod domain;
pub mod infrastructure;
