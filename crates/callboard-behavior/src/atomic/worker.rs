//! The life of one worker: created, initialized, activated, ready, gone.

use std::mem;

use super::family::{Attempt, Family, FamilyFact, pack_event};
use super::owner::Owner;
use super::{ActivationPlan, WorkerSubmission};
use crate::{Addr, Behavior, ChildEvent, Exit, Failure, Fault, Mail, Parcel};

/// Why a worker never became ready. It is reported after the worker has exited.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StartFailure {
    /// The system would not create it.
    #[error("the worker could not be created: {0}")]
    CreationRejected(Fault),
    /// It failed or panicked in its first turn, or in the work that the turn began.
    #[error("the worker's initialization {0}")]
    InitFailed(Exit),
    /// A message that it sent while initializing was refused, and it does not handle the bounce.
    #[error("a message that the worker sent while initializing was refused")]
    InitEffectsRejected,
    /// Its plan failed or panicked.
    #[error("the worker's activation failed: {0}")]
    ActivationRejected(Failure),
    /// It ended for another reason.
    #[error("before it was ready, the worker {0}")]
    StoppedBeforeReady(Exit),
}

pub(super) struct Worker<F: Family> {
    pub(super) attempt: Attempt,
    addr: Option<Addr<Mail<F::Child>>>,
    /// Until it is run.
    plan: Option<F::Plan>,
    stage: Stage,
    dismissed: bool,
}

#[derive(PartialEq)]
enum Stage {
    Initializing,
    Initialized,
    Activating,
    Ready,
    /// It is being stopped because it failed to start.
    Failed(StartFailure),
}

/// What a fact meant for a worker.
pub(super) enum Progress<W: Behavior> {
    Nothing,
    /// It waits for [`Worker::activate`].
    Initialized,
    Ready,
    Reported(W::Report),
    /// It is gone without ever having been ready.
    NeverReady(StartFailure),
    /// It was ready, and is gone.
    Stopped(Exit),
}

impl<F: Family> Worker<F> {
    pub(super) fn spawn(
        owner: &mut Owner<F>,
        seat: usize,
        WorkerSubmission { worker, plan }: WorkerSubmission<F::Child, F::Plan>,
    ) -> Self {
        let attempt = owner.attempt(seat);
        owner.spawn(attempt, worker);
        let stage = Stage::Initializing;
        Worker { attempt, addr: None, plan: Some(plan), stage, dismissed: false }
    }

    /// Its address, if it may be given work.
    #[inline]
    pub(super) fn ready(&self) -> Option<&Addr<Mail<F::Child>>> {
        self.addr.as_ref().filter(|_| matches!(self.stage, Stage::Ready) && !self.dismissed)
    }

    pub(super) fn is_activating(&self) -> bool {
        self.stage == Stage::Activating
    }

    pub(super) fn is_dismissed(&self) -> bool {
        self.dismissed
    }

    /// Asks it to stop. It makes no more progress towards readiness.
    pub(super) fn dismiss(&mut self, owner: &mut Owner<F>) {
        self.dismissed = true;
        owner.stop(self.attempt);
    }

    /// Starts the plan. Returns whether the worker is ready already.
    pub(super) fn activate(&mut self, owner: &mut Owner<F>) -> bool {
        let plan = self.plan.take().expect("a worker is activated once");
        if F::Plan::IMMEDIATE {
            self.stage = Stage::Ready;
        } else {
            self.stage = Stage::Activating;
            owner.activate(self.attempt, plan);
        }
        F::Plan::IMMEDIATE
    }

    /// The plan, if it is worth keeping and was never run.
    pub(super) fn take_unused_plan(&mut self) -> Option<F::Plan> {
        self.plan.take().filter(|_| !F::Plan::IMMEDIATE)
    }

    pub(super) fn activated(
        &mut self,
        owner: &mut Owner<F>,
        result: Result<(), Failure>,
    ) -> Progress<F::Child> {
        match result {
            result if self.dismissed => {
                self.stage = Stage::Initialized;
                owner.late(FamilyFact::Activated(self.attempt, result));
            }
            Ok(()) => {
                self.stage = Stage::Ready;
                return Progress::Ready;
            }
            Err(failure) => self.fail(owner, StartFailure::ActivationRejected(failure)),
        }
        Progress::Nothing
    }

    #[inline]
    pub(super) fn hear(
        &mut self,
        owner: &mut Owner<F>,
        event: ChildEvent<F::Child>,
    ) -> Result<Progress<F::Child>, Parcel> {
        match event {
            ChildEvent::Reported(report) => return Ok(Progress::Reported(report)),
            ChildEvent::Created(addr) => self.addr = Some(addr),
            ChildEvent::Started { .. }
                if self.addr.is_none() || self.stage != Stage::Initializing =>
            {
                return Err(pack_event(event));
            }
            ChildEvent::Started { undelivered: true } => {
                self.fail(owner, StartFailure::InitEffectsRejected);
            }
            ChildEvent::Started { undelivered: false } => {
                self.stage = Stage::Initialized;
                if !self.dismissed {
                    return Ok(Progress::Initialized);
                }
            }
            ChildEvent::Rejected(worker, fault) => {
                let plan = self.plan.take();
                owner.surrender_any(plan.map(|plan| WorkerSubmission { worker: *worker, plan }));
                return Ok(Progress::NeverReady(StartFailure::CreationRejected(fault)));
            }
            ChildEvent::Exited(exit) => return Ok(self.exited(owner, exit)),
        }
        Ok(Progress::Nothing)
    }

    fn exited(&mut self, owner: &mut Owner<F>, exit: Exit) -> Progress<F::Child> {
        owner.surrender_any(self.take_unused_plan());
        Progress::NeverReady(match mem::replace(&mut self.stage, Stage::Initialized) {
            Stage::Ready => return Progress::Stopped(exit),
            Stage::Failed(failure) => failure,
            Stage::Initializing if !exit.is_normal() => StartFailure::InitFailed(exit),
            _ => StartFailure::StoppedBeforeReady(exit),
        })
    }

    fn fail(&mut self, owner: &mut Owner<F>, failure: StartFailure) {
        self.stage = Stage::Failed(failure);
        self.dismiss(owner);
    }
}
