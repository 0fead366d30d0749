use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::ProcessId;
use super::stage::Stage;

/// What happened on every machine, in one order, for a test to check afterwards. Clones share it.
pub struct History<T> {
    stage: Stage,
    entries: Arc<Mutex<Vec<Entry<T>>>>,
}

/// One event of a [`History`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<T> {
    /// It grows with each event, across all the histories of a run.
    pub order: u64,
    /// The virtual time since the start.
    pub at: Duration,
    /// Where it happened.
    pub process: ProcessId,
    /// What happened.
    pub event: T,
}

impl<T: fmt::Debug> History<T> {
    pub(super) fn new(stage: Stage) -> Self {
        History { stage, entries: Arc::default() }
    }

    /// Adds an event, here and to the trace. Destructors that run because of a crash add nothing.
    pub fn record(&self, event: T) {
        self.stage.note(format_args!("{event:?}"));
        let entry = self.stage.stamp(event);
        self.entries.lock().extend(entry);
    }

    /// Everything so far, oldest first.
    pub fn entries(&self) -> Vec<Entry<T>>
    where
        T: Clone,
    {
        self.entries.lock().clone()
    }
}

impl<T> Clone for History<T> {
    fn clone(&self) -> Self {
        History { stage: self.stage.clone(), entries: Arc::clone(&self.entries) }
    }
}

impl<T> fmt::Debug for History<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}
