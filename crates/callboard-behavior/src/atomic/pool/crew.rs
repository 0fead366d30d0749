//! The workers of a pool: their starts, exits and recoveries.

use std::collections::BTreeSet;

use super::job::{Backlog, Job, Pool};
use super::{Interruption, PoolDiagnostic, PoolPolicy, ReturnReason};
use crate::atomic::family::{Alarm, Attempt, FamilyFact};
use crate::atomic::owner::{Owner, Trouble};
use crate::atomic::recovery::{Decision, Preparation, Recoveries, Submission};
use crate::atomic::roles::Roster;
use crate::atomic::slots::Slots;
use crate::atomic::worker::{Progress, Worker};
use crate::atomic::{BacklogCapacity, PoolFailureReaction, StartFailure};
use crate::{Exit, Failure, Now, Parcel};

/// All of a pool but its admission. What concerns jobs is in `dispatch`.
pub(super) struct Crew<F: Pool> {
    pub(super) owner: Owner<F>,
    pub(super) seats: Vec<Seat<F>>,
    pub(super) queueing: Queueing,
    /// One for all, or one for each seat.
    pub(super) backlogs: Vec<Backlog<F>>,
    pub(super) capacity: BacklogCapacity,
    pub(super) interruption: Interruption,
    /// Ready workers with no job, and where the search among them starts.
    pub(super) idle: BTreeSet<usize>,
    pub(super) cursor: usize,
    pub(super) jobs_admitted: u64,
    pub(super) assignments_made: u64,
    /// How many roles have not retired.
    pub(super) remaining: usize,
    /// Roles retired in this step, for a keyed pool to unbind.
    pub(super) newly_retired: Vec<usize>,
    slots: Slots<usize>,
    recoveries: Recoveries<F>,
    reaction: PoolFailureReaction,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Queueing {
    Shared,
    PerRole,
}

pub(super) struct Seat<F: Pool> {
    pub(super) role: F::Role,
    /// Its first worker, until the pool starts.
    first: Option<Submission<F>>,
    pub(super) worker: Option<Worker<F>>,
    /// The job that its worker has, and the token that completes it.
    pub(super) work: Option<(u64, Job<F>)>,
    retired: bool,
}

impl<F: Pool> Crew<F> {
    pub(super) fn new(
        roster: Roster<F::Role, F::Worker, F::Plan>,
        policy: PoolPolicy<F::Source, F::Diagnostic>,
        queueing: Queueing,
    ) -> Self {
        let roles = roster.len();
        let seat = |(role, first)| Seat {
            role,
            first: Some(first),
            worker: None,
            work: None,
            retired: false,
        };
        let backlogs = if queueing == Queueing::Shared { 1 } else { roles };
        Crew {
            owner: Owner::new(policy.drain, policy.diagnostics),
            seats: roster.into_iter().map(seat).collect(),
            queueing,
            backlogs: std::iter::repeat_with(Backlog::default).take(backlogs).collect(),
            capacity: policy.backlog,
            interruption: policy.interruption,
            idle: BTreeSet::new(),
            cursor: 0,
            jobs_admitted: 0,
            assignments_made: 0,
            remaining: roles,
            newly_retired: Vec::new(),
            slots: Slots::new(policy.activation),
            recoveries: Recoveries::new(policy.recovery.recovery, roles),
            reaction: policy.recovery.reaction,
        }
    }

    pub(super) fn start(&mut self) {
        for (at, seat) in self.seats.iter_mut().enumerate() {
            seat.worker = seat.first.take().map(|first| Worker::spawn(&mut self.owner, at, first));
        }
    }

    pub(super) fn role(&self, seat: usize) -> F::Role {
        self.seats[seat].role.clone()
    }

    /// Whether a role can still come to serve.
    pub(super) fn is_available(&self, seat: usize) -> bool {
        let Seat { retired, worker, .. } = &self.seats[seat];
        let is_stopping = worker.as_ref().is_some_and(Worker::is_dismissed);
        !retired && (!is_stopping || self.recoveries.is_automatic())
    }

    pub(super) fn is_busy(&self, attempt: Attempt) -> bool {
        self.seats.get(attempt.seat).is_some_and(|seat| {
            seat.work.is_some() && seat.worker.as_ref().is_some_and(|it| it.attempt == attempt)
        })
    }

    #[inline]
    pub(super) fn fact(&mut self, fact: FamilyFact<F>, now: &impl Now) -> Result<(), Parcel> {
        match fact {
            FamilyFact::Child(attempt, crate::ChildEvent::Reported(completion))
                if self.is_busy(attempt) =>
            {
                self.complete(attempt.seat, completion)
            }
            fact => {
                self.rare_fact(fact, now)?;
                self.proceed(now);
                Ok(())
            }
        }
    }

    #[inline(never)]
    fn rare_fact(&mut self, fact: FamilyFact<F>, now: &impl Now) -> Result<(), Parcel> {
        let worker = fact.subject().and_then(|attempt| {
            self.seats.get_mut(attempt.seat)?.worker.as_mut().filter(|it| it.attempt == attempt)
        });
        match (fact, worker) {
            (FamilyFact::Child(attempt, event), Some(worker)) => {
                let (had_slot, was_dismissed) = (worker.is_activating(), worker.is_dismissed());
                match worker.hear(&mut self.owner, event)? {
                    Progress::Nothing | Progress::Ready => {}
                    Progress::Initialized => self.slots.wait(attempt.seat),
                    Progress::Reported(unasked) => return Err(Parcel::new(unasked)),
                    Progress::NeverReady(failure) => {
                        self.vacate(attempt.seat, had_slot);
                        self.start_failed(attempt.seat, failure);
                    }
                    Progress::Stopped(exit) => self.stopped(attempt.seat, exit, was_dismissed, now),
                }
            }
            (FamilyFact::Activated(attempt, result), Some(worker)) => {
                self.slots.release();
                if let Progress::Ready = worker.activated(&mut self.owner, result) {
                    self.ready(attempt.seat, now);
                }
            }
            (FamilyFact::Bounced(attempt, assignment), Some(_)) => {
                self.take_back(attempt.seat, assignment)?;
            }
            (FamilyFact::Prepared(answer), _) => self.prepared(answer, now)?,
            (FamilyFact::Rang(Alarm::Release(timer)), _) => {
                self.recoveries.release(timer).into_iter().for_each(|seat| self.restart(seat));
            }
            (other, _) => self.owner.stray(other)?,
        }
        Ok(())
    }

    fn ready(&mut self, seat: usize, now: &impl Now) {
        self.recoveries.note_ready(seat, now);
        self.employ(seat);
    }

    fn vacate(&mut self, seat: usize, had_slot: bool) {
        self.seats[seat].worker = None;
        self.idle.remove(&seat);
        self.slots.leave(&seat);
        if had_slot {
            self.slots.release();
        }
    }

    fn start_failed(&mut self, seat: usize, failure: StartFailure) {
        if !self.owner.is_serving() {
            return;
        }
        let is_final =
            matches!(failure, StartFailure::CreationRejected(_) | StartFailure::InitFailed(_));
        let exit = Exit::Failed(failure.clone().into());
        let diagnostic = PoolDiagnostic::StartFailed { role: self.role(seat), failure };
        if is_final {
            return self.fail(seat, diagnostic);
        }
        self.owner.diagnose(diagnostic);
        self.recover(seat, exit);
    }

    fn stopped(&mut self, seat: usize, mut exit: Exit, was_dismissed: bool, now: &impl Now) {
        self.vacate(seat, false);
        self.recoveries.note_stopped(seat, now);
        self.interrupt(seat);
        if was_dismissed && exit.is_normal() {
            exit = Exit::Failed(Failure::new("an assignment could not be delivered"));
        }
        self.recover(seat, exit);
    }

    fn recover(&mut self, seat: usize, exit: Exit) {
        if self.owner.is_serving() && self.recoveries.covers(&exit) {
            self.recoveries.request(&mut self.owner, seat, exit);
        } else if self.owner.is_serving() {
            self.react(seat, format!("the worker for {:?} {exit}", self.seats[seat].role));
        }
    }

    fn prepared(&mut self, answer: Box<Preparation<F>>, now: &impl Now) -> Result<(), Parcel> {
        match self.recoveries.decide(&mut self.owner, answer, |_, _| true, now)? {
            Decision::Admitted(seats) => {
                for seat in seats {
                    self.recoveries.withdraw(seat);
                    self.restart(seat);
                }
            }
            Decision::Failed(seat, failure) => {
                let seat = seat.expect("only the drain ends a pool role's wait for a decision");
                self.fail(seat, PoolDiagnostic::WorkerPreparationFailed(failure));
            }
        }
        Ok(())
    }

    fn restart(&mut self, seat: usize) {
        if self.recoveries.is_released(seat) {
            let next = self.recoveries.take_replacement(seat);
            self.seats[seat].worker = next.map(|next| Worker::spawn(&mut self.owner, seat, next));
        }
    }

    /// Starts whatever this step has made possible.
    fn proceed(&mut self, now: &impl Now) {
        while self.owner.is_serving()
            && let Some(seat) = self.recoveries.next()
        {
            let role = |seat: usize| self.seats[seat].role.clone();
            if let Err(exit) = self.recoveries.begin(&mut self.owner, seat, vec![seat], role, now) {
                self.fail(seat, PoolDiagnostic::RecoveryDenied { role: self.role(seat), exit });
            }
        }
        while self.owner.is_serving()
            && let Some(seat) = self.slots.grant()
        {
            let worker = self.seats[seat].worker.as_mut().expect("a worker leaves the line first");
            if worker.activate(&mut self.owner) {
                self.slots.release();
                self.ready(seat, now);
            }
        }
    }

    fn fail(&mut self, seat: usize, diagnostic: F::Diagnostic) {
        let cause = format!("{diagnostic:?}");
        self.owner.diagnose(diagnostic);
        self.react(seat, cause);
    }

    fn react(&mut self, seat: usize, cause: String) {
        self.recoveries.withdraw(seat);
        if self.reaction == PoolFailureReaction::StopPool {
            self.owner.fail(cause);
        }
        if !self.owner.is_serving() {
            return;
        }
        self.seats[seat].retired = true;
        self.remaining -= 1;
        if self.queueing == Queueing::PerRole {
            self.newly_retired.push(seat);
            let waiting = self.backlogs[seat].take();
            self.return_all(waiting, ReturnReason::RoleUnavailable);
        } else if self.remaining == 0 {
            let waiting = self.backlogs[0].take();
            self.return_all(waiting, ReturnReason::NoRecoverableWorkers);
        }
    }

    pub(super) fn drain(&mut self) {
        let waiting = self.take_waiting();
        self.return_all(waiting, ReturnReason::PoolShutdown);
        self.idle.clear();
        for (at, seat) in self.seats.iter_mut().enumerate().rev() {
            self.recoveries.cancel(&mut self.owner, at);
            if let (Some(worker), None) = (&mut seat.worker, &seat.work) {
                worker.dismiss(&mut self.owner);
            }
        }
    }

    pub(super) fn give_up(&mut self) {
        let assigned = self.take_assigned();
        self.return_all(assigned, ReturnReason::PoolShutdown);
    }

    pub(super) fn raise(&mut self, trouble: Trouble) {
        self.owner.diagnose(match trouble {
            Trouble::UnexpectedInput(input) => PoolDiagnostic::UnexpectedInput(input),
            Trouble::ForcedRetirement(children) => PoolDiagnostic::ForcedRetirement { children },
        });
    }

    /// The jobs and workers of a pool that was killed.
    pub(super) fn into_parcels(mut self) -> Vec<Parcel> {
        let mut parcels = self.abandon_jobs();
        for seat in self.seats {
            parcels.extend(seat.first.map(Parcel::new));
            parcels.extend(seat.worker.and_then(|mut it| it.take_unused_plan()).map(Parcel::new));
        }
        parcels.extend(self.recoveries.into_parcels());
        parcels
    }
}
