//! Pure, typed actors for services that coordinate work.
//!
//! A handler takes its state and one input, and returns its effects as values. The runtime carries
//! them out, so a handler can be tested by calling it.

pub mod atomic;
#[cfg(feature = "cluster")]
pub mod cluster;
#[cfg(feature = "contract")]
pub mod contract;
#[cfg(feature = "gateway")]
pub mod gateway;
#[cfg(feature = "interact")]
pub mod interact;
pub mod observe;

pub use callboard_behavior::wrappers::{Deadline, Expired, Idle, ReceiveTimeout};
pub use callboard_behavior::{
    Abandon, Acted, Actions, ActorId, Addr, Answered, Ask, Asking, At, Behavior, Bounced, Call,
    ChildEvent, DEFAULT_TIMEOUT, Done, Effect, Event, Exec, Exit, Exited, Failure, Fault, Fired,
    FromChild, Handles, Includes, Listen, Mail, Never, NoResources, Now, Offer, Parcel, Provides,
    Reason, Reply, ReplyAfter, ReplyTo, Report, Request, Run, Source, Spawn, StopChild, Streamed,
    Task, Tell, Telling, Time, Timer, Verdict, Watch, cast, host, send,
};
pub use callboard_macros::{behavior, effects, one_of, request, task};
pub use callboard_runtime::{
    Handle, Leftover, Settlement, Slot, System, SystemBuilder, SystemClock, WallClock,
};

#[doc(hidden)]
pub use callboard_behavior::wrappers;

/// What writing and running an actor takes: `use callboard::prelude::*`.
pub mod prelude {
    #[cfg(feature = "cluster")]
    pub use crate::cluster::{
        Bound, Channel, Client, Cluster, Disconnected, Entry, Id, Kind, Life, Node, Push,
        RemoteAsk, RemoteTell, Via, channel, kind, message,
    };
    pub use crate::{
        Acted, Actions, Addr, Answered, Ask, At, Bounced, Call, ChildEvent, Done, Exec, Exit,
        Exited, Failure, Fault, Fired, FromChild, Handle, Listen, Mail, Offer, Reply, ReplyAfter,
        Report, Run, Source, Spawn, StopChild, Streamed, System, Task, Tell, Time, Timer, Watch,
        behavior, effects, request, send, task,
    };
}

#[cfg(all(doctest, feature = "gateway", feature = "nats", feature = "redis"))]
#[doc = include_str!("../../../docs/tutorial.md")]
struct Tutorial;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/comparison.md")]
struct Comparison;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/actors.md")]
struct ActorsManual;

#[cfg(all(doctest, feature = "tls"))]
#[doc = include_str!("../../../docs/gateway.md")]
struct GatewayManual;

#[cfg(all(doctest, feature = "cluster"))]
#[doc = include_str!("../../../docs/cluster.md")]
struct ClusterManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/families.md")]
struct FamiliesManual;

#[cfg(all(doctest, feature = "nats", feature = "redis"))]
#[doc = include_str!("../../../docs/deployment.md")]
struct DeploymentManual;

#[cfg(all(doctest, feature = "cluster"))]
#[doc = include_str!("../../../docs/simulation.md")]
struct SimulationManual;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "contract"))]
#[doc = include_str!("../../../docs/contracts.md")]
struct ContractsManual;

#[cfg(all(doctest, feature = "interact"))]
#[doc = include_str!("../../../docs/interactions.md")]
struct InteractionsManual;

#[cfg(all(doctest, feature = "prometheus"))]
#[doc = include_str!("../../../docs/observability.md")]
struct ObservabilityManual;
