//! A worker that does at random whatever a real one could, and values that notice being lost.

use std::cell::Cell;
use std::collections::VecDeque;

use callboard::atomic::*;
use callboard::prelude::*;

use super::dice::Dice;
use super::world::{Life, Simulated};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
    static LOST: Cell<usize> = const { Cell::new(0) };
}

/// Something that a fold may keep or pass on, but never drop.
#[derive(Debug)]
pub struct Precious;

impl Drop for Precious {
    fn drop(&mut self) {
        LOST.set(LOST.get() + usize::from(GUARDED.get()));
    }
}

pub fn losing_nothing<T>(work: impl FnOnce() -> T) -> T {
    GUARDED.set(true);
    let result = work();
    GUARDED.set(false);
    assert_eq!(LOST.take(), 0, "a worker, a plan or a result was dropped");
    result
}

pub struct Worker {
    pub role: usize,
    _itself: Precious,
}

/// The job that it came from.
pub type Output = (u32, Precious);

#[pool_worker(result = Output)]
impl Worker {
    fn transition(&mut self, assignment: Assignment<u32>) -> WorkerActed<Self> {
        let job = *assignment.payload();
        send(assignment.complete((job, Precious)))
    }
}

pub struct Plan(Precious);

impl ActivationPlan for Plan {
    async fn activate(self) -> Result<(), Failure> {
        Ok(())
    }
}

pub fn submission(&role: &usize) -> WorkerSubmission<Worker, Plan> {
    WorkerSubmission::activated(Worker { role, _itself: Precious }, Plan(Precious))
}

pub type Source = WorkerFactory<usize, Worker, Plan, ()>;

/// A source that refuses now and then.
pub fn source(dice: &mut Dice) -> Source {
    let (period, mut calls) = (dice.pick(&[1000, 13, 5]), 0);
    WorkerFactory::new(move |role| {
        calls += 1;
        if calls % period == 0 { Err(()) } else { Ok(submission(role)) }
    })
}

pub struct WorkerLife {
    worker: Worker,
    started: bool,
    asked_to_stop: bool,
    mail: VecDeque<Assignment<u32>>,
}

impl Simulated for Worker {
    type Life = WorkerLife;

    fn come_to_life(self) -> WorkerLife {
        WorkerLife { worker: self, started: false, asked_to_stop: false, mail: VecDeque::new() }
    }

    fn false_report() -> Self::Report {
        callboard_testkit::atomic::completion(0, (0, Precious))
    }
}

impl Life<Worker> for WorkerLife {
    fn deliver(&mut self, mail: Assignment<u32>) -> Result<(), Assignment<u32>> {
        self.mail.push_back(mail);
        Ok(())
    }

    fn ask_to_stop(&mut self) {
        self.asked_to_stop = true;
    }

    fn has_work(&self) -> bool {
        !self.started || self.asked_to_stop || !self.mail.is_empty()
    }

    fn act(&mut self, dice: &mut Dice, news: &mut VecDeque<ChildEvent<Worker>>) {
        if dice.chance(if self.started { 24 } else { 6 }) {
            let crash = Exit::Failed(Failure::new("a crash"));
            news.push_back(ChildEvent::Exited(dice.pick(&[crash.clone(), crash, Exit::Normal])));
        } else if !std::mem::replace(&mut self.started, true) {
            news.push_back(ChildEvent::Started { undelivered: dice.chance(8) });
        } else if let Some(assignment) = self.mail.pop_front() {
            let completions = self.worker.transition(assignment).unwrap().into_effects();
            news.extend(completions.map(ChildEvent::Reported));
        } else if self.asked_to_stop {
            news.push_back(ChildEvent::Exited(Exit::Normal));
        }
    }
}
