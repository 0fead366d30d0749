//! This run's lease, and the roster of everyone else's.

use callboard_runtime::Gate;
use tokio::time::{Instant, sleep};

use super::{Node, NodeState, StartError};
use crate::limits::{LEASE, PROTOCOL, RENEW_EVERY, ROSTER_EVERY, START_TIMEOUT, STORE_RETRY};
use crate::records::{LeaseRecord, Profile, lease_key, lease_prefix, run_of_lease, to_bytes};
use crate::router::Roster;
use crate::store::{Change, Record, Table};

impl Node {
    /// A node that could create no actor would not be ready, so it starts after the store's hold.
    pub(super) async fn outwait_hold(&self) -> Result<(), StartError> {
        let (prefix, started) = (lease_prefix(&self.0.cluster.name), Instant::now());
        let mut patience = START_TIMEOUT;
        while started.elapsed() < patience {
            match self.ask_store(self.0.cluster.store.is_holding(&prefix)).await {
                Some(false) => return Ok(()),
                Some(true) if patience == START_TIMEOUT => {
                    patience += LEASE;
                    tracing::warn!(
                        node = self.name(),
                        "the store is new or has restarted; waiting up to {LEASE:?} for any lease that it has lost"
                    );
                }
                Some(true) => sleep(STORE_RETRY).await,
                None => {}
            }
        }
        Err(StartError::NoLease)
    }

    /// Renews the lease until the node resigns it. Anything else that ends this fences the node.
    pub(super) async fn keep_lease(self, profile: Profile) {
        let fences = FencesWhenDropped(&self);
        tokio::select! {
            biased;
            () = self.0.fence.until_shut() => {
                tracing::error!(node = self.name(), "the lease was not renewed in time");
            }
            resigned = self.renew(profile) => match resigned {
                Some(()) => std::mem::forget(fences),
                None => tracing::error!(node = self.name(), "the store no longer has this lease"),
            },
        }
    }

    /// Each renewal is a compare-and-set, so one that finds an expired or older lease is refused.
    async fn renew(&self, profile: Profile) -> Option<()> {
        let key = lease_key(&self.0.cluster.name, self.0.run);
        let mut record = LeaseRecord { renewal: 0, profile };
        let (mut version, mut due) = (None, Instant::now());
        loop {
            record.renewal = self.0.renewals.begin(due).await;
            if self.0.resigning.is_cancelled() {
                self.write(Table::Leases, &key, version, Change::Delete).await;
                self.0.renewals.succeed(record.renewal);
                return Some(());
            }
            record.profile.draining = self.state() >= NodeState::Draining;
            let sent = self.0.fence.now();
            due = Instant::now() + RENEW_EVERY;
            let lease = Change::Lease(to_bytes(&record), LEASE);
            version = Some(self.write(Table::Leases, &key, version, lease).await?);
            self.0.fence.renewed(sent);
            self.0.renewals.succeed(record.renewal);
        }
    }

    /// Waits for a renewal that is sent after this call. If the store later loses a write from before
    /// that, it loses the renewal too, and this run is fenced.
    pub(crate) async fn confirm_lease(&self) {
        self.0.renewals.fresh().await;
    }

    /// One task reads the roster, so a run that one reading lacks can never come back in another.
    pub(super) async fn keep_roster(self) {
        let prefix = lease_prefix(&self.0.cluster.name);
        let mut due = Instant::now();
        loop {
            let round = self.0.rosters.begin(due).await;
            due = Instant::now() + ROSTER_EVERY;
            let listing = self.0.cluster.store.list(Table::Leases, &prefix);
            // A store that fails proves nothing about anyone.
            let Some(leases) = self.ask_store(listing).await else { continue };
            let read =
                |(key, lease): &(String, _)| Some((run_of_lease(key)?, self.profile_in(lease)));
            let roster: Roster = leases.iter().filter_map(read).collect();
            if roster.contains_key(&self.0.run) {
                self.apply_roster(roster);
                self.0.rosters.succeed(round);
            } else {
                // A store that has lost this run's lease cannot be believed about the others.
                self.0.renewals.ask();
            }
        }
    }

    fn profile_in(&self, lease: &Record) -> Option<Profile> {
        let LeaseRecord { profile, .. } = serde_json::from_slice(&lease.value).ok()?;
        (profile.protocol == PROTOCOL && profile.codec == self.0.cluster.codec).then_some(profile)
    }

    fn apply_roster(&self, roster: Roster) {
        let _delivering = self.0.delivering.lock();
        if !self.0.fence.is_open() {
            return;
        }
        for run in self.route(|router| router.replace_roster(roster, Instant::now())) {
            tracing::info!(node = self.name(), ?run, "a peer is gone");
            self.occupants().into_iter().for_each(|occupant| occupant.peer_died(self, run));
        }
    }
}

struct FencesWhenDropped<'a>(&'a Node);

impl Drop for FencesWhenDropped<'_> {
    fn drop(&mut self) {
        self.0.fence();
    }
}
