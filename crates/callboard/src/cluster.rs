//! Nodes that find each other, and actors that any of them can reach by a global id.

#[cfg(any(feature = "nats", feature = "redis"))]
pub use callboard_cluster::ConnectError;
#[doc(hidden)]
pub use callboard_cluster::serde;
pub use callboard_cluster::{
    Accepts, ActorRef, Address, Bound, Channel, Client, Cluster, Codec, CreateError, DeadLetter,
    Decodes, Disconnected, Entry, Hosting, Id, IdState, Inbound, Kind, Life, Message, Node,
    NodeBuilder, NodeState, Obtained, Peer, Push, RemoteAsk, RemoteTell, Service, StartError, Via,
    Wire, bus, store,
};
pub use callboard_cluster::{ActorListing, Inspector, NodeListing};
pub use callboard_macros::{channel, kind, message};

#[doc(hidden)]
pub use callboard_cluster::assert_distinct;
