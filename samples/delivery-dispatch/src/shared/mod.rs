//! What the client and the six nodes agree on.

pub mod configuration;
pub mod contracts;
pub mod evidence;
pub mod markers;
