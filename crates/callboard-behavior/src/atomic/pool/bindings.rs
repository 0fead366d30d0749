use std::collections::BTreeMap;

use super::BindingGeneration;
use crate::atomic::{BindingCapacity, Name};

/// The seat of each bound key, and the keys of each seat.
pub(super) struct Bindings<K> {
    by_key: BTreeMap<K, Bound>,
    by_seat: BTreeMap<Bound, K>,
    capacity: BindingCapacity,
    generations: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bound {
    pub(super) seat: usize,
    pub(super) generation: BindingGeneration,
}

impl<K: Name> Bindings<K> {
    pub(super) fn new(capacity: BindingCapacity) -> Self {
        Bindings { by_key: BTreeMap::new(), by_seat: BTreeMap::new(), capacity, generations: 0 }
    }

    pub(super) fn get(&self, key: &K) -> Option<Bound> {
        self.by_key.get(key).copied()
    }

    pub(super) fn is_full(&self) -> bool {
        self.by_key.len() >= self.capacity.get()
    }

    /// Binds a key afresh, in place of any binding that it has.
    pub(super) fn bind(&mut self, key: K, seat: usize) -> Bound {
        self.unbind(&key);
        self.generations += 1;
        let bound = Bound { seat, generation: BindingGeneration(self.generations) };
        self.by_seat.insert(bound, key.clone());
        self.by_key.insert(key, bound);
        bound
    }

    pub(super) fn unbind(&mut self, key: &K) {
        if let Some(bound) = self.by_key.remove(key) {
            self.by_seat.remove(&bound);
        }
    }

    /// Unbinds a seat's keys, oldest binding first.
    pub(super) fn unbind_seat(&mut self, seat: usize) -> impl Iterator<Item = (Bound, K)> {
        let first_of = |seat| Bound { seat, generation: BindingGeneration(0) };
        let removed = self.by_seat.extract_if(first_of(seat)..first_of(seat + 1), |_, _| true);
        removed.inspect(|(_, key)| _ = self.by_key.remove(key))
    }

    pub(super) fn clear(&mut self) {
        self.by_key.clear();
        self.by_seat.clear();
    }
}
