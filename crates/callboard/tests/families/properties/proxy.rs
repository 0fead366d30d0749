//! The model of a proxy. The supervisors' tests run it too, inside each of their children.

use std::collections::{BTreeSet, VecDeque};

use callboard::atomic::*;
use callboard::prelude::*;
use callboard::{Event, Includes};
use callboard_testkit::addr;
use callboard_testkit::atomic::{
    Attempt, Family, FamilyEffect, FamilyFact, ProxyInput, ProxyOutput, assignment, proxy_input,
};

use super::dice::Dice;
use super::worker::{Plan, Worker, submission};
use super::world::{Life, Model, Simulated, World};

pub type Proxy = StableProxy<Worker, Plan>;

#[derive(Default)]
pub struct ProxyModel {
    reports: VecDeque<ProxyReport<Worker, Plan>>,
    /// Installs and replacements with no outcome yet, and commands neither forwarded nor returned.
    operations: usize,
    commands: usize,
    activated: Option<Attempt>,
    pub ready: bool,
    wants_shutdown: bool,
    shut_down: bool,
}

impl ProxyModel {
    fn note(&mut self, mail: Mail<Proxy>) -> Mail<Proxy> {
        let control = ProxyControl::<Worker, Plan>::new(addr(0));
        let input = proxy_input(mail);
        self.operations +=
            usize::from(matches!(input, ProxyInput::Install(_) | ProxyInput::Replace(_)));
        self.commands += usize::from(matches!(input, ProxyInput::Command(_)));
        self.shut_down |= matches!(input, ProxyInput::Shutdown);
        match input {
            ProxyInput::Command(command) => Includes::wrap(command),
            ProxyInput::Install(first) => control.install(first).message,
            ProxyInput::Replace(next) => control.replace(next).message,
            ProxyInput::Shutdown => control.shutdown().message,
        }
    }
}

fn shutdown() -> Mail<Proxy> {
    ProxyControl::<Worker, Plan>::new(addr(0)).shutdown().message
}

impl Model<Proxy> for ProxyModel {
    fn command(&mut self, dice: &mut Dice) -> Mail<Proxy> {
        let control = ProxyControl::<Worker, Plan>::new(addr(0));
        self.note(match dice.below(64) {
            0..8 => control.install(submission(&0)).message,
            8..24 => control.replace(submission(&0)).message,
            24 => shutdown(),
            _ => Includes::wrap(assignment(1, 1)),
        })
    }

    fn hears(&mut self, fact: &FamilyFact<Proxy>) {
        match fact {
            FamilyFact::Activated(worker, Ok(())) => self.activated = Some(*worker),
            FamilyFact::Bounced(..) => self.commands += 1,
            _ => {}
        }
    }

    fn sees(&mut self, effect: &FamilyEffect<Proxy>) {
        if matches!(effect, FamilyEffect::Spawn(..) | FamilyEffect::Activate(..)) {
            assert!(!self.shut_down && self.operations > 0, "nobody wants this worker");
        }
    }

    fn takes(&mut self, output: ProxyOutput<Worker, Plan>, world: &mut World<Proxy>) {
        let report = match output {
            ProxyOutput::ShutDownAfterMail(_) => return self.wants_shutdown = true,
            ProxyOutput::Forward(worker, command) => {
                assert!(self.ready && self.operations == 0, "a worker got work when not ready");
                self.commands -= 1;
                return world.deliver(worker, command);
            }
            ProxyOutput::Report(report) => report,
        };
        match &report {
            ProxyReport::Installation(outcome) | ProxyReport::Replacement(outcome) => {
                self.operations = self.operations.checked_sub(1).expect("a second outcome");
                if matches!(outcome, ProxyOutcome::Ready) {
                    assert!(!self.shut_down && !self.ready);
                    assert_eq!(self.activated, world.children.keys().next().copied());
                    self.ready = true;
                }
            }
            ProxyReport::WorkerStopped(_) => assert!(std::mem::take(&mut self.ready)),
            ProxyReport::Unavailable { .. } => self.commands -= 1,
            ProxyReport::Contradiction(_) => {}
        }
        self.reports.push_back(report);
    }

    fn check(&mut self, world: &mut World<Proxy>) -> String {
        assert!(world.children.len() <= 1, "a proxy has two workers");
        assert!(self.commands == 0 && self.operations <= 1, "something was buffered");
        format!("{} {}", self.ready, self.operations)
    }

    fn check_at_rest(&mut self, world: &mut World<Proxy>) {
        if std::mem::take(&mut self.wants_shutdown) {
            let calm = &mut Dice::new(Vec::new());
            world.step(Event::Mail(self.note(shutdown())), self, calm);
            while world.tick(self, calm) {}
        }
        assert_eq!((self.operations, usize::from(self.ready)), (0, world.children.len()));
    }
}

pub fn run(dice: &mut Dice) {
    World::new(Proxy::new()).run(&mut ProxyModel::default(), dice);
}

pub struct ProxyLife {
    world: World<Proxy>,
    pub model: ProxyModel,
    mail: VecDeque<Mail<Proxy>>,
    started: bool,
    asked_to_stop: bool,
}

impl Simulated for Proxy {
    type Life = ProxyLife;

    fn come_to_life(self) -> ProxyLife {
        let (world, model) = (World::new(self), ProxyModel::default());
        ProxyLife { world, model, mail: VecDeque::new(), started: false, asked_to_stop: false }
    }

    fn false_report() -> Self::Report {
        ProxyReport::Replacement(ProxyOutcome::Ready)
    }
}

impl Life<Proxy> for ProxyLife {
    fn deliver(&mut self, mail: Mail<Proxy>) -> Result<(), Mail<Proxy>> {
        if !self.world.is_running() {
            return Err(mail);
        }
        self.mail.push_back(mail);
        Ok(())
    }

    fn ask_to_stop(&mut self) {
        self.asked_to_stop = true;
    }

    fn has_work(&self) -> bool {
        let has_input = !self.started || self.asked_to_stop || !self.mail.is_empty();
        has_input || self.world.has_work() || !self.world.is_running()
    }

    fn act(&mut self, dice: &mut Dice, news: &mut VecDeque<ChildEvent<Proxy>>) {
        let ProxyLife { world, model, mail, .. } = self;
        if dice.chance(16) && dice.chance(16) {
            return news.push_back(ChildEvent::Exited(Exit::Killed));
        } else if !std::mem::replace(&mut self.started, true) {
            world.step(Event::Start(addr(0)), model, dice);
            news.push_back(ChildEvent::Started { undelivered: false });
        } else if std::mem::take(&mut self.asked_to_stop) {
            world.step(Event::StopRequested, model, dice);
            mail.extend(std::mem::take(&mut model.wants_shutdown).then(shutdown));
        } else if dice.chance(8) {
            world.step(Event::Mail(model.note(Includes::wrap(assignment(1, 1)))), model, dice);
        } else if let Some(next) = mail.pop_front_if(|_| !dice.chance(100)) {
            world.step(Event::Mail(model.note(next)), model, dice);
        } else if !world.tick(model, dice) && !world.is_running() && mail.is_empty() {
            return news.push_back(ChildEvent::Exited(Exit::Normal));
        }
        news.extend(model.reports.drain(..).map(ChildEvent::Reported));
    }
}

/// The proxies that a supervisor has sent an operation to and heard no end of.
pub struct Operations {
    pub limit: usize,
    open: BTreeSet<Attempt>,
}

impl Operations {
    pub fn new(limit: usize) -> Self {
        Operations { limit, open: BTreeSet::new() }
    }

    pub fn fill_every_slot(&self) -> bool {
        self.open.len() == self.limit
    }

    pub fn hear<F: Family<Child = Proxy>>(&mut self, fact: &FamilyFact<F>) {
        use ProxyReport::{Installation, Replacement};

        if let FamilyFact::Bounced(proxy, _)
        | FamilyFact::Child(
            proxy,
            ChildEvent::Exited(_) | ChildEvent::Reported(Installation(_) | Replacement(_)),
        ) = fact
        {
            self.open.remove(proxy);
        }
    }

    pub fn see<F: Family>(&mut self, effect: &FamilyEffect<F>) {
        if let FamilyEffect::Send(proxy, _) = effect {
            assert!(self.open.insert(*proxy), "a proxy has two operations pending");
            assert!(self.open.len() <= self.limit, "more slots are in use than there are");
        }
    }
}
