//! What an actor does about each signal.

use std::sync::Arc;

use callboard_behavior::host::{Host, Outcome};
use callboard_behavior::{Behavior, Event, Exit, Fault};
use tokio::time::Instant;

use super::timers::Due;
use super::{Actor, Phase, Turn};
use crate::cell::Cell;
use crate::mailbox::free_if_empty;
use crate::signal::{Notice, Signal, TimerKey};

/// A larger buffer is left from a burst, and is given back once it is empty.
const KEPT_SIGNALS: usize = 64;

impl<B: Behavior> Actor<B> {
    /// Takes a signal, a stream's item or mail with a trace, if there is one.
    #[inline]
    pub(super) fn step_ledger(&mut self, cell: &Arc<Cell<B>>) -> bool {
        let ledger = self.ties.ledger();
        if let Some(signal) = ledger.signals.pop_front() {
            if ledger.signals.capacity() > KEPT_SIGNALS {
                free_if_empty(&mut ledger.signals);
            }
            self.on_signal(cell, signal);
            self.note_started(cell);
            return true;
        }
        let has_traces = ledger.traces.is_some();
        (ledger.streams.any_ready() && self.takes_mail() && self.step_stream(cell))
            || (has_traces && self.step_traced_mail(cell))
    }

    #[inline(never)]
    fn step_stream(&mut self, cell: &Arc<Cell<B>>) -> bool {
        let mail_waits = self.has_mail();
        let item = self.ties.ledger().streams.next(mail_waits);
        item.map(|fact| self.other_turn(cell, Event::Fact(fact))).is_some()
    }

    pub(super) fn on_signal(&mut self, cell: &Arc<Cell<B>>, signal: Signal<B>) {
        match signal {
            Signal::Fact(fact) => self.other_turn(cell, Event::Fact(fact)),
            Signal::News(fact) => self.hear(cell, fact),
            Signal::Settled(work, outcome) => {
                let ledger = self.ties.ledger();
                if let Some(timeout) = ledger.work.remove(work) {
                    ledger.timers.cancel_timeout(timeout);
                }
                Turn::new(cell, &mut self.ties).note_limit();
                match outcome {
                    Outcome::Fact(fact) => self.other_turn(cell, Event::Fact(fact)),
                    outcome => Turn::new(cell, &mut self.ties).settle(outcome),
                }
            }
            Signal::TaskPanicked(failure) => self.end(cell, Exit::Panicked(failure)),
            Signal::ChildExited(child, weight, fact) => {
                let ledger = self.ties.ledger();
                ledger.children.remove(&child);
                ledger.youngest.iter_mut().for_each(|it| it.note_exit(child, weight));
                self.hear(cell, fact);
            }
            Signal::Notice(notice) => self.on_notice(cell, notice),
            Signal::Traced(traced) => self.on_traced(cell, *traced),
        }
    }

    #[inline]
    fn hear(&mut self, cell: &Arc<Cell<B>>, news: B::Fact) {
        if self.state.is_some() {
            self.other_turn(cell, Event::Fact(news));
        }
    }

    #[inline(never)]
    fn on_notice(&mut self, cell: &Arc<Cell<B>>, notice: Notice) {
        let ledger = self.ties.ledger();
        match notice {
            Notice::Room(mailbox) => drop(ledger.paused_on.remove(&mailbox)),
            Notice::ReportsTaken => ledger.paused_by_parent = false,
            Notice::Exited(target, exit) => {
                if let Some((_, fact)) = ledger.watching.remove(&target) {
                    self.hear(cell, fact(exit));
                }
            }
            Notice::Alarm(at) => {
                ledger.timers.alarm.take_if(|alarm| *alarm == at);
                let cutoff = ledger.timers.cutoff(Instant::now());
                self.fire_timer(cell, cutoff);
            }
            Notice::Due(cutoff) => self.fire_timer(cell, cutoff),
            Notice::StreamReady(stream) => ledger.streams.mark_ready(stream),
            Notice::Start if self.phase == Phase::New => self.start(cell),
            Notice::Start => {}
        }
    }

    /// Fires one timer and queues the rest, since its turn may cancel them.
    fn fire_timer(&mut self, cell: &Arc<Cell<B>>, cutoff: TimerKey) {
        let ledger = self.ties.ledger();
        let Some(due) = ledger.timers.take_before(cutoff) else {
            return Turn::new(cell, &mut self.ties).set_alarm();
        };
        ledger.signals.push_back(Signal::Notice(Notice::Due(cutoff)));
        match due {
            Due::Fact(fact, _) => self.hear(cell, fact),
            Due::Deferred(fact) => self.other_turn(cell, Event::Fact(fact)),
            Due::Timeout(work) => ledger.work.expire(work, Fault::DeadlineExceeded),
        }
    }
}
