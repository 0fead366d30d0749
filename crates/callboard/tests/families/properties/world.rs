//! The runtime around one family, with every order of events that a real one allows.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use callboard::atomic::*;
use callboard::prelude::*;
use callboard::{ActorId, Behavior, Event, Verdict};
use callboard_testkit::atomic::{Alarm, Attempt, Family, FamilyEffect, FamilyFact};
use callboard_testkit::{Fold, addr};

use super::dice::Dice;
use super::worker::losing_nothing;

/// Every owner here has a deadline, whose timer shows when the drain begins.
pub const DRAIN: ActorDrainPolicy = ActorDrainPolicy::RetireActorGraphAfter { deadline: WINDOW };
pub const WINDOW: Duration = Duration::from_secs(60);

pub trait Simulated: Behavior {
    type Life: Life<Self>;

    fn come_to_life(self) -> Self::Life;
    fn false_report() -> Self::Report;
}

pub trait Life<C: Behavior> {
    fn deliver(&mut self, mail: C::Mail) -> Result<(), C::Mail>;
    fn ask_to_stop(&mut self);
    fn has_work(&self) -> bool;
    fn act(&mut self, dice: &mut Dice, news: &mut VecDeque<ChildEvent<C>>);
}

/// What is known of one family, from its inputs and effects alone.
pub trait Model<F: Family<Child: Simulated>> {
    fn command(&mut self, dice: &mut Dice) -> Mail<F>;
    fn hears(&mut self, fact: &FamilyFact<F>);
    fn sees(&mut self, effect: &FamilyEffect<F>);
    fn takes(&mut self, output: F::Output, world: &mut World<F>);
    fn diagnosed(&mut self, _: F::Diagnostic) {}
    /// After every step. Returns what can be observed of the family's state.
    fn check(&mut self, world: &mut World<F>) -> String;
    /// When nothing more can happen unless a command comes, or the family has stopped.
    fn check_at_rest(&mut self, world: &mut World<F>);
}

pub struct Child<C: Simulated> {
    id: u64,
    /// Until it exits.
    pub life: Option<C::Life>,
    news: VecDeque<ChildEvent<C>>,
    known_to_exist: bool,
    asked_to_stop: bool,
}

pub struct World<F: Family<Child: Simulated>> {
    pub fold: Fold<F>,
    /// Until the family has heard of their ends.
    pub children: BTreeMap<Attempt, Child<F::Child>>,
    gone: Vec<Attempt>,
    /// Facts that the family's own effects bring, in order.
    returning: VecDeque<FamilyFact<F>>,
    background: Vec<FamilyFact<F>>,
    activated: Vec<Attempt>,
    alarms: Vec<(Time, Alarm)>,
    pub draining: bool,
    pub verdict: Verdict,
    /// The most that a window may be charged, and what has been.
    pub restart_limit: usize,
    charges: Vec<Time>,
    recoveries: usize,
    pub losses: usize,
}

#[derive(Clone, Copy)]
enum Move {
    Return,
    Finish(usize),
    Ring(usize),
    Act(Attempt),
    Hear(Attempt),
}

impl<F: Family<Child: Simulated>> World<F> {
    pub fn new(family: F) -> Self {
        World {
            fold: Fold::new(family),
            children: BTreeMap::new(),
            gone: Vec::new(),
            returning: VecDeque::new(),
            background: Vec::new(),
            activated: Vec::new(),
            alarms: Vec::new(),
            draining: false,
            verdict: Verdict::Continue,
            restart_limit: 0,
            charges: Vec::new(),
            recoveries: 0,
            losses: 0,
        }
    }

    pub fn is_running(&self) -> bool {
        self.verdict == Verdict::Continue
    }

    /// A whole life: a storm, a calm, a shutdown, and the end.
    pub fn run(mut self, model: &mut impl Model<F>, dice: &mut Dice) {
        self.step(Event::Start(addr(0)), model, dice);
        while !dice.is_calm() && self.is_running() {
            match dice.below(256) {
                0..40 => self.step(Event::Mail(model.command(dice)), model, dice),
                40..44 => self.mislead(model, dice),
                44..48 => self.fold.advance(WINDOW / 4),
                48 if dice.chance(64) => self.step(Event::StopRequested, model, dice),
                _ => _ = self.tick(model, dice),
            }
        }
        let calm = &mut Dice::new(Vec::new());
        self.settle(model, calm);
        self.step(Event::StopRequested, model, calm);
        self.settle(model, calm);
        assert!(!self.is_running(), "the drain never ends");
        let left = losing_nothing(|| self.fold.state.abandon_state());
        let was_forced = self.verdict == Verdict::Stop;
        assert!(was_forced || (self.children.is_empty() && left.is_empty()), "{left:?} is left");
    }

    fn settle(&mut self, model: &mut impl Model<F>, calm: &mut Dice) {
        assert!((0..100_000).any(|_| !self.tick(model, calm)), "it never comes to rest");
        model.check_at_rest(self);
    }

    pub fn has_work(&self) -> bool {
        !self.moves(true).is_empty()
    }

    fn moves(&self, calm: bool) -> Vec<Move> {
        let mut moves = Vec::from_iter(self.returning.front().map(|_| Move::Return));
        moves.extend((0..self.background.len()).map(Move::Finish));
        for (attempt, child) in &self.children {
            moves.extend(child.news.front().map(|_| Move::Hear(*attempt)));
            let acts = child.life.as_ref().is_some_and(|life| !calm || life.has_work());
            moves.extend(acts.then_some(Move::Act(*attempt)));
        }
        let first_due = self.alarms.iter().enumerate().min_by_key(|(_, (due, _))| *due);
        let rings = |(_, (_, alarm)): &(_, &(_, Alarm))| !calm || *alarm != Alarm::DrainDeadline;
        moves.extend(first_due.filter(rings).map(|(at, _)| Move::Ring(at)));
        moves
    }

    /// Lets one thing happen, if anything can.
    pub fn tick(&mut self, model: &mut impl Model<F>, dice: &mut Dice) -> bool {
        let moves = self.moves(dice.is_calm());
        let fact = match (!moves.is_empty()).then(|| dice.pick(&moves)) {
            None => return false,
            Some(Move::Return) => self.returning.pop_front().unwrap(),
            Some(Move::Finish(at)) => self.background.remove(at),
            Some(Move::Ring(at))
                if self.alarms[at].1 == Alarm::DrainDeadline && !dice.chance(32) =>
            {
                return true;
            }
            Some(Move::Ring(at)) => {
                let (due, alarm) = self.alarms.remove(at);
                self.fold.now = self.fold.now.max(due);
                FamilyFact::Rang(alarm)
            }
            Some(Move::Act(attempt)) => {
                let Child { life, news, .. } = self.children.get_mut(&attempt).unwrap();
                life.as_mut().unwrap().act(dice, news);
                life.take_if(|_| matches!(news.back(), Some(ChildEvent::Exited(_))));
                return true;
            }
            Some(Move::Hear(attempt)) => FamilyFact::Child(attempt, self.take_news(attempt)),
        };
        self.step(Event::Fact(fact), model, dice);
        true
    }

    fn take_news(&mut self, attempt: Attempt) -> ChildEvent<F::Child> {
        let child = self.children.get_mut(&attempt).unwrap();
        let event = child.news.pop_front().unwrap();
        child.known_to_exist = true;
        if matches!(event, ChildEvent::Exited(_) | ChildEvent::Rejected(..)) {
            self.children.remove(&attempt);
            self.gone.push(attempt);
            self.losses += 1;
        }
        event
    }

    pub fn turn(&mut self, event: Event<Mail<F>, FamilyFact<F>>) -> Vec<FamilyEffect<F>> {
        let actions = losing_nothing(|| self.fold.event(event)).expect("only the last turn fails");
        if actions.verdict() != Verdict::Continue {
            self.verdict = actions.verdict();
        }
        actions.into_effects().collect()
    }

    pub fn step(
        &mut self,
        event: Event<Mail<F>, FamilyFact<F>>,
        model: &mut impl Model<F>,
        dice: &mut Dice,
    ) {
        let mut offered = 0;
        if let Event::Fact(fact) = &event {
            model.hears(fact);
            match fact {
                FamilyFact::Prepared(answer) => offered = answer.roles().len(),
                FamilyFact::Activated(attempt, _) => self.activated.push(*attempt),
                _ => {}
            }
        }
        let effects = self.turn(event);
        self.charge(offered, &effects);
        effects.into_iter().for_each(|effect| self.perform(effect, model, dice));
        model.check(self);
    }

    /// A replacement is charged unless it is refused or handed to custody in the step that gets it.
    fn charge(&mut self, offered: usize, effects: &[FamilyEffect<F>]) {
        let mut charged = if self.draining { 0 } else { offered };
        for effect in effects {
            match effect {
                FamilyEffect::Diagnose(it) if format!("{it:?}").contains("Preparation") => {
                    charged = 0
                }
                FamilyEffect::Surrender(it) if it.type_name().contains("Diagnostic") => charged = 0,
                FamilyEffect::Surrender(_) => charged = charged.saturating_sub(1),
                _ => {}
            }
        }
        let now = self.fold.now;
        self.charges.extend(std::iter::repeat_n(now, charged));
        self.charges.retain(|charge| now.since(*charge) <= WINDOW);
        assert!(self.charges.len() <= self.restart_limit, "the restart limit is passed");
    }

    fn perform(&mut self, effect: FamilyEffect<F>, model: &mut impl Model<F>, dice: &mut Dice) {
        use FamilyEffect::*;

        let starts_work = matches!(effect, Spawn(..) | Send(..) | Activate(..) | Prepare(_));
        assert!(!(starts_work && self.draining), "new work was begun in the drain");
        model.sees(&effect);
        match effect {
            Spawn(attempt, child) => self.spawn(attempt, *child, dice),
            Send(attempt, tell) => self.deliver(attempt, tell),
            Stop(id) => {
                let child = self.child_with(id).expect("only a child is asked to stop");
                assert!(child.known_to_exist, "a child was asked to stop before it existed");
                assert!(!std::mem::replace(&mut child.asked_to_stop, true), "asked twice to stop");
                child.life.iter_mut().for_each(Life::ask_to_stop);
            }
            Kill(id) => self.child_with(id).into_iter().for_each(|child| child.life = None),
            ConfirmExit(attempt) => self.returning.push_back(FamilyFact::ExitConfirmed(attempt)),
            Activate(attempt, _) => {
                let result = if dice.chance(16) { Err(Failure::new("no")) } else { Ok(()) };
                self.background.push(FamilyFact::Activated(attempt, result));
            }
            Prepare(mut request) => {
                self.recoveries += 1;
                assert!(self.recoveries <= self.losses, "one exit caused two recoveries");
                assert!(request.run_now());
                self.background.push(FamilyFact::Prepared(request));
            }
            SetAlarm(delay, alarm) => {
                self.draining |= alarm == Alarm::DrainDeadline;
                self.alarms.push((self.fold.now + delay, alarm));
            }
            Diagnose(tell) => {
                let diagnostic = format!("{:?}", tell.message);
                assert!(!diagnostic.starts_with("UnexpectedInput"), "a true fact was {diagnostic}");
                model.diagnosed(tell.message);
                if dice.chance(2) {
                    self.returning.push_back(FamilyFact::DiagnosticRefused(Fault::Stopped));
                }
            }
            Surrender(parcel) => parcel.open().into_iter().for_each(|it| model.diagnosed(it)),
            Output(output) => model.takes(output, self),
        }
    }

    fn child_with(&mut self, id: ActorId) -> Option<&mut Child<F::Child>> {
        self.children.values_mut().find(|child| addr::<()>(child.id).id() == id)
    }

    fn spawn(&mut self, attempt: Attempt, child: F::Child, dice: &mut Dice) {
        assert!(!self.children.contains_key(&attempt) && !self.gone.contains(&attempt));
        let id = (100 + self.children.len() + self.gone.len()) as u64;
        let (life, event) = match dice.chance(4) {
            true => (None, ChildEvent::Rejected(Box::new(child), Fault::CapacityExceeded)),
            false => (Some(child.come_to_life()), ChildEvent::Created(addr(id))),
        };
        let child =
            Child { id, life, news: [event].into(), known_to_exist: false, asked_to_stop: false };
        self.children.insert(attempt, child);
    }

    pub fn deliver(&mut self, attempt: Attempt, Tell { to, message }: Tell<Mail<F::Child>>) {
        let child = self.children.get_mut(&attempt).expect("only a child is sent to");
        assert!(to == addr(child.id) && !child.asked_to_stop);
        let delivered = match &mut child.life {
            Some(life) => life.deliver(message),
            None => Err(message),
        };
        self.returning.extend(delivered.err().map(|mail| FamilyFact::Bounced(attempt, mail)));
    }

    /// Replays a fact that was consumed, or makes one up. That has to be noticed, and no more.
    fn mislead(&mut self, model: &mut impl Model<F>, dice: &mut Dice) {
        let existing = self.children.iter().filter(|(_, child)| child.known_to_exist);
        let mut lies = Vec::from_iter(existing.map(|(it, _)| (*it, ChildEvent::Created(addr(1)))));
        // The newest may still be waiting for the confirmation of its exit.
        for &gone in self.gone.iter().rev().take(2).filter(|_| self.returning.is_empty()) {
            lies.push((gone, ChildEvent::Exited(Exit::Killed)));
            lies.push((gone, ChildEvent::Started { undelivered: false }));
            lies.push((gone, ChildEvent::Reported(F::Child::false_report())));
        }
        let mut lies = Vec::from_iter(lies.into_iter().map(|(of, lie)| FamilyFact::Child(of, lie)));
        lies.extend(self.activated.last().map(|done| FamilyFact::Activated(*done, Ok(()))));
        if lies.is_empty() {
            return;
        }
        let before = model.check(self);
        let mut effects =
            self.turn(Event::Fact(lies.swap_remove(dice.below(lies.len())))).into_iter();
        match effects.next().expect("a false fact went unnoticed") {
            // Under `Terminate`, the drain follows.
            FamilyEffect::Surrender(it) => {
                assert!(it.type_name().contains("Diagnostic"));
                effects.for_each(|effect| self.perform(effect, model, dice));
                return drop(model.check(self));
            }
            FamilyEffect::Diagnose(it) => assert!(format!("{it:?}").contains("UnexpectedInput")),
            FamilyEffect::Output(report) => model.takes(report, self),
            _ => panic!("a false fact was acted on"),
        }
        assert_eq!((effects.count(), model.check(self)), (0, before), "a false fact was acted on");
    }
}

pub fn disposition<D: Send + 'static>(dice: &mut Dice) -> DiagnosticDisposition<D> {
    match dice.chance(24) {
        true => DiagnosticDisposition::Terminate,
        false => DiagnosticDisposition::DeliverTo(addr(1)),
    }
}

pub fn release(dice: &mut Dice) -> RestartRelease {
    let growing = RestartRelease::exponential(Duration::from_secs(1), WINDOW / 4).unwrap();
    dice.pick(&[RestartRelease::immediate(), growing])
}
