//! The built-in effects, each beside the fact that it brings back.

pub(crate) mod ask;
pub(crate) mod child;
pub(crate) mod stream;
pub(crate) mod task;
pub(crate) mod tell;
pub(crate) mod timer;
pub(crate) mod watch;
