//! What a system tells operators. Even a recorder that does nothing costs an allocation and a hash for
//! each use, so it hears nothing until someone asks: events are tallied here, and mailboxes read then.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use callboard_behavior::{ActorId, Exit, Reason};
use metrics::{
    Label, counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram,
};

use crate::lock::Lock;
use crate::registry::Registry;

const ACTORS: &str = "callboard_actors";
const DEPTH: &str = "callboard_mailbox_depth";
const DEPTH_MAX: &str = "callboard_mailbox_depth_max";
const HANDLING: &str = "callboard_handling_seconds";
const BLOCKED: &str = "callboard_blocked_handlers_total";
const FAILURES: &str = "callboard_failures_total";
const RESTARTS: &str = "callboard_restarts_total";
const DEAD_LETTERS: &str = "callboard_dead_letters_total";

pub(crate) struct Telemetry {
    pub(crate) node: Arc<str>,
    /// Set by the first collection, which is how a system learns that someone listens.
    times_turns: AtomicBool,
    /// The last collection. A type stays in it, so that its gauges fall to zero with its last actor.
    census: Mutex<BTreeMap<&'static str, Mailboxes>>,
    /// Since the last collection. There are a few for each type of actor.
    tallies: Lock<Vec<(Series, u64)>>,
}

#[derive(Clone, Copy)]
struct Series {
    name: &'static str,
    actor: &'static str,
    more: Option<(&'static str, &'static str)>,
}

impl Series {
    /// By address. Equal texts at two addresses get two tallies, which the recorder adds up.
    fn is(&self, other: &Series) -> bool {
        let last = |series: &Series| series.more.map(|(_, value)| std::ptr::from_ref(value));
        std::ptr::eq(self.name, other.name)
            && std::ptr::eq(self.actor, other.actor)
            && last(self) == last(other)
    }
}

/// Those of one type of actor.
#[derive(Default)]
struct Mailboxes {
    count: usize,
    messages: usize,
    deepest: usize,
}

impl Telemetry {
    pub(crate) fn new(node: Arc<str>) -> Self {
        let (times_turns, census, tallies) = Default::default();
        Telemetry { node, times_turns, census, tallies }
    }

    fn tally(&self, series: Series, count: u64) {
        let mut tallies = self.tallies.lock();
        match tallies.iter_mut().find(|(known, _)| known.is(&series)) {
            Some((_, tally)) => *tally += count,
            None => tallies.push((series, count)),
        }
    }

    fn labels(&self, actor: &'static str, more: Option<Label>) -> Vec<Label> {
        let own = [Label::new("node", Arc::clone(&self.node)), Label::new("actor", actor)];
        own.into_iter().chain(more).collect()
    }

    pub(crate) fn collect(&self, registry: &Registry) {
        describe();
        self.times_turns.store(true, Ordering::Relaxed);
        let mut census = self.census.lock().unwrap_or_else(PoisonError::into_inner);
        let tallies = std::mem::take(&mut *self.tallies.lock());
        for (Series { name, actor, more }, count) in tallies {
            let more = more.map(|(key, value)| Label::new(key, value));
            counter!(name, self.labels(actor, more)).increment(count);
        }
        census.values_mut().for_each(|mailboxes| *mailboxes = Mailboxes::default());
        registry.for_each(|actor| {
            let Some(depth) = actor.depth() else { return };
            let mailboxes = census.entry(actor.name()).or_default();
            mailboxes.count += 1;
            mailboxes.messages += depth;
            mailboxes.deepest = mailboxes.deepest.max(depth);
        });
        for (actor, &Mailboxes { count, messages, deepest }) in census.iter() {
            for (name, value) in [(ACTORS, count), (DEPTH, messages), (DEPTH_MAX, deepest)] {
                gauge!(name, self.labels(actor, None)).set(value as f64);
            }
        }
    }

    #[inline]
    pub(crate) fn times_turns(&self) -> bool {
        self.times_turns.load(Ordering::Relaxed)
    }

    pub(crate) fn note_turn(&self, actor: &'static str, took: Duration) {
        if self.times_turns() {
            histogram!(HANDLING, self.labels(actor, None)).record(took);
        }
    }

    pub(crate) fn note_blocked(
        &self,
        actor: &'static str,
        id: ActorId,
        lasted: Duration,
        is_new: bool,
    ) {
        self.tally(Series { name: BLOCKED, actor, more: None }, is_new.into());
        let node = &*self.node;
        tracing::warn!(node, actor, ?id, ?lasted, "a handler is blocking its thread");
    }

    pub(crate) fn note_failure(&self, actor: &'static str, exit: &Exit) {
        let cause = if matches!(exit, Exit::Panicked(_)) { "panic" } else { "error" };
        self.tally(Series { name: FAILURES, actor, more: Some(("cause", cause)) }, 1);
        tracing::error!(node = &*self.node, actor, ?exit, "an actor ended abnormally");
    }

    pub(crate) fn note_restarts(&self, actor: &'static str, count: usize) {
        self.tally(Series { name: RESTARTS, actor, more: None }, count as u64);
        tracing::info!(node = &*self.node, actor, count, "restarting");
    }

    pub(crate) fn note_leftover(&self, actor: &'static str, reason: Reason, value: &'static str) {
        let why = match reason {
            Reason::Undelivered(_) => "undelivered",
            Reason::Unhandled => "unhandled",
            Reason::Unclaimed => "unclaimed",
            Reason::Interrupted => "interrupted",
            Reason::Surrendered => "surrendered",
        };
        self.tally(Series { name: DEAD_LETTERS, actor, more: Some(("reason", why)) }, 1);
        tracing::warn!(node = &*self.node, actor, ?reason, value, "a value went to custody");
    }
}

fn describe() {
    describe_gauge!(ACTORS, "Actors that are alive");
    describe_gauge!(DEPTH, "Messages in all mailboxes of a type of actor");
    describe_gauge!(DEPTH_MAX, "Messages in the fullest mailbox of a type of actor");
    describe_histogram!(HANDLING, "How long a sample of turns took, with their effects");
    describe_counter!(BLOCKED, "Handlers that blocked their thread");
    describe_counter!(FAILURES, "Actors that ended with an error or a panic");
    describe_counter!(RESTARTS, "Workers and channel servers that were replaced");
    describe_counter!(DEAD_LETTERS, "Values that went to custody");
}
