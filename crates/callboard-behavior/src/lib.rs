//! Pure behaviours, and the effects that they ask for.
//!
//! A [`Behavior`] takes its state and one [`Event`], and returns [`Actions`]: a list of effects and
//! a verdict. This crate does no I/O, reads no clock and knows no executor. What it needs from a
//! runtime is declared in [`host`] and [`port`].

mod actions;
mod addr;
pub mod atomic;
mod awaiting;
mod behavior;
mod brood;
mod effects;
mod fault;
pub mod host;
mod parcel;
pub mod port;
mod request;
mod resources;
mod time;
pub mod wrappers;

pub use actions::{Acted, Actions, Verdict, send};
pub use addr::{ActorId, Addr};
pub use awaiting::{Asking, Telling};
pub use behavior::{Behavior, Event, Handles, Includes, Mail, Never, cast};
pub use effects::ask::{Answered, Ask, DEFAULT_TIMEOUT};
pub use effects::child::{ChildEvent, FromChild, Report, Spawn, StopChild};
pub use effects::stream::{Listen, Source, Streamed};
pub use effects::task::{Done, Exec, ReplyAfter, Run, Task};
pub use effects::tell::{Bounced, Offer, Tell};
pub use effects::timer::{Fired, Timer};
pub use effects::watch::{Exited, Watch};
pub use fault::{Exit, Failure, Fault};
pub use host::Effect;
pub use parcel::{Abandon, Parcel, Reason};
pub use request::{Call, Reply, ReplyTo, Request};
pub use resources::{NoResources, Provides};
pub use time::{At, Now, Time};
