//! The jobs of a pool, from admission to outcome.

use super::assignment::assignment;
use super::crew::{Crew, Queueing};
use super::job::{Backlog, Customer, Job, Pool, PoolOutput};
use super::{Assignment, Completion, Interruption, JobId, JobOutcome, ReturnReason};
use crate::atomic::family::FamilyEffect;
use crate::{Fault, Parcel, Tell};

/// A job that has outlived this many workers is returned, so that it cannot retire a whole pool.
const MAX_INTERRUPTIONS: u8 = 3;

impl<F: Pool> Crew<F> {
    #[inline]
    fn backlog_of(&self, seat: usize) -> usize {
        if self.queueing == Queueing::Shared { 0 } else { seat }
    }

    /// An idle worker that may take from `backlog`: its own, or the next after the cursor.
    #[inline]
    fn idle_for(&self, backlog: usize) -> Option<usize> {
        match self.queueing {
            _ if self.idle.is_empty() => None,
            Queueing::Shared => {
                self.idle.range(self.cursor..).next().or(self.idle.first()).copied()
            }
            Queueing::PerRole => self.idle.get(&backlog).copied(),
        }
    }

    #[inline]
    pub(super) fn has_room(&self, backlog: usize) -> bool {
        self.backlogs[backlog].len() < self.capacity.get() || self.idle_for(backlog).is_some()
    }

    /// Accepts a job. A customer with a route is first sent `accepted`.
    #[inline]
    pub(super) fn admit(
        &mut self,
        backlog: usize,
        payload: F::Job,
        customer: Customer<F>,
        accepted: impl FnOnce(JobId) -> F::Reply,
    ) {
        self.jobs_admitted += 1;
        let id = JobId(self.jobs_admitted);
        if let Customer::Route(to) = &customer {
            self.owner.output(PoolOutput::Customer(Tell { to: to.clone(), message: accepted(id) }));
        }
        self.place(backlog, Job { id, payload, customer, last_seat: None, interruptions: 0 });
    }

    #[inline]
    fn place(&mut self, backlog: usize, job: Job<F>) {
        match self.idle_for(backlog) {
            Some(seat) => {
                self.idle.remove(&seat);
                self.assign(seat, job);
            }
            None => self.backlogs[backlog].push(job),
        }
    }

    /// Gives a free worker the oldest job that it may take.
    #[inline]
    pub(super) fn employ(&mut self, seat: usize) {
        let backlog = self.backlog_of(seat);
        match self.backlogs[backlog].pop() {
            Some(job) => self.assign(seat, job),
            None => drop(self.idle.insert(seat)),
        }
    }

    #[inline]
    fn assign(&mut self, at: usize, mut job: Job<F>) {
        let seat = &mut self.seats[at];
        let worker = seat.worker.as_ref().and_then(|it| Some((it.attempt, it.ready()?.clone())));
        let (attempt, to) = worker.expect("only a ready worker is free");
        self.assignments_made += 1;
        let message = assignment(self.assignments_made, job.payload.clone());
        job.last_seat = Some(at);
        seat.work = Some((self.assignments_made, job));
        self.cursor = at + 1;
        self.owner.emit(FamilyEffect::Send(attempt, Tell { to, message }));
    }

    #[inline]
    fn take_work(&mut self, seat: usize, token: u64) -> Option<Job<F>> {
        self.seats[seat].work.take_if(|(issued, _)| *issued == token).map(|(_, job)| job)
    }

    #[inline]
    pub(super) fn complete(
        &mut self,
        seat: usize,
        it: Completion<F::Result>,
    ) -> Result<(), Parcel> {
        let Some(job) = self.take_work(seat, it.token) else { return Err(Parcel::new(it)) };
        let (role, result) = (self.role(seat), it.into_result());
        self.owner.output(job.customer.settle(JobOutcome::Completed { job: job.id, role, result }));
        if self.owner.is_serving() {
            self.employ(seat);
        } else {
            self.dismiss(seat);
        }
        Ok(())
    }

    /// Takes back a job that its worker never got.
    pub(super) fn take_back(&mut self, seat: usize, it: Assignment<F::Job>) -> Result<(), Parcel> {
        let job = self.take_work(seat, it.token()).ok_or_else(|| Parcel::new(it))?;
        self.dismiss(seat);
        if self.owner.is_serving() {
            self.place(self.backlog_of(seat), job);
        } else {
            self.return_all([job], ReturnReason::PoolShutdown);
        }
        Ok(())
    }

    fn dismiss(&mut self, seat: usize) {
        if let Some(worker) = &mut self.seats[seat].worker {
            worker.dismiss(&mut self.owner);
        }
    }

    /// Retries or returns the job of a worker that has exited.
    pub(super) fn interrupt(&mut self, seat: usize) {
        let Some((_, mut job)) = self.seats[seat].work.take() else { return };
        job.interruptions += 1;
        if self.interruption == Interruption::Fail || !self.owner.is_serving() {
            self.return_all([job], ReturnReason::WorkerStopped);
        } else if job.interruptions == MAX_INTERRUPTIONS {
            self.return_all([job], ReturnReason::RetriesExhausted);
        } else {
            self.place(self.backlog_of(seat), job);
        }
    }

    pub(super) fn return_all(&mut self, jobs: impl IntoIterator<Item = Job<F>>, why: ReturnReason) {
        for job in jobs {
            let (customer, outcome) = job.returned(why, |seat| self.role(seat));
            self.owner.output(customer.settle(outcome));
        }
    }

    pub(super) fn take_waiting(&mut self) -> Vec<Job<F>> {
        in_order(self.backlogs.iter_mut().flat_map(Backlog::take))
    }

    pub(super) fn take_assigned(&mut self) -> Vec<Job<F>> {
        in_order(self.seats.iter_mut().filter_map(|seat| Some(seat.work.take()?.1)))
    }

    /// Packs, as outcomes, the jobs of a pool that can send nothing more.
    pub(super) fn abandon_jobs(&mut self) -> Vec<Parcel> {
        let jobs = in_order(self.take_assigned().into_iter().chain(self.take_waiting()));
        let pack = |job: Job<F>| {
            let (customer, outcome) = job.returned(ReturnReason::PoolShutdown, |it| self.role(it));
            if let Customer::Caller(caller) = customer {
                caller.fail(Fault::Unavailable);
            }
            Parcel::new(F::Reply::from(outcome))
        };
        jobs.into_iter().map(pack).collect()
    }
}

fn in_order<F: Pool>(jobs: impl Iterator<Item = Job<F>>) -> Vec<Job<F>> {
    let mut jobs: Vec<_> = jobs.collect();
    jobs.sort_by_key(|job| job.id);
    jobs
}
