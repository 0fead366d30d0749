use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::Place;
use crate::limits::{CREDIT_BUDGET, CREDIT_PER_TARGET, SCARCE_CREDIT};
use crate::records::RunId;

/// The bytes that this node has sent to each target and that have yet to enter its mailbox.
#[derive(Default)]
pub(super) struct Credit {
    used: BTreeMap<Place, usize>,
    total: usize,
}

pub(super) enum Shortage {
    /// The target owes credit, so some will come.
    Target,
    /// Other targets hold the node's whole budget.
    Budget,
}

impl Credit {
    pub(super) fn check(&self, target: Place, cost: usize) -> Result<(), Shortage> {
        let scarce = self.total > CREDIT_BUDGET / 2;
        let allowance = if scarce { SCARCE_CREDIT } else { CREDIT_PER_TARGET };
        match self.used.get(&target) {
            Some(used) if used + cost > allowance => Err(Shortage::Target),
            _ if self.total + cost > CREDIT_BUDGET => Err(Shortage::Budget),
            _ => Ok(()),
        }
    }

    pub(super) fn is_owed_by(&self, target: Place) -> bool {
        self.used.contains_key(&target)
    }

    pub(super) fn take(&mut self, target: Place, cost: usize) {
        *self.used.entry(target).or_default() += cost;
        self.total += cost;
    }

    pub(super) fn give_back(&mut self, target: Place, bytes: usize) {
        let Entry::Occupied(mut used) = self.used.entry(target) else { return };
        let bytes = bytes.min(*used.get());
        self.total -= bytes;
        *used.get_mut() -= bytes;
        if *used.get() == 0 {
            used.remove();
        }
    }

    pub(super) fn forget_run(&mut self, run: RunId) {
        let of_run = self.used.extract_if(Place::all_of(run), |_, _| true);
        self.total -= of_run.map(|(_, used)| used).sum::<usize>();
    }
}
