//! Dispatch takes deliveries over HTTP, and owns each one's offers and deadlines.

pub mod application;
pub mod infrastructure;
