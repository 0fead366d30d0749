use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use callboard_runtime::{System, SystemBuilder};

use crate::bus::{Bus, MemoryBus};
use crate::store::{MemoryStore, Store};
use crate::{Codec, NodeBuilder};

pub(crate) type Supplier<T> = Arc<dyn Fn() -> T + Send + Sync>;

/// What the nodes of one cluster share: a name, a bus, a store and a codec.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) name: Arc<str>,
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) codec: Codec,
    pub(crate) random: Supplier<u64>,
    pub(crate) uptime: Supplier<Duration>,
    pub(crate) systems: Arc<dyn Fn(SystemBuilder) -> SystemBuilder + Send + Sync>,
}

impl Cluster {
    /// A cluster whose nodes are all in this process.
    pub fn embedded() -> Self {
        Cluster::new("embedded", MemoryBus::default(), MemoryStore::default())
    }

    /// A cluster on `bus` and `store`. Clusters with other names on the same two never meet it.
    ///
    /// A name is 1 to 64 ASCII letters, digits, `-` and `_`; a node with another will not start.
    pub fn new(name: &str, bus: impl Bus, store: impl Store) -> Self {
        let started = boot_time::Instant::now();
        Cluster {
            name: name.into(),
            bus: Arc::new(bus),
            store: Arc::new(store),
            codec: Codec::default(),
            random: Arc::new(|| getrandom::u64().expect("the operating system has randomness")),
            uptime: Arc::new(move || started.elapsed()),
            systems: Arc::new(|system| system),
        }
    }

    /// Replaces JSON as the encoding of messages between nodes.
    #[must_use]
    pub fn codec(self, codec: Codec) -> Self {
        Cluster { codec, ..self }
    }

    /// For a simulation: has the last word on the settings of each node's system.
    #[doc(hidden)]
    #[must_use]
    pub fn systems(
        self,
        adjust: impl Fn(SystemBuilder) -> SystemBuilder + Send + Sync + 'static,
    ) -> Self {
        Cluster { systems: Arc::new(adjust), ..self }
    }

    /// For a simulation: replaces the source of run ids, which must never repeat.
    #[doc(hidden)]
    #[must_use]
    pub fn randomness(self, random: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        Cluster { random: Arc::new(random), ..self }
    }

    /// For a simulation: replaces the monotonic clock that runs on while the machine is suspended.
    #[doc(hidden)]
    #[must_use]
    pub fn uptime(self, uptime: impl Fn() -> Duration + Send + Sync + 'static) -> Self {
        Cluster { uptime: Arc::new(uptime), ..self }
    }

    /// Prepares a node. Its name is only a label: each start is a new run, and inherits nothing.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn node(&self, name: &str) -> NodeBuilder {
        self.node_with(name, System::builder())
    }

    /// [`Cluster::node`], with other settings for the node's system.
    pub fn node_with(&self, name: &str, system: SystemBuilder) -> NodeBuilder {
        NodeBuilder::new(self.clone(), name, system)
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("name", &self.name).finish_non_exhaustive()
    }
}
