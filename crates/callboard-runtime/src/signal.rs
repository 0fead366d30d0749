use callboard_behavior::host::Outcome;
use callboard_behavior::{ActorId, Behavior, Exit, Failure};
use tokio::time::Instant;

use crate::scheduler::Weight;
use crate::trace::Traceparent;

/// Everything that reaches an actor except mail. Signals pass the bound, a hold and a pause.
pub(crate) enum Signal<B: Behavior> {
    /// A fact that goes to custody if it cannot be handled.
    Fact(B::Fact),
    /// A fact that holds nothing worth keeping.
    News(B::Fact),
    /// A task or an ask is over.
    Settled(WorkId, Outcome<B::Fact, B::Report>),
    TaskPanicked(Failure),
    ChildExited(ActorId, Weight, B::Fact),
    Notice(Notice),
    Traced(Box<(Traceparent, Signal<B>)>),
}

impl<B: Behavior> Signal<B> {
    /// This signal, to be taken in `trace`.
    #[inline]
    pub(crate) fn within(self, trace: Option<Traceparent>) -> Self {
        match trace {
            Some(trace) => Signal::Traced(Box::new((trace, self))),
            None => self,
        }
    }
}

/// The signals that need no knowledge of the behaviour's types.
pub(crate) enum Notice {
    /// There is room again in this actor's mailbox.
    Room(ActorId),
    /// The parent has caught up with its children's reports.
    ReportsTaken,
    /// A watched actor has exited.
    Exited(ActorId, Exit),
    /// The alarm that was set for this instant has rung.
    Alarm(Instant),
    /// Timers that sort before this key are due.
    Due(TimerKey),
    StreamReady(u64),
    /// Brings on the first turn, where that has a trace.
    Start,
}

/// What an actor has been told to do with its life. A graver order replaces a milder one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    Run,
    Stop,
    Kill,
}

/// Names a task or an ask within its actor.
pub(crate) type WorkId = u64;

/// A deadline, and a serial number that keeps timers with equal deadlines in order.
pub(crate) type TimerKey = (Instant, u64);
