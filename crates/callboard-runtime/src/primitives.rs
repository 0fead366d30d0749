//! What threads share beside a [`Lock`](crate::lock::Lock). The model checks put loom's in its place.

#[cfg(not(test))]
pub(crate) use std::{sync::atomic::AtomicBool, thread_local as per_thread};

#[cfg(test)]
pub(crate) use {crate::model::per_thread, loom::sync::atomic::AtomicBool};
