//! Takes traces through an actor. They travel beside its mail, so mail without one pays nothing.

use std::collections::VecDeque;
use std::sync::Arc;

use callboard_behavior::port::Process;
use callboard_behavior::{Behavior, Event};

use super::Actor;
use crate::cell::Cell;
use crate::signal::{Notice, Signal};
use crate::trace::{TracedTurn, Traceparent};

/// The trace of each message in a queue, from its front to the last that has one.
#[derive(Default)]
pub(crate) struct MailTraces(VecDeque<Option<Traceparent>>);

impl MailTraces {
    /// Gives the running trace to the message that follows the first `ahead`.
    pub(crate) fn note(&mut self, ahead: usize) {
        self.0.resize(ahead, None);
        self.0.push_back(Traceparent::current());
    }
}

#[derive(Default)]
pub(super) struct Traces {
    /// Those of the mail in hand.
    mail: MailTraces,
    /// The trace of every turn, for an actor that keeps the one in which it began.
    kept: Option<Traceparent>,
}

impl<B: Behavior> Actor<B> {
    /// Has the first turn run in `trace`, and every later one too if the actor `keeps` it.
    #[cold]
    pub(crate) fn begin_in(&mut self, trace: Traceparent, keeps: bool) {
        if keeps {
            self.traces().kept = Some(trace);
        } else if B::HAS_FIRST_TURN {
            let start = Signal::Notice(Notice::Start).within(Some(trace));
            self.ties.ledger().signals.push_back(start);
        }
    }

    /// Takes the traces of the mail in hand that follows the first `ahead` messages.
    #[cold]
    pub(crate) fn take_traces(&mut self, ahead: usize, traces: &mut MailTraces) {
        let own = &mut self.traces().mail.0;
        own.resize(ahead, None);
        own.append(&mut traces.0);
    }

    /// The same for a message that was handed over within the running trace.
    #[cold]
    pub(crate) fn hand_trace(&mut self) {
        self.traces().mail.note(0);
    }

    fn traces(&mut self) -> &mut Traces {
        self.ties.ledger().traces.get_or_insert_default()
    }

    /// Takes a message, if the actor takes any, while some of its turns have a trace.
    #[cold]
    pub(super) fn step_traced_mail(&mut self, cell: &Arc<Cell<B>>) -> bool {
        let next = self.takes_mail().then(|| self.first.take().or_else(|| self.batch.pop_front()));
        let Some(mail) = next.flatten() else { return false };
        let trace = self.traces().mail.0.pop_front().flatten();
        self.ties.ledger().traces.take_if(|it| it.mail.0.is_empty() && it.kept.is_none());
        self.owes_mail = false;
        Traceparent::carry(trace, || self.other_turn(cell, Event::Mail(mail)));
        true
    }

    #[cold]
    #[inline(never)]
    pub(super) fn on_traced(
        &mut self,
        cell: &Arc<Cell<B>>,
        (trace, signal): (Traceparent, Signal<B>),
    ) {
        Traceparent::carry(Some(trace), || self.on_signal(cell, signal));
    }

    #[inline]
    pub(super) fn trace_turn(&self, cell: &Cell<B>) -> Option<Box<TracedTurn>> {
        let kept = self.ties.ledger.as_ref().and_then(|ledger| ledger.traces.as_ref()?.kept);
        kept.or_else(Traceparent::current).map(|trace| TracedTurn::begin(cell.name(), trace))
    }
}
