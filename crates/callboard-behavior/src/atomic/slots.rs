use std::collections::BTreeSet;

use super::ActivationPolicy;

/// An owner's activation authorizations, and those who wait for one, least first.
pub(super) struct Slots<T> {
    free: usize,
    /// A waiter that came to an empty line. Most get a slot at once, and so never enter the tree.
    lone: Option<T>,
    waiting: BTreeSet<T>,
}

impl<T: Ord> Slots<T> {
    pub(super) fn new(policy: ActivationPolicy) -> Self {
        Slots { free: policy.get(), lone: None, waiting: BTreeSet::new() }
    }

    pub(super) fn wait(&mut self, waiter: T) {
        if self.lone.is_none() && self.waiting.is_empty() {
            self.lone = Some(waiter);
        } else {
            self.waiting.extend(self.lone.take().into_iter().chain([waiter]));
        }
    }

    pub(super) fn leave(&mut self, waiter: &T) {
        self.lone.take_if(|lone| lone == waiter);
        self.waiting.remove(waiter);
    }

    /// Takes a free slot for the first waiter.
    #[inline]
    pub(super) fn grant(&mut self) -> Option<T> {
        let left = self.free.checked_sub(1)?;
        let first =
            if self.waiting.is_empty() { self.lone.take() } else { self.waiting.pop_first() };
        first.inspect(|_| self.free = left)
    }

    pub(super) fn release(&mut self) {
        self.free += 1;
    }
}
