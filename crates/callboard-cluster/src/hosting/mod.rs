//! The actors and channel servers that live on this node.

mod entry_spot;
mod hosted;
mod lodging;
mod presence;
mod pump;

use std::time::Duration;

pub(crate) use entry_spot::{Ruling, entry_spot};
pub(crate) use lodging::server;
pub(crate) use presence::Surroundings;

use crate::Id;
use crate::limits::ACTORS_PER_KIND;

/// What an Entry Spot sees of a creation.
pub struct Entry<K: crate::Kind> {
    /// The new actor's id.
    pub id: Id<K>,
    /// A number that is greater for each later life of the id. Outside writes can use it as a fence.
    pub incarnation: u64,
    /// What the caller of `get_or_create` gave, or the default if a message is creating the actor.
    pub input: K::Input,
}

/// The resources of an actor that is hosted with
/// [`host_with_life`](crate::NodeBuilder::host_with_life), as each of its tasks gets them.
pub struct Life<K, R = ()> {
    /// The actor's id.
    pub id: Id<K>,
    /// The fencing token: a database should refuse a write with a lower one than it has seen.
    pub incarnation: u64,
    /// What the kind is hosted with.
    pub resources: R,
}

impl<K, R: Clone> Clone for Life<K, R> {
    fn clone(&self) -> Self {
        Life { id: self.id.clone(), resources: self.resources.clone(), ..*self }
    }
}

/// How a node hosts one kind.
#[derive(Clone, Copy, Debug)]
pub struct Hosting {
    idle_after: Option<Duration>,
    max_actors: usize,
    keeps_trace: bool,
}

impl Default for Hosting {
    fn default() -> Self {
        Hosting { idle_after: None, max_actors: ACTORS_PER_KIND, keeps_trace: false }
    }
}

impl Hosting {
    /// Stops an actor that has had no message for this long. By default none is stopped.
    ///
    /// An actor with mail, a binding, a timer, a task, an ask, a stream or a child is not idle.
    pub fn idle_after(&mut self, idle: Duration) -> &mut Self {
        // With no time at all, an actor that is not idle would check without a pause.
        self.idle_after = Some(idle.max(Duration::from_millis(1)));
        self
    }

    /// Has every turn of an actor run in the trace of the `get_or_create` that made it, if that had
    /// one. This suits a kind whose actors each stand for one piece of work, such as an order.
    pub fn keep_trace(&mut self) -> &mut Self {
        self.keeps_trace = true;
        self
    }

    /// How many actors of the kind this node takes. The default is 1,048,576.
    pub fn max_actors(&mut self, max_actors: usize) -> &mut Self {
        self.max_actors = max_actors;
        self
    }
}

/// A session has bound this actor, in place of any earlier one. A global actor may handle it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound;

/// The bound session has ended, after all that it relayed. A global actor may handle it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Disconnected;
