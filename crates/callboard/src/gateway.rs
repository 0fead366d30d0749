//! WebSocket clients: a [`Gateway`] that binds them to global actors, and a [`Connector`] that is one.

pub use callboard_gateway::{
    Bind, ClientError, CloseCode, Connector, ConnectorError, Dial, ErrorCode, Gateway,
    GatewayBuilder, GoneActor, Limits, Listener, Session, read_body,
};
