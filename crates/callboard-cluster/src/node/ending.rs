//! The two ends of a run: leaving in good order, and fencing.

use std::time::Duration;

use callboard_behavior::Fault;
use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::time::{Instant, sleep, timeout};

use super::{Node, NodeState, Role};
use crate::limits::{HEARTBEAT, LEAVE_TIMEOUT};

impl Node {
    /// Leaves the cluster in good order, and returns [`NodeState::Left`].
    ///
    /// The node takes no new work, finishes its channel calls, stops its actors so that their ids
    /// are Missing, closes its sessions, flushes its links and gives up its lease. If that takes
    /// more than 30 seconds it fences instead. The leave goes on if this future is dropped.
    pub async fn leave(&self) -> NodeState {
        if self.enter(NodeState::Draining) {
            let node = self.clone();
            self.spawn(async move {
                match timeout(LEAVE_TIMEOUT, node.drain()).await {
                    Ok(()) => node.end(NodeState::Left, Fault::ShuttingDown),
                    Err(_) => node.fence(),
                }
            });
        }
        let ended = self.reached(NodeState::Left).await;
        self.0.system.shutdown().await;
        ended
    }

    /// Stops at once and for good, as a node does that loses its lease.
    ///
    /// No further turn starts and nothing more is sent. Peers see what they would after a crash: the
    /// lease runs out, and the node's actors become Lost.
    pub fn fence(&self) {
        self.end(NodeState::Fenced, Fault::Unavailable);
    }

    async fn drain(&self) {
        self.confirm_lease().await;
        self.announce_lease_change();
        for role in [Role::Server, Role::EntrySpot, Role::Actor] {
            self.close_all(role).await;
        }
        self.0.chores.close();
        self.0.chores.wait().await;
        self.0.system.shutdown().await;

        self.close_all(Role::Session).await;
        self.0.sessions.close();
        self.0.sessions.wait().await;

        while !self.route(|router| router.is_flushed()) {
            sleep(Duration::from_millis(5)).await;
        }
        self.0.resigning.cancel();
        self.confirm_lease().await;
        // The last packets carry the last acknowledgements too.
        self.announce_lease_change();
        let _ = timeout(HEARTBEAT, self.transmit().then(|_| self.0.cluster.bus.flush())).await;
    }

    fn announce_lease_change(&self) {
        self.0.rosters.ask();
        self.route(|router| router.mesh.announce_lease_change(Instant::now()));
    }

    async fn close_all(&self, role: Role) {
        let occupants = self.occupants().into_iter().filter(|occupant| occupant.role() == role);
        join_all(occupants.map(|occupant| occupant.close(self))).await;
    }

    fn end(&self, state: NodeState, later_calls: Fault) {
        if self.0.stopped.is_cancelled() {
            return;
        }
        self.0.stopped.cancel();
        self.0.fence.shut();
        self.route(|router| router.close(later_calls, Instant::now()));
        self.0.system.kill();
        self.enter(state);
        let occupants = std::mem::take(&mut *self.0.slots.write());
        for session in occupants.into_values().filter(|it| it.role() == Role::Session) {
            drop(session.close(self));
        }
    }
}
