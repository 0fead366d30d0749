//! Plays the executor, the ports and the peers, none of them to be trusted.

use proptest::prelude::{Rng, RngExt};
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use super::*;
use crate::evaluator::rules::{Anycast, Edges};
use crate::evaluator::{Action, Actions, Entry, Evaluator, Flow, Input, Pace, Receipt, Signal};
use crate::id::Ticket;
use crate::outcome::Ending;
use crate::{OperationId, Status};

const PEERS: usize = 6;

pub(super) struct World {
    random: TestRng,
    pub evaluator: Evaluator,
    pub now: u64,
    pub tasks: Vec<Task>,
    pub journal: Vec<Entry>,
    /// The answer to each entry of the journal.
    pub answers: Vec<Actions>,
}

impl World {
    pub fn new(seed: u64) -> World {
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        let (evaluator, tasks, journal, answers) = Default::default();
        World { random, evaluator, now: 0, tasks, journal, answers }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound)
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T, const N: usize>(&mut self, options: [T; N]) -> T {
        options.into_iter().nth(self.below(N)).unwrap()
    }

    pub fn feed(&mut self, id: OperationId, input: Input) -> &Actions {
        let (entry, mut actions) = (Entry { at: self.now, id, input }, Vec::new());
        self.journal.push(entry.clone());
        self.evaluator.apply(entry, &mut actions);
        self.answers.push(actions);
        self.answers.last().unwrap()
    }

    pub fn admit(&mut self, task: Task) -> OperationId {
        let (id, secret) = (OperationId(self.tasks.len() as u128), self.random.next_u64());
        self.tasks.push(task.clone());
        self.feed(id, Input::Admit(admission(secret.into(), task)));
        id
    }

    pub fn pass(&mut self, span: u64) {
        self.now += span;
        while let Some((_, id)) = [Pace::Free, Pace::Stored]
            .into_iter()
            .filter_map(|pace| self.evaluator.next_due(pace))
            .min()
            .filter(|it| it.0 <= self.now)
        {
            self.feed(id, Input::Tick);
        }
    }

    /// What the peer of an attempt would send.
    pub fn answer(&self, id: OperationId, attempt: usize, signal: Signal) -> Option<Input> {
        let attempt = self.evaluator.record(id)?.operation()?.attempts().get(attempt)?;
        Some(Input::Heard { ticket: attempt.ticket, peer: attempt.peer.clone(), signal })
    }

    fn random_interaction(&mut self) -> Task {
        let parts = vec![payload(); 1 + self.below(8)];
        let work = self.pick([Work::Each(payload()), Work::Any(payload()), Work::Split(parts)]);
        let anycast = Anycast { claim: 300, asks_selector: self.one_in(3) };
        let (count, attempts) = (1 + self.below(3), 1 + self.below(4));
        let rules = Rules {
            joinable_for: self.pick([None, None, Some(700), Some(u64::MAX)]),
            keeps_revoked: self.one_in(3),
            proceeds_undersized: self.one_in(2),
            anycast: matches!(work, Work::Any(_)).then_some(anycast),
            is_stored: self.one_in(3),
            expire: self.pick([None, None, Some(900)]),
            aborts_unsent: self.one_in(4),
            goal: self.pick([
                Goal::Sent,
                Goal::AllTerminal,
                Goal::AllSuccessful,
                Goal::Count(1),
                Goal::Count(count),
                Goal::Majority,
                Goal::Fraction(2, 3),
            ]),
            counts_peers: self.one_in(2),
            settles_for_partial: self.one_in(2),
            records_late: self.one_in(2),
            retry: Retry {
                attempts,
                timeout: self.pick([None, Some(400)]),
                first_pause: self.pick([0, 50]),
                factor: 2.0,
                longest_pause: 150,
            },
            stop: self.pick([Stop::Untold, Stop::Advisory, Stop::Acknowledged(200)]),
            cancels_remaining: self.one_in(3),
            reduction: self.pick([
                Reduction::Collect,
                Reduction::Sum("/one".into()),
                Reduction::Port,
            ]),
            ..plain_rules()
        };
        let roster = (!self.one_in(4)).then(|| self.random_roster());
        Task::Interaction { rules: Arc::new(rules), work, roster, turn: self.below(PEERS) }
    }

    fn random_pipeline(&mut self) -> Task {
        let stages = (0..1 + self.below(5)).map(|stage| {
            let on_failure_of = (stage > 0 && self.one_in(4)).then(|| self.below(stage));
            let after = (0..stage).filter(|_| on_failure_of.is_none() && self.one_in(2)).collect();
            Edges { stage: stage.to_string(), after, on_failure_of }
        });
        let flow = Arc::new(Flow(stages.collect()));
        Task::Pipeline {
            flow,
            input: json!({}),
            lane: self.pick([None, Some(1), Some(1)]),
            is_patient: false,
        }
    }

    /// It may name a peer twice.
    fn random_roster(&mut self) -> Vec<Candidate> {
        roster((0..self.below(9)).map(|_| self.below(PEERS)).collect::<Vec<_>>())
    }

    fn random_input(&mut self, id: OperationId) -> Option<Input> {
        let operation = self.evaluator.record(id).and_then(|it| it.operation());
        let attempt = self.below(operation.map_or(5, |it| it.attempts().len() + 1));
        let peer = format!("p{}", self.below(PEERS));
        // A result says which attempt it answers, and whether it is a forgery.
        let result = |ok, is_forged| {
            Signal::Result(json!({ "ok": ok, "one": 1, "attempt": attempt, "forged": is_forged }))
        };
        let error = |is_transient| Signal::Error { message: "no".to_owned(), is_transient };
        let receipt = |receipt| Some(Input::Dispatched { attempt, receipt });
        match self.below(24) {
            _ if matches!(self.tasks[id.0 as usize], Task::Pipeline { .. }) && !self.one_in(8) => {
                let status = self.pick([Status::Completed, Status::Completed, Status::Failed]);
                let outcome = Box::new(Ending::plain(status).of(id));
                Some(Input::StageEnded { stage: attempt, outcome })
            }
            0..8 => self.answer(id, attempt, result(true, false)),
            8..12 => {
                let signals = [result(false, false), error(true), error(false), Signal::Denied];
                let other = self.pick([
                    Signal::NoResponders,
                    Signal::Working,
                    Signal::Stopped,
                    Signal::Arrived,
                ]);
                let failure = self.pick(signals);
                let signal = self.pick([failure, other]);
                self.answer(id, attempt, signal)
            }
            12..15 => {
                // A guessed ticket, another peer's, or one from another operation.
                let from = OperationId(self.below(self.tasks.len()) as u128);
                let Input::Heard { ticket, peer: owner, signal } =
                    self.answer(from, attempt, result(true, true))?
                else {
                    return None;
                };
                Some(match (from == id, *owner == *peer) {
                    (false, _) => Input::Heard { ticket, peer: owner, signal },
                    (true, false) => Input::Heard { ticket, peer: peer.into(), signal },
                    (true, true) => {
                        Input::Heard { ticket: Ticket(ticket.0 ^ 1), peer: owner, signal }
                    }
                })
            }
            15..18 => receipt(Receipt::Confirmed),
            18 => receipt(self.pick([Receipt::Denied, Receipt::Failed("no".to_owned())])),
            19 | 20 => Some(Input::Surveyed(Ok(self.random_roster()))),
            21 => Some(Input::Selected(self.pick([
                Ok(peer.clone().into()),
                Ok("p0".into()),
                Err(peer),
            ]))),
            22 => Some(self.pick([Input::Resume, Input::Reduced(Ok(json!(0)))])),
            _ => {
                let failed = Input::Surveyed(Err("no".to_owned()));
                Some(self.pick([Input::Cancel, Input::Revoke(peer.into()), failed]))
            }
        }
    }

    /// A few operations get inputs in any order, some of them twice, some after their timers were due.
    pub fn storm(&mut self) {
        for _ in 0..200 {
            if self.tasks.is_empty() || self.one_in(30) {
                let task =
                    if self.one_in(4) { self.random_pipeline() } else { self.random_interaction() };
                self.admit(task);
            }
            let id = OperationId(self.below(self.tasks.len()) as u128);
            if let Some(input) = self.random_input(id) {
                for _ in 0..self.pick([1, 1, 2]) {
                    self.feed(id, input.clone());
                }
            }
            match self.below(12) {
                0 => self.pass(120),
                1 => self.now += 120,
                _ => {}
            }
        }
    }

    /// Nobody answers any more, except for the reducer, and time goes by.
    pub fn settle(&mut self) {
        self.pass(TIMEOUT);
        for id in 0..self.tasks.len() {
            self.feed(OperationId(id as u128), Input::Reduced(Ok(json!(0))));
        }
        self.pass(TIMEOUT);
    }

    /// Every action so far, with the index of the entry that caused it.
    pub fn actions(&self) -> impl Iterator<Item = (usize, OperationId, &Action)> {
        let answers = self.answers.iter().enumerate();
        answers.flat_map(|(entry, all)| all.iter().map(move |(id, action)| (entry, *id, action)))
    }
}
