use std::fmt;
use std::sync::Arc;

use callboard_cluster::{Cluster, Node, NodeBuilder, NodeState};
use callboard_runtime::{Beacon, System, SystemBuilder};

use super::bus::SimulatedBus;
use super::network::{Network, Port};
use super::stage::Stage;
use super::store::{SimulatedStore, StoreServer};
use super::{Dice, ProcessId};

/// What a program gets in place of its operating system and its servers.
///
/// What is made from it belongs to one process. Do not hand a node or an address to another.
#[derive(Clone)]
pub struct Machine {
    id: ProcessId,
    pub(super) servers: Servers,
    pub(super) port: Arc<Port>,
    is_stopping: Arc<Beacon<bool>>,
    #[cfg(feature = "gateway")]
    pub(super) doorway: super::sockets::Doorway,
}

#[derive(Clone)]
pub(super) struct Servers {
    pub network: Network,
    pub store: Arc<StoreServer>,
    #[cfg(feature = "interact")]
    pub streams: Arc<super::streams::StreamServer>,
}

impl Servers {
    pub fn new(stage: &Stage) -> Self {
        let network = Network::new(stage.clone());
        Servers {
            store: StoreServer::new(stage.clone()),
            #[cfg(feature = "interact")]
            streams: super::streams::StreamServer::new(&network),
            network,
        }
    }
}

impl Machine {
    pub(super) fn new(id: ProcessId, servers: &Servers) -> Self {
        Machine {
            port: servers.network.open_port(&id.machine),
            id,
            servers: servers.clone(),
            is_stopping: Arc::default(),
            #[cfg(feature = "gateway")]
            doorway: Arc::default(),
        }
    }

    /// The machine's name, and which of its processes this is.
    pub fn id(&self) -> &ProcessId {
        &self.id
    }

    /// The seed's randomness.
    pub fn dice(&self) -> &Dice {
        &self.servers.network.stage.dice
    }

    /// The cluster as this process reaches it, in place of `Cluster::connect`.
    pub fn cluster(&self) -> Cluster {
        let Servers { network, store, .. } = self.servers.clone();
        let (clock, for_systems, dice) =
            (network.stage.clone(), network.stage.clone(), self.dice().clone());
        let store = SimulatedStore { network, port: Arc::clone(&self.port), server: store };
        Cluster::new("simulated", self.bus(), store)
            .randomness(move || dice.any())
            .uptime(move || clock.now())
            .systems(move |system| simulated(&for_systems, system))
    }

    /// Prepares a node that has the machine's name.
    pub fn node(&self) -> NodeBuilder {
        self.cluster().node(&self.id.machine)
    }

    /// The settings for a system outside any node, in place of `System::builder`.
    pub fn system(&self) -> SystemBuilder {
        simulated(&self.servers.network.stage, System::builder())
    }

    /// Waits until the process is asked to stop, in place of waiting for SIGTERM.
    pub async fn stopping(&self) {
        self.is_stopping.until(|it| it.then_some(())).await;
    }

    /// Waits until `node` has ended, and has it leave if the process is asked to stop.
    pub async fn serve(&self, node: &Node) -> NodeState {
        tokio::select! {
            biased;
            ended = node.reached(NodeState::Left) => ended,
            () = self.stopping() => node.leave().await,
        }
    }

    pub(super) fn ask_to_stop(&self) {
        self.is_stopping.set(true);
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.is_stopping.get()
    }

    pub(super) fn bus(&self) -> SimulatedBus {
        SimulatedBus { network: self.servers.network.clone(), port: Arc::clone(&self.port) }
    }
}

/// The number of workers changes the order in which actors take their turns.
fn simulated(stage: &Stage, system: SystemBuilder) -> SystemBuilder {
    system.without_threads().wall_clock(stage.clone()).workers(stage.dice.roll(1..=3) as usize)
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Machine").field(&self.id).finish()
    }
}
