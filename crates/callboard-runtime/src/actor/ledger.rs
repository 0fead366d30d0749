use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use callboard_behavior::host::Brood;
use callboard_behavior::port::{Process, Ticket};
use callboard_behavior::{ActorId, Behavior, Exit};

use super::children::Youngest;
use super::streams::Streams;
use super::timers::Timers;
use super::traces::Traces;
use super::work::Outstanding;
use crate::cell::{AnyCell, Cell};
use crate::signal::Signal;

/// A watched actor, and what makes a fact of its exit.
type Watched<F> = (Arc<dyn AnyCell>, Box<dyn FnOnce(Exit) -> F + Send>);

/// What an actor has begun and not finished. One that only takes mail never allocates it.
pub(super) struct Ledger<B: Behavior> {
    pub(super) signals: VecDeque<Signal<B>>,
    pub(super) work: Outstanding,
    pub(super) timers: Timers<B::Fact>,
    pub(super) streams: Streams<B::Fact>,
    pub(super) children: Brood<ActorId, Arc<dyn AnyCell>>,
    pub(super) youngest: Option<Youngest>,
    pub(super) watching: BTreeMap<ActorId, Watched<B::Fact>>,
    /// The full mailboxes that it waits for.
    pub(super) paused_on: BTreeMap<ActorId, (Arc<dyn AnyCell>, Ticket)>,
    pub(super) paused_by_parent: bool,
    pub(super) traces: Option<Box<Traces>>,
    /// How it ended, while its children are still stopping.
    pub(super) exit: Option<Exit>,
}

impl<B: Behavior> Ledger<B> {
    #[cold]
    #[inline(never)]
    pub(super) fn boxed() -> Box<Self> {
        Box::new(Ledger {
            signals: VecDeque::new(),
            work: Outstanding::default(),
            timers: Timers::default(),
            streams: Streams::default(),
            children: Brood::default(),
            youngest: None,
            watching: BTreeMap::new(),
            paused_on: BTreeMap::new(),
            paused_by_parent: false,
            traces: None,
            exit: None,
        })
    }

    #[inline]
    pub(super) fn holds_mail(&self) -> bool {
        self.work.holds_mail() || !self.paused_on.is_empty() || self.paused_by_parent
    }

    /// Ends the timers, streams, watches and pauses of an actor that is ending.
    pub(super) fn stop_listening(&mut self, me: &Cell<B>) {
        self.timers.cancel_facts(|fact| me.abandon_fact(fact));
        self.streams.clear();
        for (target, _) in std::mem::take(&mut self.watching).into_values() {
            target.remove_watcher(me.id());
        }
        for (full, ticket) in std::mem::take(&mut self.paused_on).into_values() {
            full.withdraw(ticket);
        }
    }
}
