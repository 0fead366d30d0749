//! Sends and requests from async code, which awaits the same values that a handler returns.

mod asking;
mod telling;

pub use asking::Asking;
pub use telling::Telling;
