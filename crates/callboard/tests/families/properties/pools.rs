//! The model of both pools.

use std::collections::BTreeMap;

use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::atomic::{Attempt, Family, FamilyEffect, FamilyFact, PoolOutput};
use callboard_testkit::{addr, call};

use super::dice::Dice;
use super::worker::{Output, Plan, Source, Worker, source, submission};
use super::world::{DRAIN, Model, WINDOW, World, disposition, release};

type Fifo = FifoPool<usize, Worker, u32, Output, Plan, Source>;
type Keyed = KeyedPool<usize, usize, Worker, u32, Output, Plan, Source>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Initializing,
    Initialized,
    Activating,
    Ready,
    Unfit,
}

#[derive(Debug)]
struct Hand {
    role: usize,
    stage: Stage,
    job: Option<u32>,
}

#[derive(Debug)]
struct Job {
    id: JobId,
    /// In a keyed pool.
    role: Option<usize>,
    last_role: Option<usize>,
    is_waiting: bool,
    interruptions: usize,
}

/// Payloads count up, so they sort as jobs were admitted.
#[derive(Default)]
struct PoolModel {
    roles: usize,
    slots: usize,
    capacity: usize,
    retries: bool,
    workers: BTreeMap<Attempt, Hand>,
    open: BTreeMap<u32, Job>,
    cursor: usize,
    submitted: u32,
    unanswered: usize,
    last_id: Option<JobId>,
    key: usize,
    expected: Option<BindingExpectation>,
    bindings: BTreeMap<usize, Binding<usize>>,
    last_generation: Option<BindingGeneration>,
}

impl PoolModel {
    fn idle(&self, role: Option<usize>) -> Vec<usize> {
        let idle = self.workers.values().filter(|it| it.stage == Stage::Ready && it.job.is_none());
        idle.map(|it| it.role).filter(|it| role.is_none_or(|role| role == *it)).collect()
    }

    fn waiting(&self, role: Option<usize>) -> impl Iterator<Item = u32> {
        self.open.iter().filter(move |(_, it)| it.is_waiting && it.role == role).map(|(it, _)| *it)
    }

    fn is_full(&self, role: Option<usize>) -> bool {
        self.idle(role).is_empty() && self.waiting(role).count() >= self.capacity
    }

    fn submit(&mut self) -> u32 {
        self.unanswered += 1;
        self.submitted += 1;
        self.submitted
    }

    fn accepted(&mut self, id: JobId, role: Option<usize>, draining: bool) {
        assert!(!draining && !self.is_full(role) && self.last_id.replace(id) < Some(id));
        self.unanswered -= 1;
        let job = Job { id, role, last_role: None, is_waiting: true, interruptions: 0 };
        self.open.insert(self.submitted, job);
    }

    fn rejected(
        &mut self,
        payload: u32,
        reason: SubmitRefusal,
        role: Option<usize>,
        draining: bool,
    ) {
        assert_eq!((payload, reason == SubmitRefusal::ShuttingDown), (self.submitted, draining));
        self.unanswered -= 1;
        match reason {
            SubmitRefusal::BacklogFull | SubmitRefusal::RoleBacklogFull => {
                assert!(self.is_full(role))
            }
            SubmitRefusal::NoRecoverableWorkers => assert!(self.workers.is_empty()),
            _ => {}
        }
    }

    fn ended(&mut self, outcome: JobOutcome<usize, u32, Output>) {
        let (id, payload, role, reason) = match outcome {
            JobOutcome::Completed { job, role, result } => (job, result.0, Some(role), None),
            JobOutcome::ReturnedQueued { job, payload, reason } => {
                (job, payload, None, Some(reason))
            }
            JobOutcome::ReturnedAssigned { job, role, payload, reason } => {
                (job, payload, Some(role), Some(reason))
            }
        };
        let job = self.open.remove(&payload).expect("a job ended twice, or was never accepted");
        assert_eq!((job.id, job.last_role), (id, role));
        match reason {
            Some(ReturnReason::WorkerStopped) => assert!(job.interruptions > 0),
            Some(ReturnReason::RetriesExhausted) => assert_eq!(job.interruptions, 3),
            _ => {}
        }
    }

    fn hear<F: Family<Child = Worker>>(&mut self, fact: &FamilyFact<F>) {
        let (FamilyFact::Child(attempt, _)
        | FamilyFact::Activated(attempt, _)
        | FamilyFact::Bounced(attempt, _)
        | FamilyFact::ExitConfirmed(attempt)) = fact
        else {
            return;
        };
        let Some(hand) = self.workers.get_mut(attempt) else { return };
        let mut put_back = |job: Option<u32>, interruptions| {
            if let Some(job) = job.and_then(|job| self.open.get_mut(&job)) {
                job.is_waiting = true;
                job.interruptions += interruptions;
            }
        };
        match fact {
            FamilyFact::Child(_, ChildEvent::Started { undelivered: false }) => {
                hand.stage = Stage::Initialized;
            }
            FamilyFact::Activated(_, Ok(())) => hand.stage = Stage::Ready,
            FamilyFact::Activated(..) => hand.stage = Stage::Unfit,
            FamilyFact::Child(_, ChildEvent::Reported(_)) => hand.job = None,
            FamilyFact::Bounced(..) => {
                hand.stage = Stage::Unfit;
                put_back(hand.job.take(), 0);
            }
            FamilyFact::Child(_, ChildEvent::Exited(_)) if hand.job.is_some() => {}
            FamilyFact::Child(_, ChildEvent::Exited(_) | ChildEvent::Rejected(..))
            | FamilyFact::ExitConfirmed(_) => {
                put_back(hand.job, 1);
                self.workers.remove(attempt);
            }
            _ => {}
        }
    }

    fn see<F: Family<Child = Worker>>(&mut self, effect: &FamilyEffect<F>) {
        match effect {
            FamilyEffect::Spawn(attempt, worker) => {
                assert!(self.workers.values().all(|it| it.role != worker.role), "two in one role");
                let hand = Hand { role: worker.role, stage: Stage::Initializing, job: None };
                self.workers.insert(*attempt, hand);
            }
            FamilyEffect::Activate(attempt, _) => {
                let stage = &mut self.workers.get_mut(attempt).unwrap().stage;
                assert_eq!(std::mem::replace(stage, Stage::Activating), Stage::Initialized);
            }
            FamilyEffect::Send(attempt, tell) => {
                let payload = *tell.message.payload();
                let (lane, role) = (self.open[&payload].role, self.workers[attempt].role);
                assert_eq!(self.waiting(lane).next(), Some(payload), "a job jumped the queue");
                let next = self.idle(lane).into_iter().min_by_key(|it| (*it < self.cursor, *it));
                assert_eq!(next, Some(role), "a job went to the wrong worker");
                self.cursor = role + 1;
                self.workers.get_mut(attempt).unwrap().job = Some(payload);
                let job = self.open.get_mut(&payload).unwrap();
                assert!(job.interruptions < if self.retries { 3 } else { 1 });
                (job.is_waiting, job.last_role) = (false, Some(role));
            }
            _ => {}
        }
    }

    fn check_step(&self, draining: bool) -> String {
        assert_eq!(self.unanswered, 0);
        let count = |stage| self.workers.values().filter(|it| it.stage == stage).count();
        assert!(count(Stage::Activating) <= self.slots);
        let fills_slots = count(Stage::Activating) == self.slots;
        assert!(draining || fills_slots || count(Stage::Initialized) == 0, "a slot is wasted");
        for lane in (0..self.roles).map(Some).chain([None]) {
            let waiting = self.waiting(lane).count();
            assert!(waiting <= self.capacity + lane.map_or(self.roles, |_| 1));
            assert!(waiting == 0 || (!draining && self.idle(lane).is_empty()), "a job waits idly");
        }
        format!("{:?} {:?}", self.workers, self.open)
    }

    fn bind(&mut self, key: usize, binding: Binding<usize>) {
        let generation = Some(binding.generation);
        assert!(std::mem::replace(&mut self.last_generation, generation) < generation);
        self.bindings.insert(key, binding);
    }

    fn actual(&self) -> BindingExpectation {
        let generation = self.bindings.get(&self.key).map(|binding| binding.generation);
        generation.map_or(BindingExpectation::Absent, BindingExpectation::Exact)
    }

    fn rebound(&mut self, reply: BindingReply<usize, usize>, draining: bool) {
        self.unanswered -= 1;
        let (key, actual, bound) = (self.key, self.actual(), self.bindings.len());
        let due = match self.expected == Some(actual) {
            _ if draining => Some(BindingRefusal::ShuttingDown),
            false => Some(BindingRefusal::StaleExpectation { actual }),
            true => None,
        };
        match (reply, due) {
            (BindingReply::Current(it), _) => {
                assert_eq!(it.as_ref(), self.bindings.get(&key).filter(|_| !draining))
            }
            (BindingReply::Rejected { reason, .. }, Some(due)) => assert_eq!(reason, due),
            (reply, Some(due)) => panic!("{reply:?} instead of {due:?}"),
            (BindingReply::BoundAbsent(current) | BindingReply::Rebalanced { current, .. }, _) => {
                self.bind(key, current);
            }
            (BindingReply::RebalanceUnchanged(same), _) => assert_eq!(self.bindings[&key], same),
            (BindingReply::Unbound(prior), _) => {
                assert_eq!(self.bindings.remove(&key), Some(prior))
            }
            (BindingReply::AlreadyUnbound, _) => assert_eq!(actual, BindingExpectation::Absent),
            (BindingReply::Rejected { reason, .. }, None) => {
                assert!(reason != BindingRefusal::BindingCapacityExhausted || bound == BINDINGS);
            }
        }
    }
}

const BINDINGS: usize = 4;

/// The items that are the same for both pools.
macro_rules! pool_model {
    ($pool:ty) => {
        fn hears(&mut self, fact: &FamilyFact<$pool>) {
            self.hear(fact);
        }

        fn sees(&mut self, effect: &FamilyEffect<$pool>) {
            self.see(effect);
        }

        fn check(&mut self, world: &mut World<$pool>) -> String {
            assert!(self.bindings.len() <= BINDINGS);
            self.check_step(world.draining)
        }

        fn check_at_rest(&mut self, world: &mut World<$pool>) {
            assert!(self.open.is_empty(), "jobs have no outcome: {:?}", self.open);
            let serves = |it: &Binding<usize>| !self.idle(Some(it.role)).is_empty();
            assert!(
                world.draining || self.bindings.values().all(serves),
                "bound to a retired role"
            );
        }
    };
}

impl Model<Fifo> for PoolModel {
    pool_model!(Fifo);

    fn command(&mut self, dice: &mut Dice) -> Mail<Fifo> {
        if dice.chance(1) {
            return FifoCommand::Shutdown;
        }
        FifoCommand::Submit { request: 7, payload: self.submit(), reply_to: addr(2) }
    }

    fn takes(&mut self, output: PoolOutput<Fifo>, World { draining, .. }: &mut World<Fifo>) {
        let PoolOutput::Customer(tell) = output else { panic!("nobody asked") };
        match tell.message {
            FifoReply::Accepted { request: 7, job } => self.accepted(job, None, *draining),
            FifoReply::Rejected { request: 7, payload, reason } => {
                self.rejected(payload, reason, None, *draining);
            }
            FifoReply::Ended(outcome) => self.ended(outcome),
            other => panic!("the request was not echoed: {other:?}"),
        }
    }
}

impl Model<Keyed> for PoolModel {
    pool_model!(Keyed);

    fn command(&mut self, dice: &mut Dice) -> Mail<Keyed> {
        self.key = dice.below(6);
        let stale = self.last_generation.filter(|_| dice.chance(48)).map(BindingExpectation::Exact);
        let (key, expected) = (self.key, *self.expected.insert(stale.unwrap_or(self.actual())));
        let command = match dice.below(256) {
            255 => return KeyedCommand::Shutdown,
            0..32 => BindingCommand::Rebalance { key, expected, target: dice.below(5) },
            32..64 => BindingCommand::Unbind { key, expected },
            64..72 => BindingCommand::Query { key },
            _ => return KeyedCommand::Submit { key, payload: self.submit(), reply_to: addr(2) },
        };
        self.unanswered += 1;
        KeyedCommand::Binding(call(1, command))
    }

    fn takes(&mut self, output: PoolOutput<Keyed>, World { draining, .. }: &mut World<Keyed>) {
        let reply = match output {
            PoolOutput::Customer(tell) => tell.message,
            PoolOutput::Binding(reply) => return self.rebound(reply.value, *draining),
            PoolOutput::Caller(_) => panic!("nobody asked"),
        };
        let bound = self.bindings.get(&self.key).cloned();
        let due = bound.as_ref().map_or(select(&self.key), |binding| binding.role);
        match reply {
            KeyedReply::Accepted { job, generation, role } => {
                assert_eq!(role, due);
                match bound {
                    Some(binding) => assert_eq!(binding.generation, generation),
                    None => self.bind(self.key, Binding { role, generation }),
                }
                self.accepted(job, Some(role), *draining);
            }
            KeyedReply::Rejected { key, payload, reason } => {
                assert_eq!(key, self.key);
                self.rejected(payload, reason, Some(due), *draining);
            }
            KeyedReply::Ended(outcome) => self.ended(outcome),
        }
    }

    fn diagnosed(&mut self, diagnostic: <Keyed as Family>::Diagnostic) {
        if let PoolDiagnostic::BindingRemoved { key, generation } = diagnostic {
            assert_eq!(self.bindings.remove(&key).map(|it| it.generation), Some(generation));
        }
    }
}

fn select(key: &usize) -> usize {
    key % 3
}

/// A model, its restart limit, and the choices that they stand for.
fn choose<D: Send + 'static>(dice: &mut Dice) -> (PoolModel, usize, PoolPolicy<Source, D>) {
    let (roles, slots, capacity) = (1 + dice.below(4), 1 + dice.below(2), dice.below(5));
    let (retries, limit) = (dice.chance(160), dice.pick(&[99, 99, 6, 2, 0]));
    let recovery = if dice.chance(128) { PoolRecovery::permanent } else { PoolRecovery::transient };
    let reaction = if dice.chance(48) {
        PoolFailureReaction::StopPool
    } else {
        PoolFailureReaction::RetireRole
    };
    let policy = PoolPolicy {
        activation: ActivationPolicy::new(slots).unwrap(),
        recovery: recovery(source(dice), RestartLimit::new(limit, WINDOW), release(dice), reaction),
        backlog: BacklogCapacity::new(capacity),
        interruption: if retries { Interruption::Retry } else { Interruption::Fail },
        drain: DRAIN,
        diagnostics: disposition(dice),
    };
    (PoolModel { roles, slots, capacity, retries, ..PoolModel::default() }, limit, policy)
}

pub fn run_fifo(dice: &mut Dice) {
    let (mut model, limit, it) = choose(dice);
    let roles = OrderedRoles::new(0..model.roles).unwrap();
    let PoolPolicy { activation, recovery, backlog, interruption, drain, diagnostics } = it;
    let pool =
        fifo(submission, roles, activation, recovery, backlog, interruption, drain, diagnostics);
    let mut world = World::new(pool.unwrap());
    world.restart_limit = limit;
    world.run(&mut model, dice);
}

pub fn run_keyed(dice: &mut Dice) {
    let (mut model, limit, it) = choose(dice);
    let pool = keyed(
        submission,
        OrderedRoles::new(0..model.roles).unwrap(),
        select as fn(&usize) -> usize,
        it.activation,
        it.recovery,
        it.backlog,
        BindingCapacity::new(BINDINGS).unwrap(),
        it.interruption,
        it.drain,
        it.diagnostics,
    );
    let mut world = World::new(pool.unwrap());
    world.restart_limit = limit;
    world.run(&mut model, dice);
}
