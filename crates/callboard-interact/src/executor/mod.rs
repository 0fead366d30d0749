//! The one task that feeds the evaluator, and does what it says.
//!
//! It never waits for a port or the broker: that work goes to other tasks, which come back as events.

mod acting;
mod admitting;
mod horizon;
mod inbound;
mod log;
mod outbox;
mod sending;
mod stages;
mod startup;

use std::pin::pin;
use std::sync::Arc;

use foldhash::HashMap;
use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use self::admitting::Followers;
pub(crate) use self::admitting::{Caller, Started};
use self::inbound::Sources;
use self::log::Log;
use self::outbox::Outbox;
use crate::broker::Stored;
use crate::evaluator::{Action, Actions, Admission, Entry, Evaluator, Input, Millis, Pace};
use crate::limits::MAX_UNJUDGED;
use crate::outcome::Ending;
use crate::plan::Plans;
use crate::telemetry::Load;
use crate::{Broker, Halted, OperationId, Origin, Outcome, Progress};

/// What one turn takes. Results get more, since a subscription that falls behind loses them.
const EVENTS_IN_A_TURN: usize = 256;
const MESSAGES_IN_A_TURN: usize = 4096;

pub(crate) type Observer = Box<dyn FnMut(&Origin, &Outcome) + Send>;

/// What the executor shares with its handles and its tasks.
pub(crate) struct Context {
    pub broker: Broker,
    pub name: Arc<str>,
    pub plans: Plans,
    /// It needs no bound of its own: each event has a caller that waits, or an operation that does.
    events: mpsc::UnboundedSender<Event>,
}

impl Context {
    /// After a halt the event is dropped, and with it whoever waits is told.
    pub fn send(&self, event: Event) {
        _ = self.events.send(event);
    }
}

pub(crate) enum Event {
    Admit(OperationId, Box<Admission>, Caller),
    Find(OperationId, Caller),
    Watch(OperationId, mpsc::UnboundedSender<Progress>),
    /// An input whose sender waits until it has been taken.
    Command(OperationId, Input, oneshot::Sender<()>),
    Feed(OperationId, Input),
    /// A result has been before its policy.
    Judged(OperationId, Input, Option<Stored>),
    /// This attempt's request may go out now.
    Cleared(OperationId, usize),
    /// This stage of a run has been through its admission.
    Staged(OperationId, usize, Result<Box<Admission>, Ending>),
    Written(Result<u64, Halted>),
    Shutdown,
}

pub(crate) struct Executor {
    context: Arc<Context>,
    events: mpsc::UnboundedReceiver<Event>,
    sources: Sources,
    evaluator: Evaluator,
    /// The time of this turn.
    now: Millis,
    /// Spare room for the evaluator's answer.
    actions: Actions,
    followers: HashMap<OperationId, Followers>,
    /// Outcomes go out last in a turn, so that a caller who is alone with one need not copy it.
    deliveries: Vec<(oneshot::Sender<Arc<Outcome>>, Arc<Outcome>)>,
    observer: Option<Observer>,
    log: Log,
    outbox: Outbox,
    /// Dropped with the executor, so nothing goes on in its name.
    tasks: JoinSet<()>,
    unjudged: usize,
    max_operations: usize,
    /// Open operations that a shutdown would lose.
    volatile: usize,
    is_draining: bool,
    halt: Option<Halted>,
}

impl Executor {
    pub async fn run(mut self, halted: oneshot::Sender<Halted>) {
        let clock = self.context.broker.clock;
        let (mut alarm, mut set_for) = (pin!(tokio::time::sleep_until(clock.instant(0))), None);
        let (mut events, load) = (Vec::new(), Load::new(&self.context.name));
        let why = loop {
            self.pass_time();
            self.log.flush();
            load.set(self.evaluator.load());
            self.deliveries.drain(..).for_each(|(caller, outcome)| _ = caller.send(outcome));
            while self.tasks.try_join_next().is_some() {}
            let is_drained = self.is_draining && self.volatile == 0 && self.log.is_idle();
            if let Some(why) = self.halt.or(is_drained.then_some(Halted::Stopped)) {
                break why;
            }
            // An alarm that is early costs one idle turn, which is less than moving it each time.
            if let Some(due) = self.next_alarm()
                && set_for.is_none_or(|set_for| due < set_for)
            {
                alarm.as_mut().reset(clock.instant(due));
                set_for = Some(due);
            }
            let (mut first, may_start_run) = (None, self.may_start_stored_run());
            tokio::select! {
                biased;
                () = &mut alarm, if set_for.is_some() => set_for = None,
                _ = self.events.recv_many(&mut events, EVENTS_IN_A_TURN) => {}
                Some(next) = self.sources.next(may_start_run), if self.unjudged < MAX_UNJUDGED => {
                    first = Some(next);
                }
            }
            self.now = clock.now();
            self.pass_time();
            for _ in 0..MESSAGES_IN_A_TURN {
                let (has_room, may_start_run) =
                    (self.unjudged < MAX_UNJUDGED, self.may_start_stored_run());
                let more =
                    || has_room.then(|| self.sources.next(may_start_run).now_or_never())??;
                let Some((source, read)) = first.take().or_else(more) else { break };
                self.receive(source, read);
            }
            events.drain(..).for_each(|event| self.handle(event));
        };
        if why == Halted::Stopped {
            self.outbox.finish().await;
        }
        _ = halted.send(why);
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Admit(id, admission, caller) => self.admit_call(id, *admission, caller),
            Event::Find(id, caller) => self.introduce(id, caller),
            Event::Watch(id, watcher) => self.watch(id, watcher),
            Event::Command(id, input, taken) => {
                self.feed(id, input);
                self.once_stored(id, move |_| _ = taken.send(()));
            }
            Event::Feed(id, input) => self.feed(id, input),
            Event::Judged(id, input, stored) => self.take_judged(id, input, stored),
            Event::Cleared(id, attempt) => self.send_request(id, attempt),
            Event::Staged(run, stage, admission) => self.admit_stage(run, stage, admission),
            Event::Written(Ok(position)) => self.written(position),
            Event::Written(Err(why)) => self.halt = Some(why),
            Event::Shutdown => self.is_draining = true,
        }
    }

    fn pass_time(&mut self) {
        for (pace, until) in
            [(Pace::Stored, self.sources.horizon.settled(self.now)), (Pace::Free, self.now)]
        {
            while let Some((_, id)) = self.evaluator.next_due(pace).filter(|it| it.0 <= until) {
                self.feed(id, Input::Tick);
            }
        }
    }

    /// A stored timer that is due already waits for the horizon instead.
    fn next_alarm(&mut self) -> Option<Millis> {
        let [free, mut stored] =
            [Pace::Free, Pace::Stored].map(|it| Some(self.evaluator.next_due(it)?.0));
        if let Some(due) = stored.take_if(|due| *due <= self.now) {
            self.sources.horizon.reach_for(due, self.now);
        }
        free.into_iter().chain(stored).min()
    }

    fn feed(&mut self, id: OperationId, input: Input) {
        self.feed_since(0, id, input);
    }

    /// An operation's time stands just short of a timer that the horizon has not reached.
    fn time_of(&self, id: OperationId) -> Millis {
        let record = self.is_durable(id).then(|| self.evaluator.record(id)).flatten();
        match record.and_then(|it| it.due()) {
            Some((Pace::Stored, due)) if due <= self.now => {
                self.sources.horizon.settled(self.now).max(due.saturating_sub(1))
            }
            _ => self.now,
        }
    }

    /// The only way in to the evaluator, so that the journal has all that it was told. The input
    /// happened no earlier than `since`.
    fn feed_since(&mut self, since: Millis, id: OperationId, input: Input) {
        let at = self.time_of(id).max(since.min(self.now));
        let entry = Entry { at, id, input };
        let is_durable = match &entry.input {
            Input::Admit(admission) => admission.is_durable,
            _ => self.is_durable(id),
        };
        if is_durable {
            self.log.record(&entry);
        }
        let mut actions = std::mem::take(&mut self.actions);
        self.evaluator.apply(entry, &mut actions);
        let closed_earlier = at < self.now
            && actions.iter().any(|it| it.0 == id && matches!(it.1, Action::Closed(_)));
        actions.drain(..).for_each(|(id, action)| self.act(id, action));
        self.actions = actions;
        if closed_earlier {
            self.feed(id, Input::Keep);
        }
    }

    fn is_durable(&self, id: OperationId) -> bool {
        self.log.holds(id)
    }

    /// Nothing of a durable operation is seen outside before the journal has what caused it.
    fn once_stored(&mut self, id: OperationId, then: impl FnOnce(&mut Executor) + Send + 'static) {
        if self.is_durable(id) { self.log.defer(Box::new(then)) } else { then(self) }
    }

    fn written(&mut self, position: u64) {
        let (deferred, receipts) = self.log.written(position);
        deferred.into_iter().for_each(|then| then(self));
        if !receipts.is_empty() {
            self.outbox.acknowledge(receipts);
        }
    }

    fn spawn<F>(&mut self, work: impl FnOnce(Arc<Context>) -> F)
    where
        F: Future<Output = Option<Event>> + Send + 'static,
    {
        let (context, work) = (Arc::clone(&self.context), work(Arc::clone(&self.context)));
        self.tasks.spawn(async move { work.await.into_iter().for_each(|it| context.send(it)) });
    }
}
