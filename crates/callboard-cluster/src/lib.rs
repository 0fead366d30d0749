//! Nodes that find each other, and actors that any of them can reach by a global id.
//!
//! A [`Bus`](bus::Bus) moves the bytes and a [`Store`](store::Store) holds the authority. Everything
//! else is here, and is the same whether those two are in memory or servers.

mod batch;
pub mod bus;
mod codec;
mod config;
#[cfg(any(feature = "nats", feature = "redis"))]
mod connect;
mod effects;
mod fence;
mod frame;
mod hosting;

mod inspect;
mod limits;
mod link;
mod node;
mod records;
mod router;
mod service;
pub mod session;
pub mod store;

pub use codec::{Codec, Inbound, Message, Wire, assert_distinct};
pub use config::Cluster;
#[cfg(any(feature = "nats", feature = "redis"))]
pub use connect::ConnectError;
pub use effects::{Client, Push, RemoteAsk, RemoteTell};
pub use frame::DeadLetter;
pub use hosting::{Bound, Disconnected, Entry, Hosting, Life};
pub use inspect::{ActorListing, Inspector, NodeListing};
pub use node::{CreateError, IdState, Node, NodeBuilder, NodeState, Obtained, StartError};
pub use router::Peer;
pub use service::{Accepts, ActorRef, Address, Channel, Decodes, Id, Kind, Service, Via};

#[doc(hidden)]
pub use serde;
