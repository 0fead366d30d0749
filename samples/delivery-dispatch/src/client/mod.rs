//! The self-check. It knows the HTTP API, the two streams and the evidence files, and nothing else.

pub mod program;
pub mod scenario;
mod server_evidence;
mod wire_check;
