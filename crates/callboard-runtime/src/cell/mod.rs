//! The part of an actor that others can reach: its mailbox and its signals, under one lock.
//!
//! An idle actor is parked inside its cell. Whoever gives it work takes it out and schedules it, so
//! owning the [`Actor`] is the only state that says who may run it.

mod erased;
mod port;

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::{Arc, Weak};

use callboard_behavior::host::Outcome;
use callboard_behavior::port::Process;
use callboard_behavior::{ActorId, Behavior, Exit, Fault, Parcel, Reason};

pub(crate) use erased::{AnyCell, Progress, recognise};

use crate::Beacon;
use crate::actor::{Actor, MailTraces};
use crate::lock::{Guard, Lock};
use crate::mailbox::Mailbox;
use crate::signal::{Notice, Order, Signal};
use crate::system::Shared;
use crate::waits::{Waiter, Waits};

/// Past this many unread signals, a child that reports is paused.
const REPORT_BACKLOG: usize = 4096;

pub(crate) struct Cell<B: Behavior> {
    inbox: Lock<Inbox<B>>,
    pub(crate) system: Arc<Shared>,
    serial: u64,
    me: Weak<Self>,
}

struct Inbox<B: Behavior> {
    mailbox: Mailbox<B::Mail, Waiter>,
    parked: Option<Box<Actor<B>>>,
    /// Whether the parked actor is waiting for mail, as opposed to held or paused.
    wakes_for_mail: bool,
    /// Whether a signal has gone straight to the actor since its last exchange. It counts as unread.
    handed_signal: bool,
    /// Whether the actor is gone for good, so that nobody will read another signal.
    retired: bool,
    order: Order,
    exit: Option<Exit>,
    rare: Option<Box<Rare<B>>>,
}

/// What an actor that only takes mail never pays for.
struct Rare<B: Behavior> {
    signals: VecDeque<Signal<B>>,
    /// Those of the queued mail.
    traces: Option<Box<MailTraces>>,
    paused_reporters: Vec<Arc<dyn AnyCell>>,
    waits: Waits,
    watchers: BTreeMap<ActorId, Arc<dyn AnyCell>>,
    progress: Option<Arc<Beacon<Progress>>>,
}

impl<B: Behavior> Inbox<B> {
    #[inline(always)]
    fn park_if_idle(&mut self, mut actor: Box<Actor<B>>) -> Option<Box<Actor<B>>> {
        if actor.has_work() {
            return Some(actor);
        }
        self.mailbox.free_buffer();
        actor.free_buffer();
        self.wakes_for_mail = actor.takes_mail();
        self.parked = Some(actor);
        None
    }

    /// Gives the running trace to the message that has just been queued.
    #[cold]
    fn trace_newest(&mut self) {
        let ahead = self.mailbox.queued() - 1;
        self.rare().traces.get_or_insert_default().note(ahead);
    }

    fn take_traces(&mut self) -> Option<Box<MailTraces>> {
        self.rare.as_mut()?.traces.take()
    }

    fn rare(&mut self) -> &mut Rare<B> {
        self.rare.get_or_insert_with(|| {
            Box::new(Rare {
                signals: VecDeque::new(),
                traces: None,
                paused_reporters: Vec::new(),
                waits: Waits::default(),
                watchers: BTreeMap::new(),
                progress: None,
            })
        })
    }
}

impl<B: Behavior> Cell<B> {
    pub(crate) fn new(system: &Arc<Shared>, capacity: Option<u32>) -> Arc<Self> {
        let inbox = Inbox {
            mailbox: Mailbox::new(capacity.unwrap_or(system.mailbox_capacity)),
            parked: None,
            wakes_for_mail: false,
            handed_signal: false,
            retired: false,
            order: Order::Run,
            exit: None,
            rare: None,
        };
        Arc::new_cyclic(|me| Cell {
            inbox: Lock::new(inbox),
            system: Arc::clone(system),
            serial: system.registry.next_serial(),
            me: Weak::clone(me),
        })
    }

    fn shared(&self) -> Arc<Self> {
        self.me.upgrade().expect("a cell is reached only through its Arc")
    }

    pub(crate) fn post(&self, signal: Signal<B>) {
        self.post_from(signal, None);
    }

    /// Returns whether `reporter` has to pause until it gets [`Notice::ReportsTaken`].
    pub(crate) fn post_from(&self, signal: Signal<B>, reporter: Option<&dyn AnyCell>) -> bool {
        let mut inbox = self.inbox.lock();
        if inbox.retired {
            drop(inbox);
            self.discard(signal);
            return false;
        }
        // A held actor may have mail in hand, which must not get between this signal and the next.
        if inbox.wakes_for_mail
            && let Some(mut actor) = inbox.parked.take()
        {
            inbox.handed_signal = true;
            drop(inbox);
            actor.hand_signal(signal);
            actor.schedule_for(self, self.shared());
            return false;
        }
        let handed = usize::from(inbox.handed_signal);
        let rare = inbox.rare();
        rare.signals.push_back(signal);
        let paused = reporter.filter(|_| handed + rare.signals.len() > REPORT_BACKLOG);
        rare.paused_reporters.extend(paused.map(AnyCell::retain));
        let parked = inbox.parked.take();
        drop(inbox);
        if let Some(actor) = parked {
            actor.schedule_for(self, self.shared());
        }
        paused.is_some()
    }

    /// The actor's visit to its cell between stretches of work. It takes what has arrived, and is
    /// given back unless it has nothing to do, in which case it is parked.
    #[inline(always)]
    pub(crate) fn exchange(&self, mut actor: Box<Actor<B>>) -> Option<Box<Actor<B>>> {
        let mut inbox = self.inbox.lock();
        inbox.handed_signal = false;
        actor.take_order(inbox.order);
        actor.take_mail(&mut inbox.mailbox);
        let has_news = |rare: &Rare<B>| !rare.signals.is_empty() || rare.traces.is_some();
        if inbox.mailbox.has_line() || inbox.rare.as_deref().is_some_and(has_news) {
            return self.exchange_with_others(inbox, actor);
        }
        inbox.park_if_idle(actor)
    }

    /// The rest of an exchange, when there are signals or traces to take, or senders to wake.
    #[inline(never)]
    fn exchange_with_others(
        &self,
        mut inbox: Guard<'_, Inbox<B>>,
        mut actor: Box<Actor<B>>,
    ) -> Option<Box<Actor<B>>> {
        // Mail is taken whole or not at all.
        if inbox.mailbox.queued() == 0
            && let Some(mut traces) = inbox.take_traces()
        {
            actor.take_traces(0, &mut traces);
        }
        let mut reporters = Vec::new();
        if let Some(rare) = &mut inbox.rare
            && !rare.signals.is_empty()
            && actor.take_signals(&mut rare.signals)
            && !rare.paused_reporters.is_empty()
        {
            reporters = mem::take(&mut rare.paused_reporters);
        }
        if reporters.is_empty() && !inbox.mailbox.has_line() {
            return inbox.park_if_idle(actor);
        }
        let granted = inbox.mailbox.grant();
        let busy = inbox.park_if_idle(actor);
        drop(inbox);
        self.wake(granted);
        reporters.iter().for_each(|reporter| reporter.notify(Notice::ReportsTaken));
        busy
    }

    fn wake(&self, waiters: impl IntoIterator<Item = Waiter>) {
        waiters.into_iter().for_each(|waiter| waiter.wake(self.id()));
    }

    /// Refuses further mail, and returns what is queued.
    pub(crate) fn close(&self) -> (VecDeque<B::Mail>, Option<Box<MailTraces>>) {
        let mut inbox = self.inbox.lock();
        let (queued, waiters) = inbox.mailbox.close();
        let traces = inbox.take_traces();
        drop(inbox);
        self.wake(waiters);
        (queued, traces)
    }

    /// Tells a shutdown that this actor has had its last turn.
    pub(crate) fn announce_last_turn(&self) {
        let progress = self.inbox.lock().rare.as_ref().and_then(|rare| rare.progress.clone());
        if let Some(progress) = progress {
            progress.set(Progress::HadLastTurn);
        }
    }

    pub(crate) fn announce_exit(&self, exit: &Exit) {
        let mut inbox = self.inbox.lock();
        inbox.exit = Some(exit.clone());
        let Some(rare) = &mut inbox.rare else { return };
        let (watchers, progress) = (mem::take(&mut rare.watchers), rare.progress.take());
        drop(inbox);
        for watcher in watchers.into_values() {
            watcher.notify(Notice::Exited(self.id(), exit.clone()));
        }
        if let Some(progress) = progress {
            progress.set(Progress::Exited(exit.clone()));
        }
    }

    pub(crate) fn exit(&self) -> Option<Exit> {
        self.inbox.lock().exit.clone()
    }

    /// Whether a task may start: not once the actor has been told to die, or its gate has shut.
    pub(crate) fn may_start_task(&self) -> bool {
        if !self.system.is_open() {
            self.order(Order::Kill);
        }
        self.inbox.lock().order != Order::Kill
    }

    /// Marks the actor as gone for good.
    pub(crate) fn retire(&self) {
        let mut inbox = self.inbox.lock();
        inbox.retired = true;
        let unread = inbox.rare.as_mut().map(|rare| mem::take(&mut rare.signals));
        drop(inbox);
        if let Some(unread) = unread {
            unread.into_iter().for_each(|signal| self.discard(signal));
        }
    }

    /// Ends an actor that never started.
    pub(crate) fn refuse(&self, exit: Exit) {
        self.abandon(self.close().0, &exit);
        self.retire();
        self.announce_exit(&exit);
    }

    /// Hands mail to custody, and fails the calls in it as `exit` warrants.
    pub(crate) fn abandon(&self, mail: impl IntoIterator<Item = B::Mail>, exit: &Exit) {
        let fault = match exit {
            Exit::Failed(_) | Exit::Panicked(_) => Fault::Internal,
            Exit::Normal | Exit::Killed | Exit::Refused(_) => Fault::Stopped,
        };
        for mail in mail {
            self.give_custody(Reason::Unhandled, B::abandon_mail(mail, fault));
        }
    }

    pub(crate) fn abandon_fact(&self, fact: B::Fact) {
        self.give_custody(Reason::Unhandled, B::abandon_fact(fact));
    }

    pub(crate) fn give_custody(&self, reason: Reason, parcel: Parcel) {
        self.system.give_custody(self.name(), reason, parcel);
    }

    fn discard(&self, signal: Signal<B>) {
        match signal {
            Signal::Fact(fact) | Signal::Settled(_, Outcome::Fact(fact)) => self.abandon_fact(fact),
            Signal::Settled(_, Outcome::Report(report)) => {
                self.give_custody(Reason::Unclaimed, Parcel::new(report));
            }
            Signal::Settled(_, Outcome::Leftover(reason, parcel)) => {
                self.give_custody(reason, parcel);
            }
            Signal::Traced(traced) => self.discard(traced.1),
            Signal::Settled(_, Outcome::Nothing)
            | Signal::News(_)
            | Signal::TaskPanicked(_)
            | Signal::ChildExited(..)
            | Signal::Notice(_) => {}
        }
    }
}
