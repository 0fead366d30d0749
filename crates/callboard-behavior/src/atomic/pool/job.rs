//! An accepted job, the customer to whom it is owed, and the queue in which it waits.

use std::collections::{BTreeMap, VecDeque};

use derive_where::derive_where;

use super::{
    Assignment, Completion, Execute, JobId, JobOutcome, Payload, PoolDiagnostic, ReturnReason,
    SubmitRefusal, Unfinished,
};
use crate::atomic::Name;
use crate::atomic::family::Family;
use crate::host::Scope;
use crate::{Addr, Behavior, Effect, Reply, ReplyTo, Tell};

/// The types in which one pool differs from the other.
pub trait Pool:
    Family<
        Worker: Behavior<
            Mail = Assignment<<Self as Pool>::Job>,
            Report = Completion<<Self as Pool>::Result>,
        >,
        Child = <Self as Family>::Worker,
        Output = PoolOutput<Self>,
        Diagnostic = PoolDiagnostic<
            <Self as Family>::Role,
            <Self as Family>::Worker,
            <Self as Family>::Plan,
            <Self as Family>::Source,
            <Self as Pool>::BoundKey,
        >,
    >
{
    /// What is submitted.
    type Job: Payload;
    /// What a worker makes of it.
    type Result: Send + 'static;
    /// What comes with a job.
    type Key: Name;
    /// What can be bound to a role.
    type BoundKey: Name;
    /// What a customer's route takes.
    type Reply: From<JobOutcome<Self::Role, Self::Job, Self::Result>> + Send + 'static;
    /// The answer to a binding command.
    type BindingAnswer: Effect<Self>;
}

/// The effects that only a pool has.
#[derive_where(Debug; F::Reply, F::Result, F::BindingAnswer)]
pub enum PoolOutput<F: Pool> {
    /// Tell a customer of an admission or an outcome.
    Customer(Tell<F::Reply>),
    /// Answer an [`Execute`].
    Caller(Reply<Execute<F::Job, F::Result, F::Key>>),
    /// Answer a binding command.
    Binding(F::BindingAnswer),
}

impl<F: Pool> Effect<F> for PoolOutput<F> {
    #[inline]
    fn perform(self, scope: &mut impl Scope<F>) {
        match self {
            PoolOutput::Customer(tell) => tell.perform(scope),
            PoolOutput::Caller(reply) => reply.perform(scope),
            PoolOutput::Binding(reply) => reply.perform(scope),
        }
    }
}

type Outcome<F> = JobOutcome<<F as Family>::Role, <F as Pool>::Job, <F as Pool>::Result>;
type Answer<F> = Result<<F as Pool>::Result, Unfinished<<F as Pool>::Job, <F as Pool>::Key>>;

pub(super) enum Customer<F: Pool> {
    Route(Addr<F::Reply>),
    Caller(ReplyTo<Answer<F>>),
}

impl<F: Pool> Customer<F> {
    /// The effect that gives a job back unaccepted. A customer with a route is sent `rejected`.
    pub(super) fn refuse(
        self,
        key: F::Key,
        payload: F::Job,
        reason: SubmitRefusal,
        rejected: impl FnOnce(F::Key, F::Job) -> F::Reply,
    ) -> PoolOutput<F> {
        match self {
            Customer::Route(to) => {
                PoolOutput::Customer(Tell { to, message: rejected(key, payload) })
            }
            Customer::Caller(to) => {
                let value = Err(Unfinished::Rejected { key, payload, reason });
                PoolOutput::Caller(Reply { to, value })
            }
        }
    }

    /// The effect that tells the customer how its job ended.
    #[inline]
    pub(super) fn settle(self, outcome: Outcome<F>) -> PoolOutput<F> {
        let to = match self {
            Customer::Route(to) => {
                return PoolOutput::Customer(Tell { to, message: outcome.into() });
            }
            Customer::Caller(to) => to,
        };
        let may_have_run = !matches!(outcome, JobOutcome::ReturnedQueued { .. });
        let value = match outcome {
            JobOutcome::Completed { result, .. } => Ok(result),
            JobOutcome::ReturnedQueued { payload, reason, .. }
            | JobOutcome::ReturnedAssigned { payload, reason, .. } => {
                Err(Unfinished::Returned { payload, reason, may_have_run })
            }
        };
        PoolOutput::Caller(Reply { to, value })
    }
}

pub(super) struct Job<F: Pool> {
    pub(super) id: JobId,
    pub(super) payload: F::Job,
    pub(super) customer: Customer<F>,
    pub(super) last_seat: Option<usize>,
    pub(super) interruptions: u8,
}

impl<F: Pool> Job<F> {
    /// Gives the job up. `role` names a seat.
    pub(super) fn returned(
        self,
        reason: ReturnReason,
        role: impl FnOnce(usize) -> F::Role,
    ) -> (Customer<F>, Outcome<F>) {
        let Job { id: job, payload, customer, last_seat, .. } = self;
        let outcome = match last_seat.map(role) {
            Some(role) => JobOutcome::ReturnedAssigned { job, role, payload, reason },
            None => JobOutcome::ReturnedQueued { job, payload, reason },
        };
        (customer, outcome)
    }
}

/// Waiting jobs, in the order of admission.
#[derive_where(Default)]
pub(super) struct Backlog<F: Pool> {
    /// Jobs leave in order, so one that has been out is older than any that has not.
    retries: BTreeMap<JobId, Job<F>>,
    fresh: VecDeque<Job<F>>,
}

impl<F: Pool> Backlog<F> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.retries.len() + self.fresh.len()
    }

    #[inline]
    pub(super) fn push(&mut self, job: Job<F>) {
        match job.last_seat {
            None => self.fresh.push_back(job),
            Some(_) => drop(self.retries.insert(job.id, job)),
        }
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Job<F>> {
        if self.retries.is_empty() {
            return self.fresh.pop_front();
        }
        self.retries.pop_first().map(|(_, job)| job)
    }

    pub(super) fn take(&mut self) -> impl Iterator<Item = Job<F>> + use<F> {
        let Backlog { retries, fresh } = std::mem::take(self);
        retries.into_values().chain(fresh)
    }
}
