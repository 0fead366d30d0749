//! The server's roles. In each, the domain and the application decide, and the infrastructure wires.

pub mod courier_actor_node;
pub mod courier_session;
pub mod customer_gateway;
pub mod dispatch;
pub mod embedded;
pub mod monitoring;
pub mod one_node;
pub mod page;
pub mod program;
pub mod tracking;
