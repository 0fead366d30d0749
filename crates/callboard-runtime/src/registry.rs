//! Every live actor of a system, so that a shutdown can reach them and knows when none is left.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use callboard_behavior::{ActorId, Fault};
use crossbeam_utils::CachePadded;
use slab::Slab;
use tokio::sync::Notify;

use crate::cell::AnyCell;
use crate::lock::Lock;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Open,
    /// No new top-level actors. Those that are finishing may still start children.
    Stopping,
    Killing,
}

pub(crate) struct Registry {
    members: Lock<Members>,
    limit: u32,
    serials: AtomicU64,
    /// An actor's place is free from its exit, which comes before it leaves. Workers take actors in
    /// runs, so a count for each run of keys seldom has two writers.
    exits: [CachePadded<AtomicU64>; 16],
    emptied: Notify,
}

struct Members {
    /// Each actor with its place in the order of starting. Children have none.
    live: Slab<(Arc<dyn AnyCell>, Option<NonZeroU64>)>,
    started: u64,
    stage: Stage,
}

impl Registry {
    pub(crate) fn new(limit: u32) -> Self {
        let members = Lock::new(Members { live: Slab::new(), started: 0, stage: Stage::Open });
        let (serials, exits) = (AtomicU64::new(1), Default::default());
        Registry { members, limit, serials, exits, emptied: Notify::new() }
    }

    pub(crate) fn next_serial(&self) -> u64 {
        self.serials.fetch_add(1, Ordering::Relaxed)
    }

    /// Admits an actor, and returns the key with which it leaves.
    pub(crate) fn enrol(&self, actor: Arc<dyn AnyCell>, top_level: bool) -> Result<u32, Fault> {
        let mut members = self.members.lock();
        if members.stage >= if top_level { Stage::Stopping } else { Stage::Killing } {
            return Err(Fault::ShuttingDown);
        }
        if members.live.len() >= self.limit as usize && self.count(&members) >= self.limit as usize
        {
            return Err(Fault::CapacityExceeded);
        }
        members.started += 1;
        let order = NonZeroU64::new(members.started).filter(|_| top_level);
        Ok(members.live.insert((actor, order)).try_into().expect("fewer than 2^32 actors"))
    }

    pub(crate) fn note_exit(&self, key: u32) {
        self.exits[key as usize / 64 % self.exits.len()].fetch_add(1, Ordering::Relaxed);
    }

    /// The caller holds the actors' cells too, so that none is dropped under the lock.
    pub(crate) fn leave(&self, keys: impl IntoIterator<Item = u32>) {
        let mut members = self.members.lock();
        keys.into_iter().for_each(|key| drop(members.live.remove(key as usize)));
        let emptied = members.live.is_empty() && members.stage != Stage::Open;
        drop(members);
        if emptied {
            self.emptied.notify_waiters();
        }
    }

    /// How many actors have yet to exit.
    pub(crate) fn alive(&self) -> usize {
        self.count(&self.members.lock())
    }

    fn count(&self, members: &Members) -> usize {
        let exits: u64 = self.exits.iter().map(|exits| exits.load(Ordering::Relaxed)).sum();
        (members.started - exits) as usize
    }

    /// The type and the identity of the actor that has this key.
    pub(crate) fn identify(&self, key: u32) -> Option<(&'static str, ActorId)> {
        self.members.lock().live.get(key as usize).map(|(actor, _)| (actor.name(), actor.id()))
    }

    /// Visits the actors a few at a time, so that starting and stopping others goes on meanwhile.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(&dyn AnyCell)) {
        const AT_A_TIME: usize = 256;
        let (keys, mut some) = (self.members.lock().live.capacity(), Vec::with_capacity(AT_A_TIME));
        for first in (0..keys).step_by(AT_A_TIME) {
            let members = self.members.lock();
            let present = (first..first + AT_A_TIME).filter_map(|key| members.live.get(key));
            some.extend(present.map(|(actor, _)| Arc::clone(actor)));
            drop(members);
            some.drain(..).for_each(|actor| visit(&*actor));
        }
    }

    pub(crate) fn stage(&self) -> Stage {
        self.members.lock().stage
    }

    /// Moves on to `stage`, unless already there. Returns the actors that it concerns: top-level
    /// ones for a stop and all for a kill, youngest first.
    pub(crate) fn advance(&self, stage: Stage) -> Option<Vec<Arc<dyn AnyCell>>> {
        let mut members = self.members.lock();
        if members.stage >= stage {
            return None;
        }
        members.stage = stage;
        let all = members.live.iter().map(|(_, member)| member);
        let mut concerned: Vec<_> =
            all.filter(|(_, order)| order.is_some() || stage == Stage::Killing).cloned().collect();
        drop(members);
        concerned.sort_by_key(|(_, order)| *order);
        Some(concerned.into_iter().rev().map(|(actor, _)| actor).collect())
    }

    /// Waits, during a shutdown, until no actor is left.
    pub(crate) async fn emptied(&self) {
        loop {
            let emptied = self.emptied.notified();
            if self.members.lock().live.is_empty() {
                return;
            }
            emptied.await;
        }
    }
}
