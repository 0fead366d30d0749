//! Traces that follow messages, and routes for health and metrics.

#[cfg(feature = "gateway")]
pub use callboard_gateway::{Monitor, follow_traceparent};
#[cfg(feature = "prometheus")]
pub use callboard_gateway::{Prometheus, RecorderTaken};
pub use callboard_runtime::{InvalidTraceparent, Traced, Traceparent, set_trace_bridge};
