//! How far the stored results have been read.
//!
//! A durable operation's timer fires only once they are read up to its time. So a result that was
//! stored in time counts, whether it waited for a new process, for the broker or for a policy.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use tokio::sync::watch;

use crate::evaluator::Millis;

#[derive(Default)]
pub(super) struct Horizon {
    /// For each source, the time up to which all that it stored has been read.
    read: BTreeMap<usize, Millis>,
    /// How many results of each time are before their policy.
    unjudged: BTreeMap<Millis, usize>,
    wanted: Millis,
    /// One each, since a shared channel would wake them in a random order.
    sources: Vec<watch::Sender<Millis>>,
}

impl Horizon {
    /// Adds a source, which is told up to when it has to read.
    pub fn follow(&mut self, source: usize) -> watch::Receiver<Millis> {
        self.read.insert(source, 0);
        self.sources.push_mut(watch::Sender::new(self.wanted)).subscribe()
    }

    pub fn advance(&mut self, source: usize, until: Millis) {
        self.read.entry(source).and_modify(|read| *read = until.max(*read));
    }

    /// The latest time of which every result is known.
    pub fn settled(&self, now: Millis) -> Millis {
        let judged = self.unjudged.keys().next().map(|at| at.saturating_sub(1));
        self.read.values().copied().chain(judged).fold(now, Millis::min)
    }

    /// Has the sources read up to `now`, unless they are already on their way past `due`.
    pub fn reach_for(&mut self, due: Millis, now: Millis) {
        if self.wanted < due {
            self.wanted = now;
            self.sources.iter().for_each(|source| _ = source.send(now));
        }
    }

    pub fn hold(&mut self, at: Millis) {
        *self.unjudged.entry(at).or_default() += 1;
    }

    pub fn release(&mut self, at: Millis) {
        if let Entry::Occupied(mut held) = self.unjudged.entry(at) {
            *held.get_mut() -= 1;
            if *held.get() == 0 {
                held.remove();
            }
        }
    }
}
