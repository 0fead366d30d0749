use std::collections::BTreeSet;

use super::ActivationPolicy;

/// An owner's activation authorizations, and those who wait for one, least first.
pub(super) struct Slots<T> {
    free: usize,
    waiting: BTreeSet<T>,
}

impl<T: Ord> Slots<T> {
    pub(super) fn new(policy: ActivationPolicy) -> Self {
        Slots { free: policy.get(), waiting: BTreeSet::new() }
    }

    pub(super) fn wait(&mut self, waiter: T) {
        self.waiting.insert(waiter);
    }

    pub(super) fn leave(&mut self, waiter: &T) {
        self.waiting.remove(waiter);
    }

    /// Takes a free slot for the first waiter.
    #[inline]
    pub(super) fn grant(&mut self) -> Option<T> {
        let left = self.free.checked_sub(1)?;
        self.waiting.pop_first().inspect(|_| self.free = left)
    }

    pub(super) fn release(&mut self) {
        self.free += 1;
    }
}
