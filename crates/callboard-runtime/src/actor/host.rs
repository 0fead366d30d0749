//! Carries out an actor's effects.

use std::sync::Arc;
use std::time::Duration;

use callboard_behavior::host::{Environment, Expected, Host, Label, Outcome, Pace};
use callboard_behavior::port::{Admission, Process};
use callboard_behavior::{
    ActorId, Addr, Behavior, Bounced, ChildEvent, Exit, Fault, Parcel, Reason, ReplyTo, Task,
};
use futures_util::Stream;

use super::Ties;
use super::settling::{Answer, launcher};
use super::timers::Due;
use crate::cell::{AnyCell, Cell, recognise};
use crate::clock::deadline;
use crate::signal::{Order, Signal, TimerKey};
use crate::trace::Traceparent;
use crate::{scheduler, waits};

/// An actor, for the length of one turn.
pub(super) struct Turn<'a, B: Behavior> {
    cell: &'a Arc<Cell<B>>,
    ties: &'a mut Ties<B>,
    /// Where in memory the port is on which this turn last paused the actor.
    last_pause: Option<usize>,
}

impl<'a, B: Behavior> Turn<'a, B> {
    #[inline]
    pub(super) fn new(cell: &'a Arc<Cell<B>>, ties: &'a mut Ties<B>) -> Self {
        Turn { cell, ties, last_pause: None }
    }

    fn is_paused_on(&self, mailbox: ActorId) -> bool {
        self.ties.ledger.as_ref().is_some_and(|ledger| ledger.paused_on.contains_key(&mailbox))
    }

    #[inline]
    fn pause_on(&mut self, full: &dyn Process) {
        if self.last_pause != Some(std::ptr::from_ref(full).addr()) {
            self.begin_pause(full);
        }
    }

    #[cold]
    fn begin_pause(&mut self, port: &dyn Process) {
        let id = port.id();
        if !self.is_paused_on(id)
            && id != self.cell.id()
            && let Some(full) = recognise(port)
            && let Some(ticket) = waits::pause(&self.cell.retain(), &full)
        {
            self.last_pause = Some(std::ptr::from_ref(port).addr());
            self.ties.ledger().paused_on.insert(id, (full, ticket));
            scheduler::give_way_to(id);
        }
    }

    /// A send met the hard ceiling, which is only for senders that a pause does not stop: one in a
    /// cycle, and one that goes on sending from its timers and replies.
    #[cold]
    fn send_past_ceiling<M: Send + 'static>(
        &mut self,
        bounced: Bounced<M>,
    ) -> Result<(), Bounced<M>> {
        let paused_earlier = self.is_paused_on(bounced.to.id()) && self.last_pause.is_none();
        let in_cycle = recognise(bounced.to.process())
            .is_none_or(|full| waits::leads_back(&full, self.cell.id()));
        if paused_earlier || in_cycle {
            return Err(bounced);
        }
        let full = bounced.to.admit(bounced.message, Admission::Forced)?;
        full.inspect(|full| self.pause_on(full.process()));
        Ok(())
    }

    fn add_timer(&mut self, delay: Duration, due: Due<B::Fact>) -> TimerKey {
        let key = self.ties.ledger().timers.set(deadline(delay), due);
        self.set_alarm();
        key
    }

    pub(super) fn note_limit(&mut self) {
        if let Some(at_limit) = self.ties.ledger().work.crossed_limit() {
            waits::note_limit(&self.cell.retain(), at_limit);
        }
    }

    pub(super) fn set_alarm(&mut self) {
        let timers = &mut self.ties.ledger().timers;
        if let Some(at) = timers.earlier_alarm() {
            self.cell.system.alarms.reset(&**self.cell, timers.alarm.replace(at), Some(at));
        }
    }
}

impl<B: Behavior> Host for Turn<'_, B> {
    type Fact = B::Fact;
    type Report = B::Report;

    #[inline(always)]
    fn send<M: Send + 'static>(&mut self, to: Addr<M>, message: M) -> Result<(), Bounced<M>> {
        match to.admit(message, Admission::Overdraft) {
            Ok(None) => Ok(()),
            Ok(Some(full)) => {
                self.pause_on(full.process());
                Ok(())
            }
            Err(full) if full.fault == Fault::CapacityExceeded => self.send_past_ceiling(full),
            Err(refused) => Err(refused),
        }
    }

    fn settle(&mut self, outcome: Outcome<B::Fact, B::Report>) {
        match outcome {
            Outcome::Nothing => {}
            Outcome::Fact(fact) => {
                let signal = Signal::Fact(fact).within(Traceparent::current());
                self.ties.ledger().signals.push_back(signal);
            }
            Outcome::Report(report) => match &self.ties.parent {
                Some(parent) => {
                    if parent.hear(self.cell, ChildEvent::Reported(report)) {
                        self.ties.ledger().paused_by_parent = true;
                    }
                }
                None => self.cell.give_custody(Reason::Unclaimed, Parcel::new(report)),
            },
            Outcome::Leftover(reason, parcel) => {
                if let (Reason::Undelivered(_), Some(undelivered)) =
                    (reason, &mut self.ties.starting)
                {
                    *undelivered = true;
                }
                self.cell.give_custody(reason, parcel);
            }
        }
    }

    fn expect<T: Send + 'static>(
        &mut self,
        Expected { pace, timeout, from }: Expected<'_>,
        finish: impl FnOnce(Result<T, Fault>) -> Outcome<B::Fact, B::Report> + Send + 'static,
    ) -> Option<ReplyTo<T>> {
        let asked = from.filter(|_| pace != Pace::Background).and_then(recognise);
        let wait = asked.map(|asked| waits::for_answer(&self.cell.retain(), &asked, pace));
        let wait = match wait.transpose() {
            Ok(wait) => wait,
            Err(fault) => {
                self.settle(finish(Err(fault)));
                return None;
            }
        };
        let id = self.ties.ledger().work.next_id();
        let answer = Answer::new(Arc::clone(self.cell), id, Box::new(finish), wait);
        let timeout = timeout.map(|timeout| self.add_timer(timeout, Due::Timeout(id)));
        self.ties.ledger().work.add_answer(id, pace, Arc::clone(&answer) as _, timeout);
        self.note_limit();
        Some(ReplyTo::new(answer))
    }

    fn run<T: Task, C: Send + 'static>(
        &mut self,
        task: T,
        uses: T::Uses,
        pace: Pace,
        carry: C,
        finish: impl FnOnce(T::Output, C) -> Outcome<B::Fact, B::Report> + Send + 'static,
    ) {
        let work = &mut self.ties.ledger().work;
        let id = work.next_id();
        work.add_task(id, pace, launcher(self.cell, (id, pace), (task, uses, carry), finish));
        self.note_limit();
    }

    fn set_timer(&mut self, label: Option<Label>, delay: Duration, fact: B::Fact) {
        self.add_timer(delay, Due::Fact(fact, label));
    }

    fn defer(&mut self, delay: Duration, fact: B::Fact) {
        self.add_timer(delay, Due::Deferred(fact));
    }

    fn cancel_timer(&mut self, label: Label) {
        self.ties.ledger().timers.cancel(label);
    }

    fn listen(
        &mut self,
        label: Option<Label>,
        facts: impl Stream<Item = B::Fact> + Send + 'static,
    ) {
        let me = Arc::downgrade(self.cell);
        self.ties.ledger().streams.open(me, label, Box::pin(facts));
    }

    fn unlisten(&mut self, label: Label) {
        self.ties.ledger().streams.close(label);
    }

    fn spawn<C: Behavior>(
        &mut self,
        child: C,
        resources: C::Resources,
        capacity: Option<u32>,
        fact: impl Fn(ChildEvent<C>) -> B::Fact + Send + 'static,
    ) {
        self.ties.spawn(self.cell, (child, resources), capacity, fact);
    }

    fn stop_child(&mut self, child: ActorId, force: bool) {
        if let Some(child) = self.ties.ledger().children.get_mut(&child) {
            child.order(if force { Order::Kill } else { Order::Stop });
        }
    }

    fn watch(&mut self, target: &dyn Process, fact: impl FnOnce(Exit) -> B::Fact + Send + 'static) {
        let Some(target) = recognise(target) else {
            return self.settle(Outcome::Fact(fact(Exit::Refused(Fault::Stopped))));
        };
        self.ties.ledger().watching.insert(target.id(), (Arc::clone(&target), Box::new(fact)));
        target.add_watcher(self.cell.retain());
    }

    fn unwatch(&mut self, target: ActorId) {
        if let Some((target, _)) = self.ties.ledger().watching.remove(&target) {
            target.remove_watcher(self.cell.id());
        }
    }

    fn note_restarts(&mut self, worker: &'static str, count: usize) {
        self.cell.system.telemetry.note_restarts(worker, count);
    }

    fn is_occupied(&self) -> bool {
        self.ties.ledger.as_ref().is_some_and(|ledger| {
            !(ledger.work.is_empty()
                && ledger.timers.is_empty()
                && ledger.streams.is_empty()
                && ledger.children.is_empty())
        })
    }

    fn environment(&self) -> Option<&Environment> {
        self.ties.environment.as_ref().or(self.cell.system.environment.as_ref())
    }
}
