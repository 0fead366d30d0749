//! Workers that take a while, and fail in each way that they can.

use std::time::Duration;

use callboard::Parcel;
use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::simulation::{Dice, History};
use tokio::time::{Instant, sleep};

use super::checker::{Event, Job, Outcome, Role};

/// What workers, their tasks and the customer share.
#[derive(Clone)]
pub struct Shop {
    pub history: History<Event>,
    pub dice: Dice,
    pub failure_percent: u64,
    pub opened: Instant,
}

pub struct Worker(Role, Shop);
pub struct Toil(Job);
pub struct WarmUp(Shop);

#[pool_worker(result = Job, effects = CompleteAfter<Toil>, resources = Shop)]
impl Worker {
    fn transition(&mut self, assignment: Assignment<Job>) -> WorkerActed<Self> {
        let (Worker(role, shop), job) = (&*self, *assignment.payload());
        shop.history.record(Event::Began(job, *role, shop.clock()));
        if shop.interrupts(job) {
            return Err(Failure::new("on purpose"));
        }
        send(assignment.complete_after(Toil))
    }
}

#[task]
impl Toil {
    async fn run(self, shop: Shop) -> Job {
        sleep(shop.dice.millis(0..=40)).await;
        if shop.interrupts(self.0) {
            crate::panic_on_purpose();
        }
        self.0
    }
}

impl ActivationPlan for WarmUp {
    async fn activate(self) -> Result<(), Failure> {
        sleep(self.0.dice.millis(0..=30)).await;
        if self.0.dice.percent(self.0.failure_percent) {
            Err(Failure::new("on purpose"))
        } else {
            Ok(())
        }
    }
}

impl Shop {
    pub fn hire(&self, role: Role) -> WorkerSubmission<Worker, WarmUp> {
        WorkerSubmission::activated(Worker(role, self.clone()), WarmUp(self.clone()))
    }

    /// Records a job's end, if that is what came to the customer or to custody.
    pub fn account_for(&self, parcel: Parcel) {
        let ended = |outcome| match outcome {
            JobOutcome::<Role, Job, Job>::Completed { result, .. } => (result, Outcome::Completed),
            JobOutcome::ReturnedQueued { payload, .. } => (payload, Outcome::NeverRan),
            JobOutcome::ReturnedAssigned { payload, .. } => (payload, Outcome::MayHaveRun),
        };
        let not_accepted = |job| Some((job, Outcome::NotAccepted));
        let fifo_reply = |reply| match reply {
            FifoReply::Accepted { .. } => None,
            FifoReply::Rejected { payload, .. } => not_accepted(payload),
            FifoReply::Ended(outcome) => Some(ended(outcome)),
        };
        let keyed_reply = |reply| match reply {
            KeyedReply::<Job, _, _, _>::Accepted { .. } => None,
            KeyedReply::Rejected { payload, .. } => not_accepted(payload),
            KeyedReply::Ended(outcome) => Some(ended(outcome)),
        };
        let fifo_unread = |command| match command {
            FifoCommand::<Role, Job, Job>::Submit { payload, .. } => not_accepted(payload),
            _ => None,
        };
        let keyed_unread = |command| match command {
            KeyedCommand::<Job, Role, Job, Job>::Submit { payload, .. } => not_accepted(payload),
            _ => None,
        };
        let end = (parcel.open().map(fifo_reply))
            .or_else(|it| it.open().map(keyed_reply))
            .or_else(|it| it.open().map(fifo_unread))
            .or_else(|it| it.open().map(keyed_unread));
        if let Ok(Some((job, outcome))) = end {
            self.history.record(Event::Ended(job, outcome));
        }
    }

    pub fn clock(&self) -> Duration {
        self.opened.elapsed()
    }

    fn interrupts(&self, job: Job) -> bool {
        let interrupts = self.dice.percent(self.failure_percent);
        if interrupts {
            self.history.record(Event::Interrupted(job, self.clock()));
        }
        interrupts
    }
}
