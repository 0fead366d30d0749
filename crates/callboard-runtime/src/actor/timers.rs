//! An actor's timers. It keeps them itself, which is why a cancelled one can never fire.

use std::collections::BTreeMap;

use callboard_behavior::host::Label;
use tokio::time::Instant;

use crate::signal::{TimerKey, WorkId};

pub(super) enum Due<F> {
    Fact(F, Option<Label>),
    /// A fact that goes to custody if it cannot be handled.
    Deferred(F),
    Timeout(WorkId),
}

pub(super) struct Timers<F> {
    pending: BTreeMap<TimerKey, Due<F>>,
    labels: BTreeMap<Label, TimerKey>,
    serial: u64,
    /// When the system will wake the actor. It is left alone when timers are cancelled.
    pub(super) alarm: Option<Instant>,
}

impl<F> Default for Timers<F> {
    fn default() -> Self {
        Timers { pending: BTreeMap::new(), labels: BTreeMap::new(), serial: 0, alarm: None }
    }
}

impl<F> Timers<F> {
    pub(super) fn set(&mut self, at: Instant, due: Due<F>) -> TimerKey {
        let key = self.cutoff(at);
        if let Due::Fact(_, Some(label)) = &due
            && let Some(replaced) = self.labels.insert(*label, key)
        {
            self.pending.remove(&replaced);
        }
        self.pending.insert(key, due);
        key
    }

    /// A key after every timer set so far for `at` or earlier, and before any that is set later.
    pub(super) fn cutoff(&mut self, at: Instant) -> TimerKey {
        self.serial += 1;
        (at, self.serial)
    }

    pub(super) fn cancel(&mut self, label: Label) {
        if let Some(key) = self.labels.remove(&label) {
            self.pending.remove(&key);
        }
    }

    pub(super) fn cancel_timeout(&mut self, key: TimerKey) {
        self.pending.remove(&key);
    }

    /// Cancels all but the timeouts of asks.
    pub(super) fn cancel_facts(&mut self, mut abandon: impl FnMut(F)) {
        self.labels.clear();
        for (_, due) in self.pending.extract_if(.., |_, due| !matches!(due, Due::Timeout(_))) {
            if let Due::Deferred(fact) = due {
                abandon(fact);
            }
        }
    }

    pub(super) fn take_before(&mut self, cutoff: TimerKey) -> Option<Due<F>> {
        let due = self.pending.first_entry().filter(|first| *first.key() < cutoff)?.remove();
        if let Due::Fact(_, Some(label)) = &due {
            self.labels.remove(label);
        }
        Some(due)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// The time to which the alarm has to move, if it would ring too late.
    pub(super) fn earlier_alarm(&self) -> Option<Instant> {
        let ((first, _), _) = self.pending.first_key_value()?;
        self.alarm.is_none_or(|alarm| *first < alarm).then_some(*first)
    }
}
