//! WebSocket clients for a callboard cluster: a [`Gateway`] that serves them, and a [`Connector`]
//! that is one.

mod builder;
mod connection;
mod connector;
mod error;
mod line;
mod listener;
mod monitor;
mod outbox;
#[cfg(feature = "prometheus")]
mod prometheus;
mod session;
mod socket;
mod telemetry;
mod traces;
mod when_woken;
mod wire;

pub use builder::{Gateway, GatewayBuilder, Limits};
pub use callboard_cluster::session::{Bind, GoneActor};
pub use connector::{Connector, ConnectorError, Dial};
pub use error::{ClientError, CloseCode, ErrorCode};
pub use listener::Listener;
pub use monitor::Monitor;
#[cfg(feature = "prometheus")]
pub use prometheus::{Prometheus, RecorderTaken};
pub use session::Session;
pub use traces::follow_traceparent;
pub use wire::read_body;
