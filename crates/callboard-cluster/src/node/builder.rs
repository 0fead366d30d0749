use std::collections::BTreeMap;
use std::sync::Arc;

use callboard_behavior::{Behavior, NoResources, Provides};
use callboard_runtime::{Beacon, SystemBuilder};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::{Inner, Node, NodeState, Occupant, Switchboard, WeakNode};
use crate::bus::BusError;
use crate::fence::Fence;
use crate::hosting::{self, Surroundings};
use crate::limits::{MAX_PACKET, PROTOCOL, START_TIMEOUT};
use crate::records::{Profile, RunId, check_cluster_name, link_subject};
use crate::router::Router;
use crate::{Channel, Cluster, Decodes, Entry, Hosting, Kind, Life};

/// A node that has yet to start: what it will host and serve.
#[must_use = "a node does nothing until it is started"]
pub struct NodeBuilder {
    node: Node,
    kinds: Vec<(&'static str, Hosting, MakeSpot)>,
    channels: Vec<(&'static str, MakeServer)>,
}

type MakeSpot = Box<dyn FnOnce(Hosting) -> Arc<dyn Occupant> + Send>;
type MakeServer = Box<dyn FnOnce(&Node, u64) -> Arc<dyn Occupant> + Send>;

/// Why a node did not start.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The cluster's name cannot be part of a subject or a key.
    #[error("the cluster name {0:?} must be 1 to 64 ASCII letters, digits, `-` and `_`")]
    ClusterName(String),
    /// The node was given two kinds, or two channels, of one name.
    #[error("{0:?} is hosted or served twice on this node")]
    Duplicate(&'static str),
    /// The largest message would not fit the bus.
    #[error("the bus allows {0} bytes in a message, and must allow at least {MAX_PACKET}")]
    BusTooSmall(usize),
    /// The bus refused the node's subscription.
    #[error(transparent)]
    Bus(#[from] BusError),
    /// The store did not grant a lease in time.
    #[error("the store gave no lease within {START_TIMEOUT:?}")]
    NoLease,
}

impl NodeBuilder {
    pub(crate) fn new(cluster: Cluster, name: &str, system: SystemBuilder) -> Self {
        let run = RunId((cluster.random)());
        let fence = Arc::new(Fence::new(Arc::clone(&cluster.uptime)));
        let inner = Arc::new_cyclic(|me| {
            let surroundings = Surroundings::of_node(WeakNode(me.clone()));
            let system = (cluster.systems)(system);
            Inner {
                cluster,
                run,
                system: system
                    .name(name)
                    .feeding_sockets()
                    .within(Arc::clone(&fence) as _, Arc::new(surroundings))
                    .build(),
                name: name.to_owned(),
                fence,
                state: Beacon::new(NodeState::Starting),
                peers: watch::Sender::default(),
                peers_changed: Default::default(),
                switchboard: Mutex::new(Switchboard {
                    router: Router::new(run),
                    next_tick: Instant::now(),
                    next_transmit: Instant::now(),
                }),
                slots: Default::default(),
                last_slot: Default::default(),
                delivering: Default::default(),
                bad_frames: Default::default(),
                transmit: Default::default(),
                loopback: Default::default(),
                earlier_deadline: Default::default(),
                renewals: Default::default(),
                rosters: Default::default(),
                resigning: Default::default(),
                tokio: tokio::runtime::Handle::current(),
                chores: Default::default(),
                sessions: Default::default(),
                stopped: Default::default(),
            }
        });
        let node = Node(inner);
        node.spawn(node.clone().keep_deadlines());
        NodeBuilder { node, kinds: Vec::new(), channels: Vec::new() }
    }

    /// The node, for resources and local actors that need it. Calls wait until it has started.
    pub fn node(&self) -> &Node {
        &self.node
    }

    /// Lets actors of a kind be created here.
    ///
    /// `entry_spot` sees each creation, one at a time, and makes the actor or rejects it. It should
    /// return quickly: load state in a task of the actor's first turn.
    pub fn host<K, B, E>(&mut self, kind: K, entry_spot: E) -> &mut Hosting
    where
        K: Kind + Decodes<B::Mail>,
        B: Behavior<Resources = NoResources>,
        E: FnMut(Entry<K>) -> Result<B, K::Rejection> + Send + 'static,
    {
        self.host_with(kind, NoResources, entry_spot)
    }

    /// [`NodeBuilder::host`], with the resources that the actors' tasks use.
    pub fn host_with<K, B, R, E>(
        &mut self,
        _kind: K,
        resources: R,
        mut entry_spot: E,
    ) -> &mut Hosting
    where
        K: Kind + Decodes<B::Mail>,
        B: Behavior,
        R: Provides<B::Resources> + Send + 'static,
        E: FnMut(Entry<K>) -> Result<B, K::Rejection> + Send + 'static,
    {
        self.add_kind(move |entry| Ok((entry_spot(entry)?, resources.provide())))
    }

    /// [`NodeBuilder::host_with`], for actors whose tasks also need to know which [`Life`] they
    /// work for: to load its state by its id, and to fence its writes by its incarnation.
    pub fn host_with_life<K, B, R, E>(
        &mut self,
        _kind: K,
        resources: R,
        mut entry_spot: E,
    ) -> &mut Hosting
    where
        K: Kind + Decodes<B::Mail>,
        B: Behavior<Resources = Life<K, R>>,
        R: Clone + Send + 'static,
        E: FnMut(Entry<K>) -> Result<B, K::Rejection> + Send + 'static,
    {
        self.add_kind(move |entry: Entry<K>| {
            let (id, incarnation) = (entry.id.clone(), entry.incarnation);
            Ok((entry_spot(entry)?, Life { id, incarnation, resources: resources.clone() }))
        })
    }

    fn add_kind<K: Kind + Decodes<B::Mail>, B: Behavior>(
        &mut self,
        make: impl FnMut(Entry<K>) -> Result<(B, B::Resources), K::Rejection> + Send + 'static,
    ) -> &mut Hosting {
        let make = move |hosting| hosting::entry_spot(hosting, Box::new(make));
        &mut self.kinds.push_mut((K::NAME, Hosting::default(), Box::new(make))).1
    }

    /// Serves a channel here with the behaviour that `server` makes.
    ///
    /// If the server ends, as by a panic, the next call makes a fresh one.
    pub fn serve<C, B>(&mut self, channel: C, server: impl FnMut() -> B + Send + 'static)
    where
        C: Channel + Decodes<B::Mail>,
        B: Behavior<Resources = NoResources>,
    {
        self.serve_with(channel, NoResources, server);
    }

    /// [`NodeBuilder::serve`], with the resources that the server's tasks use.
    pub fn serve_with<C, B, R>(
        &mut self,
        _channel: C,
        resources: R,
        mut server: impl FnMut() -> B + Send + 'static,
    ) where
        C: Channel + Decodes<B::Mail>,
        B: Behavior,
        R: Provides<B::Resources> + Send + 'static,
    {
        let factory = Box::new(move || (server(), resources.provide()));
        let make = move |node: &Node, slot| hosting::server(node, slot, C::decode, factory);
        self.channels.push((C::NAME, Box::new(make)));
    }

    /// Takes a lease and joins the cluster. The node is Serving when this returns.
    pub async fn start(mut self) -> Result<Node, StartError> {
        let node = self.node.clone();
        let Cluster { name, bus, codec, .. } = &node.0.cluster;
        check_cluster_name(name)?;
        if bus.max_payload() < MAX_PACKET {
            return Err(StartError::BusTooSmall(bus.max_payload()));
        }

        let (mut kinds, mut channels) = (BTreeMap::new(), BTreeMap::new());
        let list = |listed: &mut BTreeMap<_, _>, name: &'static str| {
            let slot = node.new_slot();
            listed
                .insert(name.to_owned(), slot)
                .map_or(Ok(slot), |_| Err(StartError::Duplicate(name)))
        };
        for (kind, hosting, make) in self.kinds.drain(..) {
            node.occupy(list(&mut kinds, kind)?, make(hosting));
        }
        for (channel, make) in self.channels.drain(..) {
            let slot = list(&mut channels, channel)?;
            node.occupy(slot, make(&node, slot));
        }

        node.outwait_hold().await?;
        let packets = bus.subscribe(&link_subject(name, node.0.run)).await?;
        let (name, codec) = (node.0.name.clone(), *codec);
        let profile = Profile { protocol: PROTOCOL, codec, name, draining: false, kinds, channels };
        node.spawn(node.clone().keep_lease(profile));
        let joined = async {
            node.0.renewals.fresh().await;
            node.spawn(node.clone().keep_roster());
            node.0.rosters.fresh().await;
        };
        timeout(START_TIMEOUT, joined).await.map_err(|_| StartError::NoLease)?;
        node.enter(NodeState::Serving);
        node.start_transport(packets);
        Ok(node)
    }
}

/// A node that never started has to let go of its tasks.
impl Drop for NodeBuilder {
    fn drop(&mut self) {
        if self.node.state() == NodeState::Starting {
            self.node.fence();
        }
    }
}
