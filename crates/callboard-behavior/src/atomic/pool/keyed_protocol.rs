//! What a keyed pool accepts, and how it answers.

use super::{Execute, JobId, JobOutcome, SubmitRefusal};
use crate::atomic::Name;
use crate::atomic::owner::includes;
use crate::{Addr, Call, Request};

/// The mail of a keyed pool whose roles `R` turn jobs `J`, under keys `K`, into results `O`.
#[derive(Debug)]
pub enum KeyedCommand<K: Name, R: Name, J: Send + 'static, O: Send + 'static> {
    /// Submits a job. The customer hears of admissions in the order of its submissions.
    Submit {
        /// What decides its role.
        key: K,
        /// The job.
        payload: J,
        /// The customer.
        reply_to: Addr<KeyedReply<K, R, J, O>>,
    },
    /// See [`Execute`].
    Execute(Call<Execute<J, O, K>>),
    /// See [`BindingCommand`].
    Binding(Call<BindingCommand<K, R>>),
    /// Starts the drain.
    Shutdown,
}

includes! {
    impl [K: Name, R: Name, J: Send + 'static, O: Send + 'static] KeyedCommand<K, R, J, O> {
        Execute(Call<Execute<J, O, K>>),
        Binding(Call<BindingCommand<K, R>>),
    }
}

/// What a keyed pool tells a customer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyedReply<K, R, J, O> {
    /// The job will have exactly one outcome.
    Accepted {
        /// The pool's name for the job.
        job: JobId,
        /// The binding under which it was admitted.
        generation: BindingGeneration,
        /// The only role that will run it.
        role: R,
    },
    /// The job will not run, and made no binding.
    Rejected {
        /// Its key.
        key: K,
        /// The job.
        payload: J,
        /// Why.
        reason: SubmitRefusal,
    },
    /// An accepted job is over.
    Ended(JobOutcome<R, J, O>),
}

impl<K, R, J, O> From<JobOutcome<R, J, O>> for KeyedReply<K, R, J, O> {
    fn from(outcome: JobOutcome<R, J, O>) -> Self {
        KeyedReply::Ended(outcome)
    }
}

/// Names one binding of a key to a role. A later binding has a greater generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BindingGeneration(pub(super) u64);

/// Where a key's jobs go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding<R> {
    /// The role.
    pub role: R,
    /// The binding's name.
    pub generation: BindingGeneration,
}

/// What the sender of a [`BindingCommand`] believes about its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingExpectation {
    /// It is not bound.
    Absent,
    /// It has this binding.
    Exact(BindingGeneration),
}

impl<R> From<&Option<Binding<R>>> for BindingExpectation {
    fn from(binding: &Option<Binding<R>>) -> Self {
        binding.as_ref().map_or(Self::Absent, |binding| Self::Exact(binding.generation))
    }
}

/// A request about where a key's later jobs go. Jobs that were accepted stay where they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BindingCommand<K, R> {
    /// Asks for a key's binding, and changes nothing.
    Query {
        /// The key.
        key: K,
    },
    /// Binds a key, or moves it.
    Rebalance {
        /// The key.
        key: K,
        /// Its binding now.
        expected: BindingExpectation,
        /// Its next role.
        target: R,
    },
    /// Forgets a key's binding, so that the selector decides again.
    Unbind {
        /// The key.
        key: K,
        /// Its binding now.
        expected: BindingExpectation,
    },
}

impl<K: Name, R: Name> Request for BindingCommand<K, R> {
    type Reply = BindingReply<K, R>;
}

/// The answer to a [`BindingCommand`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BindingReply<K, R> {
    /// The key has this binding, or none.
    Current(Option<Binding<R>>),
    /// A key that had no binding has this one.
    BoundAbsent(Binding<R>),
    /// The key has moved.
    Rebalanced {
        /// Its binding before.
        prior: Binding<R>,
        /// Its binding now.
        current: Binding<R>,
    },
    /// The key was bound to the target already, and keeps this binding.
    RebalanceUnchanged(Binding<R>),
    /// This binding is gone.
    Unbound(Binding<R>),
    /// The key had no binding, as expected.
    AlreadyUnbound,
    /// Nothing changed.
    Rejected {
        /// The command.
        command: BindingCommand<K, R>,
        /// Why.
        reason: BindingRefusal,
    },
}

/// Why a [`BindingCommand`] was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingRefusal {
    /// The pool is draining.
    ShuttingDown,
    /// The key is not as the sender believed.
    StaleExpectation {
        /// What would have been right.
        actual: BindingExpectation,
    },
    /// The pool does not have the target role.
    UnknownTarget,
    /// The target role will never serve again.
    TargetUnavailable,
    /// The key is new, and the bindings are at their capacity.
    BindingCapacityExhausted,
}
