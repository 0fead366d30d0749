//! The model of a dynamic supervisor.

use std::collections::{BTreeMap, BTreeSet};

use callboard::atomic::*;
use callboard::prelude::*;
use callboard::{Event, Verdict};
use callboard_testkit::atomic::{DynamicOutput, FamilyEffect, FamilyFact};
use callboard_testkit::{addr, call};

use super::dice::Dice;
use super::proxy::Operations;
use super::worker::{Plan, Worker, submission};
use super::world::{DRAIN, Model, World, disposition};

type Supervisor = DynamicSupervisor<usize, Worker, Plan>;
type Authority = CancelAuthority<usize, Worker, Plan>;
type Phase = EntryPhase<Mail<Worker>>;

const KEYS: usize = 4;

#[derive(Debug)]
struct Known {
    generation: Option<EntryGeneration>,
    /// The number of its latest change, and whether that has yet to end in an event.
    change: usize,
    is_open: bool,
    is_cancelled: bool,
}

struct DynamicModel {
    capacity: usize,
    entries: BTreeMap<usize, Known>,
    generations: BTreeSet<EntryGeneration>,
    changes: usize,
    authorities: Vec<(usize, Authority)>,
    /// The change being cancelled, and whether it could be.
    cancelling: (usize, bool),
    operations: Operations,
    unanswered: usize,
    /// What was last observed, and whether the command since then was refused.
    observed: String,
    was_refused: bool,
}

fn phases(world: &mut World<Supervisor>) -> BTreeMap<usize, Phase> {
    let phase = |key| {
        let query = DynamicCommand::Query(call(1, Query::new(key)));
        let effects = <[_; 1]>::try_from(world.turn(Event::Mail(query))).expect("one effect");
        let [FamilyEffect::Output(DynamicOutput::Query(reply))] = effects else { panic!() };
        let QueryReply::Known { key, phase } = reply.value else { return None };
        Some((key, phase))
    };
    (0..KEYS).filter_map(phase).collect()
}

impl DynamicModel {
    fn admitted(&mut self, receipt: WorkerChangeReceipt<usize, Worker, Plan>) {
        self.changes += 1;
        let generation = self.entries.get(&receipt.key).and_then(|entry| entry.generation);
        let entry = Known { generation, change: self.changes, is_open: true, is_cancelled: false };
        assert!(self.entries.insert(receipt.key, entry).is_none_or(|earlier| !earlier.is_open));
        self.authorities.push((self.changes, receipt.authority));
    }

    fn cancelled(&mut self, receipt: CancellationReceipt<usize, Worker, Plan>, draining: bool) {
        use CancellationReceipt::*;

        let (change, was_possible) = self.cancelling;
        let took_effect = matches!(receipt, Returned(..) | Pending(_));
        assert_eq!(
            (took_effect, matches!(receipt, Draining(_))),
            (was_possible && !draining, draining)
        );
        self.was_refused = !took_effect;
        let entry = self.entries.values_mut().find(|entry| entry.change == change);
        match (&receipt, entry) {
            (Returned(..) | Pending(_), Some(entry)) => entry.is_cancelled = true,
            (Cancelled(_), Some(entry)) => assert!(entry.is_cancelled),
            (Committed(_), Some(entry)) => assert!(!entry.is_open && !entry.is_cancelled),
            (Stale(_) | Draining(_), _) => {}
            (_, None) => panic!("an old authority gave {receipt:?}"),
        }
        let (Returned(it, _)
        | Pending(it)
        | Committed(it)
        | Cancelled(it)
        | Stale(it)
        | Draining(it)) = receipt;
        self.authorities.push((change, it));
    }

    fn published(&mut self, news: DynamicLifecycle<usize, Worker, Plan>, draining: bool) {
        let entry = self.entries.get_mut(&news.key).expect("an event for no entry");
        if entry.generation.is_none() {
            assert!(self.generations.insert(news.generation), "a generation came twice");
        }
        assert_eq!(*entry.generation.get_or_insert(news.generation), news.generation);
        match news.event {
            EntryEvent::Started { .. } | EntryEvent::Replaced { .. }
                if draining || entry.is_cancelled =>
            {
                panic!("late readiness was published");
            }
            EntryEvent::EntryRetired { .. } => {
                assert!(!self.entries.remove(&news.key).unwrap().is_open, "a change never ended");
            }
            EntryEvent::UnexpectedWorkerStopped { .. } => assert!(!entry.is_open),
            EntryEvent::CommandUnavailable { .. } => {}
            _ => assert!(std::mem::take(&mut entry.is_open), "a change ended twice"),
        }
    }
}

impl Model<Supervisor> for DynamicModel {
    fn command(&mut self, dice: &mut Dice) -> Mail<Supervisor> {
        if dice.chance(1) {
            return DynamicCommand::Shutdown;
        }
        self.unanswered += 1;
        let (key, recent) = (dice.below(KEYS), self.authorities.len().min(4));
        match dice.below(16) {
            0 => DynamicCommand::Stop(call(1, Stop { key })),
            1..3 if recent > 0 => {
                let at = self.authorities.len() - 1 - dice.below(recent);
                let (change, authority) = self.authorities.remove(at);
                let can_cancel = |it: &Known| it.change == change && it.is_open && !it.is_cancelled;
                self.cancelling = (change, self.entries.values().any(can_cancel));
                DynamicCommand::Cancel(call(1, Cancel { authority }))
            }
            3..9 => DynamicCommand::Replace(call(1, Replace { key, submission: submission(&key) })),
            _ => DynamicCommand::Start(call(1, Start { key, submission: submission(&key) })),
        }
    }

    fn hears(&mut self, fact: &FamilyFact<Supervisor>) {
        self.operations.hear(fact);
    }

    fn sees(&mut self, effect: &FamilyEffect<Supervisor>) {
        self.operations.see(effect);
    }

    fn takes(&mut self, output: DynamicOutput<usize, Worker, Plan>, world: &mut World<Supervisor>) {
        match output {
            DynamicOutput::Publish(tell) => return self.published(tell.message, world.draining),
            DynamicOutput::Start(Reply { value: Ok(receipt), .. }) => {
                assert!(!self.entries.contains_key(&receipt.key));
                self.admitted(receipt);
            }
            DynamicOutput::Start(Reply { value: Err(rejection), .. }) => {
                let reason = match self.entries.contains_key(&rejection.key) {
                    _ if world.draining => StartRefusal::ShuttingDown,
                    true => StartRefusal::AlreadyExists,
                    false if self.entries.len() == self.capacity => StartRefusal::AtCapacity,
                    false => panic!("a start was refused for no reason"),
                };
                assert_eq!(
                    (rejection.reason, rejection.submission.worker.role),
                    (reason, rejection.key)
                );
                self.was_refused = true;
            }
            DynamicOutput::Replace(Reply { value: Ok(receipt), .. }) => self.admitted(receipt),
            DynamicOutput::Replace(_) => self.was_refused = true,
            DynamicOutput::Stop(reply) => self.was_refused = reply.value.is_err(),
            DynamicOutput::Cancel(reply) => self.cancelled(reply.value, world.draining),
            DynamicOutput::Query(_) => unreachable!("queries are made apart"),
        }
        self.unanswered -= 1;
    }

    fn check(&mut self, world: &mut World<Supervisor>) -> String {
        let phases = phases(world);
        assert!(self.unanswered == 0 && phases.len() <= self.capacity);
        assert!(phases.keys().eq(self.entries.keys()), "an entry came or went unannounced");
        if phases.values().any(|phase| *phase == Phase::WaitingForActivationAuthorization) {
            assert!(self.operations.fill_every_slot(), "an entry waits beside a free slot");
        }
        let before = std::mem::replace(&mut self.observed, format!("{phases:?}"));
        assert!(!std::mem::take(&mut self.was_refused) || before == self.observed);
        self.observed.clone()
    }

    fn check_at_rest(&mut self, world: &mut World<Supervisor>) {
        if world.verdict != Verdict::Stop {
            assert_eq!(self.entries.len(), world.children.len());
            assert!(self.entries.values().all(|entry| !entry.is_open), "{:?}", self.entries);
            assert!(
                phases(world).values().all(|it| matches!(it, Phase::Ready { .. } | Phase::Empty))
            );
        }
    }
}

pub fn run(dice: &mut Dice) {
    let (capacity, slots) = (1 + dice.below(KEYS), 1 + dice.below(2));
    let supervisor = dynamic(
        EntryCapacity::new(capacity).unwrap(),
        ActivationPolicy::new(slots).unwrap(),
        dice.pick(&[UnexpectedExit::KeepEmpty, UnexpectedExit::Retire]),
        DRAIN,
        addr(2),
        disposition(dice),
    );
    let mut model = DynamicModel {
        capacity,
        entries: BTreeMap::new(),
        generations: BTreeSet::new(),
        changes: 0,
        authorities: Vec::new(),
        cancelling: (0, false),
        operations: Operations::new(slots),
        unanswered: 0,
        observed: String::new(),
        was_refused: false,
    };
    World::new(supervisor).run(&mut model, dice);
}
