//! The runtime's lock, as one that loom can see.

pub(crate) type Guard<'a, T> = loom::sync::MutexGuard<'a, T>;

#[derive(Default)]
pub(crate) struct Lock<T>(loom::sync::Mutex<T>);

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Lock(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> Guard<'_, T> {
        self.0.lock().expect("nothing panics under a lock")
    }
}
