//! The part of an actor that only its runner touches: the behaviour, and the loop that feeds it.

mod children;
mod ending;
mod host;
mod ledger;
mod settling;
mod signals;
mod streams;
mod timers;
mod traces;
mod work;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use callboard_behavior::host::{Environment, Frame};
use callboard_behavior::port::Process;
use callboard_behavior::{ActorId, Addr, Behavior, Event, Exit, Failure, Verdict};
use tokio::time::Instant;

use self::children::Parent;
use self::ending::{Phase, survive};
use self::host::Turn;
use self::ledger::Ledger;
pub(crate) use self::traces::MailTraces;
use crate::cell::Cell;
use crate::mailbox::{self, Mailbox};
use crate::scheduler::{self, Job, Meter, Runnable, Weight};
use crate::signal::{Order, Signal};
use crate::waits::Waiter;
use crate::watchdog;

/// One in this many turns on a caller's thread is timed, in case the actor has become slow.
const TIMED_CALL: u8 = 64;

pub(crate) struct Actor<B: Behavior> {
    /// Present only while the actor is in a run queue. A parked actor is owned by its cell.
    cell: Option<Arc<Cell<B>>>,
    /// The behaviour and its resources, until its last turn is over.
    state: Option<(B, B::Resources)>,
    /// The message that woke the actor, which needs no buffer.
    first: Option<B::Mail>,
    batch: VecDeque<B::Mail>,
    ties: Ties<B>,
    registry_key: u32,
    phase: Phase,
    weight: Weight,
    calls: u8,
    /// The gravest order received, and the gravest one acted on.
    order: Order,
    obeyed: Order,
    /// Signals were taken and no mail has been handled since, so a flood of them cannot starve it.
    owes_mail: bool,
}

/// Everything that an actor's effects can change.
struct Ties<B: Behavior> {
    ledger: Option<Box<Ledger<B>>>,
    parent: Option<Box<dyn Parent<B>>>,
    environment: Option<Environment>,
    /// The parent has yet to hear that the start is over, and whether a message went astray in it.
    starting: Option<bool>,
}

impl<B: Behavior> Ties<B> {
    #[inline]
    fn ledger(&mut self) -> &mut Ledger<B> {
        self.ledger.get_or_insert_with(Ledger::boxed)
    }
}

impl<B: Behavior> Actor<B> {
    pub(crate) fn new(
        registry_key: u32,
        behavior: B,
        resources: B::Resources,
        parent: Option<Box<dyn Parent<B>>>,
        environment: Option<Environment>,
    ) -> Box<Self> {
        Box::new(Actor {
            cell: None,
            state: Some((behavior, resources)),
            first: None,
            batch: VecDeque::new(),
            ties: Ties {
                ledger: None,
                starting: (B::HAS_FIRST_TURN && parent.is_some()).then_some(false),
                parent,
                environment,
            },
            registry_key,
            phase: if B::HAS_FIRST_TURN { Phase::New } else { Phase::Running },
            weight: Weight::UNKNOWN,
            calls: 0,
            order: Order::Run,
            obeyed: Order::Run,
            owes_mail: false,
        })
    }

    /// Gets a new actor going, or parks it if it has nothing to do yet.
    pub(crate) fn launch(self: Box<Self>, cell: &Arc<Cell<B>>) {
        let busy = if B::HAS_FIRST_TURN { Some(self) } else { cell.exchange(self) };
        if let Some(actor) = busy {
            actor.schedule_for(cell, Arc::clone(cell));
        }
    }

    #[inline]
    pub(crate) fn schedule(mut self: Box<Self>, cell: Arc<Cell<B>>) {
        if scheduler::is_on_worker(&cell.system.scheduler) {
            self.cell = Some(cell);
            scheduler::run_next(self);
        } else {
            self.inject(cell);
        }
    }

    /// [`Actor::schedule`] for a caller that keeps the cell, and so the system, alive meanwhile.
    #[inline]
    pub(crate) fn schedule_for(mut self: Box<Self>, cell: &Cell<B>, shared: Arc<Cell<B>>) {
        self.cell = Some(shared);
        if scheduler::is_on_worker(&cell.system.scheduler) {
            scheduler::run_next(self);
        } else {
            cell.system.scheduler.inject(self);
        }
    }

    #[inline(never)]
    fn inject(self: Box<Self>, cell: Arc<Cell<B>>) {
        self.schedule_for(&cell, Arc::clone(&cell));
    }

    /// Handles the request in hand on its caller's thread, if the actor is known to be quick.
    #[inline]
    pub(crate) fn serve_caller(mut self: Box<Self>, cell: &Arc<Cell<B>>) {
        if !self.weight.is_light() {
            return self.schedule_for(cell, Arc::clone(cell));
        }
        self.calls = (self.calls + 1) % TIMED_CALL;
        let started = (self.calls == 0).then(Instant::now);
        let watched = watchdog::watch(cell.system.number, self.registry_key);
        self.work_guarded(cell, &mut Meter::single_turn());
        drop(watched);
        if let Some(took) = started.map(|started| started.elapsed()) {
            self.weight.learn(took);
            cell.system.telemetry.note_turn(B::type_name(), took);
        }
        if let Some(busy) = cell.exchange(self) {
            busy.schedule_for(cell, Arc::clone(cell));
        }
    }

    #[inline]
    pub(crate) fn hand(&mut self, mail: B::Mail) {
        self.first = Some(mail);
    }

    #[inline(always)]
    pub(crate) fn hand_signal(&mut self, signal: Signal<B>) {
        self.owes_mail = false;
        self.ties.ledger().signals.push_back(signal);
    }

    #[inline]
    pub(crate) fn take_order(&mut self, order: Order) {
        self.order = order;
    }

    #[inline]
    pub(crate) fn take_mail(&mut self, mailbox: &mut Mailbox<B::Mail, Waiter>) {
        let in_hand = self.batch.len() + usize::from(self.first.is_some());
        mailbox.refill(&mut self.batch, in_hand);
    }

    /// Takes all of `signals`, unless earlier ones or overdue mail come first.
    pub(crate) fn take_signals(&mut self, signals: &mut VecDeque<Signal<B>>) -> bool {
        let mail_first = self.owes_mail && self.has_mail() && self.takes_mail();
        let own = &mut self.ties.ledger().signals;
        if mail_first || !own.is_empty() {
            return false;
        }
        std::mem::swap(own, signals);
        self.owes_mail = true;
        true
    }

    #[inline]
    pub(crate) fn free_buffer(&mut self) {
        mailbox::free_if_empty(&mut self.batch);
    }

    #[inline]
    fn has_mail(&self) -> bool {
        self.first.is_some() || !self.batch.is_empty()
    }

    #[inline]
    pub(crate) fn takes_mail(&self) -> bool {
        matches!(self.phase, Phase::Running | Phase::Finishing)
            && self.ties.ledger.as_ref().is_none_or(|ledger| !ledger.holds_mail())
    }

    #[inline(always)]
    pub(crate) fn has_work(&self) -> bool {
        let has_input = match &self.ties.ledger {
            None => self.has_mail(),
            Some(ledger) if !ledger.signals.is_empty() => return true,
            Some(ledger) => self.has_mail() || ledger.streams.any_ready(),
        };
        (has_input && self.takes_mail())
            || self.order != self.obeyed
            || (self.phase != Phase::Running && self.can_advance())
    }

    /// Returns whether the meter stopped it. A panic ends this actor and goes no further.
    #[inline(always)]
    fn work_guarded(&mut self, cell: &Arc<Cell<B>>, meter: &mut Meter) -> bool {
        catch_unwind(AssertUnwindSafe(|| {
            if self.order != self.obeyed {
                self.follow_order(cell);
            }
            while self.step(cell) {
                if meter.charge(&mut self.weight, B::type_name) {
                    return true;
                }
            }
            false
        }))
        .unwrap_or_else(|panic| {
            self.end(cell, Exit::Panicked(Failure::from_panic(panic)));
            meter.end_lap(B::type_name());
            false
        })
    }

    /// Takes one input, if there is any: a signal first, then mail.
    #[inline(always)]
    fn step(&mut self, cell: &Arc<Cell<B>>) -> bool {
        if self.ties.ledger.is_some() && self.step_ledger(cell) {
            return true;
        }
        if !(self.has_mail() && self.takes_mail()) {
            return self.phase != Phase::Running && self.advance(cell);
        }
        self.owes_mail = false;
        // One branch for each source, because merging the two would copy the message.
        if !cell.system.is_open() {
            self.kill(cell);
        } else if let Some(mail) = self.first.take() {
            self.turn(cell, Event::Mail(mail));
        } else if let Some(mail) = self.batch.pop_front() {
            self.turn(cell, Event::Mail(mail));
        }
        true
    }

    #[inline(always)]
    fn turn(&mut self, cell: &Arc<Cell<B>>, event: Event<B::Mail, B::Fact>) {
        let Some((behavior, resources)) = &mut self.state else {
            unreachable!("only a live actor gets a turn");
        };
        let actions = match behavior.transition(event, &cell.system.clock.for_turn()) {
            Ok(actions) => actions,
            Err(failure) => return self.end(cell, Exit::Failed(failure)),
        };
        let verdict = actions.verdict();
        let mut host = Turn::new(cell, &mut self.ties);
        let mut scope = Frame { host: &mut host, resources: &*resources, lift: |fact| fact };
        actions.perform::<B>(&mut scope);
        if verdict != Verdict::Continue {
            self.obey(cell, verdict);
        }
    }

    /// Every turn but those for mail with no trace shares this one copy of the code.
    #[inline(never)]
    fn other_turn(&mut self, cell: &Arc<Cell<B>>, event: Event<B::Mail, B::Fact>) {
        if self.state.is_some() && cell.system.is_open() {
            let _traced = self.trace_turn(cell);
            // Here, so that a panic is logged within its trace.
            if let Some(failure) = survive(|| self.turn(cell, event)) {
                self.end(cell, Exit::Panicked(failure));
            }
        } else {
            self.miss_turn(cell, event);
        }
    }

    fn start(&mut self, cell: &Arc<Cell<B>>) {
        self.phase = Phase::Running;
        self.other_turn(cell, Event::Start(Addr::from_port(Arc::clone(cell) as _)));
        self.note_started(cell);
    }
}

impl<B: Behavior> Runnable for Actor<B> {
    fn run(mut self: Box<Self>, meter: &mut Meter) -> Option<Job> {
        let cell = self.cell.take().expect("a scheduled actor has its cell");
        watchdog::note_actor(self.registry_key);
        loop {
            let stopped = self.work_guarded(&cell, meter);
            if self.phase == Phase::Gone {
                self.retire(cell);
                return None;
            }
            self = cell.exchange(self)?;
            if stopped {
                self.cell = Some(cell);
                return Some(self);
            }
        }
    }

    fn weight(&self) -> Weight {
        self.weight
    }

    fn is(&self, actor: ActorId) -> bool {
        self.cell.as_ref().is_some_and(|cell| cell.id() == actor)
    }
}
