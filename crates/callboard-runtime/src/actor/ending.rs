//! The phases of an actor's life, and the way from any of them to its end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use callboard_behavior::port::Process;
use callboard_behavior::{Behavior, Event, Exit, Failure, Fault, Reason, Verdict};

use super::{Actor, Ledger};
use crate::cell::Cell;
use crate::scheduler;
use crate::signal::Order;

/// An orderly stop passes through them all. A failure or a kill goes straight to `Reaping`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    New,
    Running,
    /// The mailbox is closed, and what was in it is being handled.
    Finishing,
    /// No mail is left. Outstanding work is being waited for.
    Settling,
    /// The last turn is over. What it started is being waited for.
    CleaningUp,
    /// The behaviour is gone. Its children are stopping.
    Reaping,
    /// The exit is announced. Tasks that outlive it are still running.
    Lingering,
    Gone,
}

impl<B: Behavior> Actor<B> {
    pub(super) fn can_advance(&self) -> bool {
        let is = |test: fn(&Ledger<B>) -> bool| self.ties.ledger.as_deref().is_some_and(test);
        match self.phase {
            Phase::New | Phase::Gone => true,
            Phase::Running => false,
            Phase::Finishing => !self.has_mail(),
            Phase::Settling | Phase::CleaningUp => !is(|ledger| ledger.work.delays_exit()),
            Phase::Reaping => !is(|ledger| !ledger.children.is_empty()),
            Phase::Lingering => !is(|ledger| !ledger.work.is_empty()),
        }
    }

    /// Moves through the phases that are over, until there is a signal to take first.
    #[inline(never)]
    pub(super) fn advance(&mut self, cell: &Arc<Cell<B>>) -> bool {
        let mut moved = false;
        while self.can_advance() && self.next_phase(cell) {
            moved = true;
            if self.ties.ledger.as_ref().is_some_and(|ledger| !ledger.signals.is_empty()) {
                break;
            }
        }
        moved
    }

    fn next_phase(&mut self, cell: &Arc<Cell<B>>) -> bool {
        match self.phase {
            Phase::New => self.start(cell),
            Phase::Finishing => self.settle(cell),
            Phase::Settling => {
                self.phase = Phase::CleaningUp;
                self.other_turn(cell, Event::Stopping);
                self.stop_listening(cell);
                cell.announce_last_turn();
            }
            Phase::CleaningUp => self.end(cell, Exit::Normal),
            Phase::Reaping => {
                let exit = self.ties.ledger().exit.take().expect("reaping follows an exit");
                self.announce(cell, exit);
            }
            Phase::Lingering => self.phase = Phase::Gone,
            Phase::Running | Phase::Gone => return false,
        }
        true
    }

    #[cold]
    pub(super) fn follow_order(&mut self, cell: &Arc<Cell<B>>) {
        self.obeyed = self.order;
        if self.order == Order::Kill {
            return self.kill(cell);
        }
        if self.phase == Phase::Running {
            self.other_turn(cell, Event::StopRequested);
        }
    }

    #[cold]
    pub(super) fn obey(&mut self, cell: &Arc<Cell<B>>, verdict: Verdict) {
        if self.phase > Phase::Finishing {
            return;
        }
        self.phase = Phase::Finishing;
        let (mut queued, traces) = cell.close();
        if let Some(mut traces) = traces {
            self.take_traces(self.batch.len() + usize::from(self.first.is_some()), &mut traces);
        }
        self.batch.append(&mut queued);
        if let Some(ledger) = &mut self.ties.ledger {
            ledger.streams.clear();
        }
        if verdict == Verdict::Stop {
            self.abandon_mail(cell, &Exit::Normal);
            self.settle(cell);
        }
    }

    fn settle(&mut self, cell: &Cell<B>) {
        self.phase = Phase::Settling;
        self.stop_listening(cell);
    }

    fn stop_listening(&mut self, cell: &Cell<B>) {
        if let Some(ledger) = &mut self.ties.ledger {
            ledger.stop_listening(cell);
        }
    }

    fn abandon_mail(&mut self, cell: &Cell<B>, exit: &Exit) {
        let (queued, _) = cell.close();
        if self.has_mail() || !queued.is_empty() {
            let in_hand = self.first.take().into_iter().chain(std::mem::take(&mut self.batch));
            cell.abandon(in_hand.chain(queued), exit);
        }
    }

    /// Ends the behaviour. Its tasks run on, and whatever comes for it from now on goes to custody.
    #[cold]
    pub(super) fn end(&mut self, cell: &Arc<Cell<B>>, mut exit: Exit) {
        if matches!(exit, Exit::Failed(_) | Exit::Panicked(_)) {
            cell.system.telemetry.note_failure(cell.name(), &exit);
        }
        if self.phase >= Phase::Reaping {
            return;
        }
        self.phase = Phase::Reaping;
        self.abandon_mail(cell, &exit);
        // These run the application's `Drop` code. Each panic there is one value fewer to drop.
        while let Some(failure) = survive(|| {
            self.stop_listening(cell);
            if let Some((behavior, _resources)) = self.state.take() {
                let held = behavior.abandon_state().into_iter();
                held.for_each(|parcel| cell.give_custody(Reason::Unhandled, parcel));
            }
        }) {
            tracing::error!(actor = cell.name(), %failure, "dropping an actor panicked");
            if exit.is_normal() {
                exit = Exit::Panicked(failure);
            }
        }
        let Some(ledger) = &mut self.ties.ledger else { return self.announce(cell, exit) };
        ledger.work.expire_all(Fault::Stopped);
        ledger.children.youngest_first().for_each(|child| child.order(Order::Stop));
        ledger.exit = Some(exit);
    }

    pub(super) fn kill(&mut self, cell: &Arc<Cell<B>>) {
        if self.phase < Phase::Lingering || !self.can_advance() {
            cell.system.note_kill();
        }
        if let Some(ledger) = &mut self.ties.ledger {
            ledger.work.cancel_tasks();
            ledger.children.youngest_first().for_each(|child| child.order(Order::Kill));
        }
        self.end(cell, Exit::Killed);
    }

    /// An event came for a behaviour that is gone, or whose gate has shut.
    #[cold]
    pub(super) fn miss_turn(&mut self, cell: &Arc<Cell<B>>, event: Event<B::Mail, B::Fact>) {
        match event {
            Event::Mail(mail) => cell.abandon([mail], &Exit::Killed),
            Event::Fact(fact) => cell.abandon_fact(fact),
            Event::Start(_) | Event::StopRequested | Event::Stopping => {}
        }
        if self.state.is_some() {
            self.kill(cell);
        }
    }

    fn announce(&mut self, cell: &Cell<B>, exit: Exit) {
        self.phase = Phase::Lingering;
        cell.system.registry.note_exit(self.registry_key);
        cell.announce_exit(&exit);
        if let Some(parent) = self.ties.parent.take() {
            parent.hear_exit(cell, exit, self.weight);
        }
    }

    pub(super) fn retire(mut self: Box<Self>, cell: Arc<Cell<B>>) {
        cell.retire();
        if let Some(alarm) = self.ties.ledger.take().and_then(|ledger| ledger.timers.alarm) {
            cell.system.alarms.reset(&*cell, Some(alarm), None);
        }
        if scheduler::is_on_worker(&cell.system.scheduler) {
            self.cell = Some(cell);
            scheduler::leave_soon(self.registry_key, self);
        } else {
            cell.system.registry.leave([self.registry_key]);
        }
    }
}

/// Runs application code where a panic must not cut the runtime's own work short.
#[inline]
pub(super) fn survive(code: impl FnOnce()) -> Option<Failure> {
    catch_unwind(AssertUnwindSafe(code)).err().map(Failure::from_panic)
}
