//! The model of a fixed supervisor.

use callboard::Event;
use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::atomic::{Attempt, FamilyEffect, FamilyFact, FixedOutput};
use callboard_testkit::{addr, call};

use super::dice::Dice;
use super::proxy::Operations;
use super::worker::{Plan, Source, Worker, source, submission};
use super::world::{DRAIN, Model, WINDOW, World, disposition, release};

type Supervisor = FixedSupervisor<usize, Worker, Plan, Source>;
type Status = MemberStatus<Mail<Worker>>;

/// A role, by the events published for it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Told {
    Nothing,
    Up,
    Restarting,
    Empty,
    Retired,
}

struct FixedModel {
    told: Vec<Told>,
    proxies: Vec<Attempt>,
    operations: Operations,
    unanswered: usize,
    is_permanent: bool,
    new_losses: usize,
}

fn statuses(world: &mut World<Supervisor>) -> Vec<Status> {
    let query = FixedCommand::QueryStatus(call(1, QueryStatus::new()));
    let effects = <[_; 1]>::try_from(world.turn(Event::Mail(query))).expect("one effect");
    let [FamilyEffect::Output(FixedOutput::Status(reply))] = effects else { panic!("no answer") };
    assert!(reply.value.iter().map(|(role, _)| *role).eq(0..reply.value.len()));
    reply.value.into_iter().map(|(_, status)| status).collect()
}

impl Model<Supervisor> for FixedModel {
    fn command(&mut self, dice: &mut Dice) -> Mail<Supervisor> {
        if dice.chance(1) {
            return FixedCommand::Shutdown;
        }
        self.unanswered += 1;
        FixedCommand::QueryCapability(call(1, QueryCapability::new(dice.below(5))))
    }

    fn hears(&mut self, fact: &FamilyFact<Supervisor>) {
        self.operations.hear(fact);
        if let FamilyFact::Child(_, ChildEvent::Reported(report)) = fact {
            use ProxyReport::{Replacement, WorkerStopped};
            let is_loss = matches!(report, WorkerStopped(_) | Replacement(ProxyOutcome::Failed(_)));
            self.new_losses += usize::from(is_loss);
        }
    }

    fn sees(&mut self, effect: &FamilyEffect<Supervisor>) {
        self.operations.see(effect);
        match effect {
            FamilyEffect::Spawn(proxy, _) => self.proxies.push(*proxy),
            FamilyEffect::Prepare(request) => {
                self.new_losses = self.new_losses.checked_sub(1).expect("a recovery with no exit");
                assert!(request.roles().is_sorted_by(|a, b| a < b));
                let is_out = |role: &usize| matches!(self.told[*role], Told::Empty | Told::Retired);
                assert!(!request.roles().iter().any(is_out), "an empty role was selected");
            }
            _ => {}
        }
    }

    fn takes(&mut self, output: FixedOutput<usize, Mail<Worker>>, world: &mut World<Supervisor>) {
        let FixedOutput::Publish(Tell { message: event, .. }) = output else {
            return self.unanswered -= 1;
        };
        let (role, from, to): (_, &[Told], _) = match event {
            FixedLifecycle::Started { role, .. } => (role, &[Told::Nothing], Told::Up),
            FixedLifecycle::Restarted { role, .. } => (role, &[Told::Restarting], Told::Up),
            FixedLifecycle::WorkerStopped {
                role, recovery: RecoveryAdmission::Admitted, ..
            } => (role, &[Told::Up], Told::Restarting),
            FixedLifecycle::WorkerStopped { role, exit, .. } => {
                assert!(exit.is_normal() && !self.is_permanent);
                (role, &[Told::Up], Told::Empty)
            }
            FixedLifecycle::MemberRetired { role } => {
                (role, &[Told::Nothing, Told::Up, Told::Restarting, Told::Empty], Told::Retired)
            }
            FixedLifecycle::Unavailable { .. } => return,
        };
        assert!(from.contains(&self.told[role]), "{:?} became {to:?}", self.told[role]);
        assert!(!(to == Told::Up && world.draining), "readiness was published in the drain");
        self.told[role] = to;
    }

    fn check(&mut self, world: &mut World<Supervisor>) -> String {
        assert_eq!(self.unanswered, 0);
        // The model counts the exits of workers, which the world cannot see.
        world.losses = usize::MAX / 2;
        let statuses = statuses(world);
        for (status, told) in statuses.iter().zip(&self.told) {
            match status {
                Status::Ready { .. } => assert!(*told == Told::Up && !world.draining),
                Status::Empty => assert_eq!(*told, Told::Empty),
                Status::WaitingForActivationAuthorization => {
                    assert!(self.operations.fill_every_slot(), "a role waits beside a free slot");
                }
                _ => {}
            }
        }
        format!("{statuses:?}")
    }

    fn check_at_rest(&mut self, world: &mut World<Supervisor>) {
        if !world.is_running() {
            return;
        }
        for (status, proxy) in statuses(world).into_iter().zip(&self.proxies) {
            let life = world.children.get(proxy).and_then(|proxy| proxy.life.as_ref());
            match (status, life.map(|life| life.model.ready)) {
                (Status::Ready { .. }, Some(true))
                | (Status::Empty, Some(false))
                | (Status::Retired, None) => {}
                stuck => panic!("a role is left {stuck:?}"),
            }
        }
    }
}

pub fn run(dice: &mut Dice) {
    let (roles, slots, limit) =
        (1 + dice.below(4), 1 + dice.below(3), dice.pick(&[99, 99, 6, 2, 0]));
    let strategy = dice.pick(&[Strategy::OneForOne, Strategy::OneForAll, Strategy::RestForOne]);
    let is_permanent = dice.chance(128);
    let recovery = if is_permanent { Recovery::permanent } else { Recovery::transient };
    let supervisor = fixed(
        submission,
        OrderedRoles::new(0..roles).unwrap(),
        ActivationPolicy::new(slots).unwrap(),
        recovery(source(dice), strategy, RestartLimit::new(limit, WINDOW), release(dice)),
        if dice.chance(48) {
            FailureReaction::StopSupervisor
        } else {
            FailureReaction::RetireMember
        },
        DRAIN,
        disposition(dice),
    );
    let mut world = World::new(supervisor.publish_to(addr(2)).build().unwrap());
    world.restart_limit = limit;
    let mut model = FixedModel {
        told: vec![Told::Nothing; roles],
        proxies: Vec::new(),
        operations: Operations::new(slots),
        unanswered: 0,
        is_permanent,
        new_losses: 0,
    };
    world.run(&mut model, dice);
}
