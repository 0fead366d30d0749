//! A running node: the I/O around the router, and the slots to which frames are delivered.

mod builder;
mod calls;
mod creating;
mod directory;
mod ending;
mod inbound;
mod membership;
mod rounds;
mod telemetry;
mod transport;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::{fmt, mem};

use callboard_behavior::{Fault, Parcel, Reason};
use callboard_runtime::{Beacon, Gate, System};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use builder::{NodeBuilder, StartError};
pub(crate) use calls::{Done, deadline};
pub use creating::{CreateError, Obtained};
pub use directory::IdState;
pub(crate) use directory::Ownership;
pub(crate) use inbound::{Arrival, Caller, Occupant, Receipt, Role};

use self::rounds::Rounds;
use crate::fence::Fence;
use crate::frame::SlotId;
use crate::records::RunId;
use crate::router::{Action, Router};
use crate::{Cluster, DeadLetter, Peer};

/// One run of a node. Clones share it.
///
/// It runs until it [leaves](Node::leave) or is fenced, whether or not a handle is kept.
#[derive(Clone)]
pub struct Node(pub(crate) Arc<Inner>);

/// A handle that does not keep a node's memory alive, for what the node itself owns.
#[derive(Clone)]
pub(crate) struct WeakNode(Weak<Inner>);

impl WeakNode {
    pub(crate) fn upgrade(&self) -> Option<Node> {
        self.0.upgrade().map(Node)
    }
}

/// Where a node is in its life. It only moves forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeState {
    /// It has no lease yet.
    Starting,
    /// It takes work.
    Serving,
    /// It is leaving, and takes no new actors, channel calls or sessions.
    Draining,
    /// It has left in good order.
    Left,
    /// It lost its lease, or was made to stop at once. Its actors are Lost.
    Fenced,
}

pub(crate) struct Inner {
    pub(crate) cluster: Cluster,
    pub(crate) run: RunId,
    pub(crate) system: System,
    name: String,
    fence: Arc<Fence>,
    state: Beacon<NodeState>,
    peers: watch::Sender<Vec<Peer>>,
    /// For the node's own tasks, which have to wake in a known order.
    peers_changed: Notify,

    switchboard: Mutex<Switchboard>,
    slots: RwLock<BTreeMap<SlotId, Arc<dyn Occupant>>>,
    last_slot: AtomicU64,
    /// Held while frames are delivered, so that none from a run arrives after news of its death.
    delivering: Mutex<()>,
    bad_frames: AtomicU64,

    transmit: Notify,
    loopback: Notify,
    earlier_deadline: Notify,
    renewals: Rounds,
    rosters: Rounds,
    /// Set once nothing but the lease is left to give up.
    resigning: CancellationToken,

    tokio: tokio::runtime::Handle,
    /// Creations and the cleanup after actors, which a leave waits for.
    chores: TaskTracker,
    pub(crate) sessions: TaskTracker,
    stopped: CancellationToken,
}

struct Switchboard {
    router: Router<Done>,
    /// When the task that keeps deadlines will next look.
    next_tick: Instant,
    /// When the task that transmits will, unless it is woken.
    next_transmit: Instant,
}

impl Node {
    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The system that runs its actors. Local actors spawned here can use global ids too.
    pub fn system(&self) -> &System {
        &self.0.system
    }

    /// Where it is in its life.
    pub fn state(&self) -> NodeState {
        self.0.state.get()
    }

    /// Waits until it has reached `state` or passed it, and returns where it is.
    ///
    /// `reached(NodeState::Left)` gives [`NodeState::Fenced`] for a node that was fenced.
    pub async fn reached(&self, state: NodeState) -> NodeState {
        self.0.state.until(|current| (current >= state).then_some(current)).await
    }

    /// The admissible peers, now and as they change. Watching them sends nothing to any handler.
    pub fn peers(&self) -> watch::Receiver<Vec<Peer>> {
        self.0.peers.subscribe()
    }

    /// How many requests wait for a reply, and how many sends for a route or for room.
    pub fn open_calls(&self) -> usize {
        self.0.switchboard.lock().router.open_calls()
    }

    /// How many packets and frames could not be read, and were skipped.
    pub fn bad_frames(&self) -> u64 {
        self.0.bad_frames.load(Ordering::Relaxed)
    }

    /// Whether the fence is open, which it may not be even before the state says so.
    pub(crate) fn may_act(&self) -> bool {
        self.0.fence.is_open()
    }

    pub(crate) fn downgrade(&self) -> WeakNode {
        WeakNode(Arc::downgrade(&self.0))
    }

    /// Gives the router an input, and carries out what it decides.
    pub(crate) fn route<T>(&self, input: impl FnOnce(&mut Router<Done>) -> T) -> T {
        let mut switchboard = self.0.switchboard.lock();
        let Switchboard { router, next_tick, next_transmit } = &mut *switchboard;
        let result = input(router);
        if mem::take(&mut router.peers_changed) {
            self.0.peers.send_replace(router.mesh.admissible().to_vec());
            self.0.peers_changed.notify_waiters();
        }
        let earlier = router.next_deadline().filter(|deadline| deadline < next_tick);
        *next_tick = earlier.unwrap_or(*next_tick);
        let is_due_sooner =
            router.mesh.wants_transmit_by.take().is_some_and(|by| by < *next_transmit);
        let wakes = [
            (mem::take(&mut router.mesh.wants_transmit) || is_due_sooner, &self.0.transmit),
            (mem::take(&mut router.mesh.wants_loopback), &self.0.loopback),
            (earlier.is_some(), &self.0.earlier_deadline),
        ];
        let actions = (!router.actions.is_empty()).then(|| mem::take(&mut router.actions));
        drop(switchboard);

        wakes.into_iter().filter(|(wanted, _)| *wanted).for_each(|(_, task)| task.notify_one());
        if let Some(actions) = actions {
            self.carry_out(actions);
        }
        result
    }

    fn carry_out(&self, actions: Vec<Action<Done>>) {
        for action in actions {
            match action {
                Action::End(done, result) => done(result.map(|()| &[][..])),
                Action::LookUp(actor) => self.spawn(self.clone().look_up(actor)),
                Action::Bury(letter, fault) => self.bury_letter(fault, letter),
            }
        }
    }

    /// Hands a send that cannot be handled to custody.
    pub(crate) fn bury(&self, fault: Fault, parcel: Parcel) {
        self.0.system.give_custody(
            std::any::type_name::<Node>(),
            Reason::Undelivered(fault),
            parcel,
        );
    }

    /// The same for one that was never decoded, of which custody's own log line cannot say much.
    pub(crate) fn bury_letter(&self, fault: Fault, letter: DeadLetter) {
        tracing::warn!(node = self.name(), name = letter.name, %fault, "a dead letter");
        self.bury(fault, Parcel::new(letter));
    }

    /// Runs a task until the node stops.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.tokio.spawn(self.0.stopped.clone().run_until_cancelled_owned(task));
    }

    /// The same, for a task that an orderly leave waits for.
    pub(crate) fn spawn_chore(&self, chore: impl Future<Output = ()> + Send + 'static) {
        self.spawn(self.0.chores.track_future(chore));
    }

    /// A chore that outlives the node, because it holds mail that has to reach custody.
    pub(crate) fn spawn_to_completion(&self, chore: impl Future<Output = ()> + Send + 'static) {
        self.0.chores.spawn_on(chore, &self.0.tokio);
    }

    pub(crate) fn new_slot(&self) -> SlotId {
        self.0.last_slot.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(crate) fn occupy(&self, slot: SlotId, occupant: Arc<dyn Occupant>) {
        self.0.slots.write().insert(slot, occupant);
    }

    pub(crate) fn vacate(&self, slot: SlotId) {
        let left = self.0.slots.write().remove(&slot);
        drop(left);
    }

    fn occupants(&self) -> Vec<Arc<dyn Occupant>> {
        self.0.slots.read().values().cloned().collect()
    }

    /// Moves on to `state`. Returns `false` if it was already there, or has ended.
    fn enter(&self, state: NodeState) -> bool {
        let has_entered =
            self.0.state.set_if(state, |current| *current < state.min(NodeState::Left));
        if has_entered {
            tracing::info!(node = self.name(), ?state, "the node's state changed");
        }
        has_entered
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Node");
        fields.field("name", &self.0.name).field("state", &self.state()).finish_non_exhaustive()
    }
}
