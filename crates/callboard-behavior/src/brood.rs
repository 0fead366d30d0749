use std::collections::BTreeMap;

/// A parent's records of its children, under keys that grow with each one.
///
/// The youngest stays out of the tree, so a parent of one child at a time allocates nothing.
pub struct Brood<K, V> {
    elders: BTreeMap<K, V>,
    youngest: Option<(K, V)>,
}

impl<K, V> Default for Brood<K, V> {
    fn default() -> Self {
        Brood { elders: BTreeMap::new(), youngest: None }
    }
}

impl<K: Ord, V> Brood<K, V> {
    /// Adds a child whose key is greater than any before it.
    pub fn push(&mut self, key: K, child: V) {
        if let Some((key, elder)) = self.youngest.replace((key, child)) {
            self.elders.insert(key, elder);
        }
    }

    /// One child.
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        match &mut self.youngest {
            Some((youngest, child)) if youngest == key => Some(child),
            _ => self.elders.get_mut(key),
        }
    }

    /// Forgets a child.
    pub fn remove(&mut self, key: &K) {
        if self.youngest.take_if(|(youngest, _)| youngest == key).is_none() {
            self.elders.remove(key);
        }
    }

    /// Whether there is no child.
    pub fn is_empty(&self) -> bool {
        self.youngest.is_none() && self.elders.is_empty()
    }

    /// Every child, in the order in which they are stopped.
    pub fn youngest_first(&self) -> impl Iterator<Item = &V> {
        self.youngest.iter().map(|(_, child)| child).chain(self.elders.values().rev())
    }
}
