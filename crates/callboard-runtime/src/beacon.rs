use tokio::sync::Notify;

use crate::lock::Lock;

/// A value that tasks wait on. They wake in the order in which they began to.
///
/// Tokio's `watch` wakes its receivers in a random order, so a simulation could not be replayed.
#[derive(Default)]
pub struct Beacon<T> {
    value: Lock<T>,
    changed: Notify,
}

impl<T: Clone> Beacon<T> {
    /// Starts at `value`.
    pub fn new(value: T) -> Self {
        Beacon { value: Lock::new(value), changed: Notify::new() }
    }

    /// The value now.
    pub fn get(&self) -> T {
        self.value.lock().clone()
    }

    /// Replaces the value.
    pub fn set(&self, value: T) {
        self.set_if(value, |_| true);
    }

    /// Replaces a value that `is_due`. Returns whether it did.
    pub fn set_if(&self, mut value: T, is_due: impl FnOnce(&T) -> bool) -> bool {
        let mut current = self.value.lock();
        if !is_due(&current) {
            return false;
        }
        std::mem::swap(&mut *current, &mut value);
        drop(current);
        self.changed.notify_waiters();
        true
    }

    /// Waits for a value that `find` makes something of.
    pub async fn until<U>(&self, mut find: impl FnMut(T) -> Option<U>) -> U {
        loop {
            let changed = self.changed.notified();
            match find(self.get()) {
                Some(found) => return found,
                None => changed.await,
            }
        }
    }
}
