//! What a dynamic supervisor accepts, and how it answers.

use std::marker::PhantomData;

use derive_where::derive_where;

use crate::atomic::family::Attempt;
use crate::atomic::owner::includes;
use crate::atomic::{ActivationPlan, ImmediateActivation, Name, WorkerSubmission};
use crate::{ActorId, Addr, Behavior, Call, Mail, Request};

/// The mail of a dynamic supervisor with keys `K`, workers `W` and plans `P`.
///
/// Ask with [`Start`], [`Replace`], [`Stop`], [`Query`] or [`Cancel`], and tell it
/// `DynamicCommand::Shutdown`.
#[derive_where(Debug)]
pub enum DynamicCommand<K: Name, W: Behavior, P: ActivationPlan = ImmediateActivation> {
    /// See [`Start`].
    Start(Call<Start<K, W, P>>),
    /// See [`Replace`].
    Replace(Call<Replace<K, W, P>>),
    /// See [`Stop`].
    Stop(Call<Stop<K>>),
    /// See [`Query`].
    Query(Call<Query<K, Mail<W>>>),
    /// See [`Cancel`].
    Cancel(Call<Cancel<K, W, P>>),
    /// Starts the drain.
    Shutdown,
}

includes! {
    impl [K: Name, W: Behavior, P: ActivationPlan] DynamicCommand<K, W, P> {
        Start(Call<Start<K, W, P>>),
        Replace(Call<Replace<K, W, P>>),
        Stop(Call<Stop<K>>),
        Query(Call<Query<K, Mail<W>>>),
        Cancel(Call<Cancel<K, W, P>>),
    }
}

/// Adds an entry. The reply says only that it was admitted: the result is a lifecycle event.
#[derive_where(Debug; K)]
pub struct Start<K, W, P = ImmediateActivation> {
    /// A key that is not in use.
    pub key: K,
    /// Its worker.
    pub submission: WorkerSubmission<W, P>,
}

impl<K: Name, W: Behavior, P: ActivationPlan> Request for Start<K, W, P> {
    type Reply = Result<WorkerChangeReceipt<K, W, P>, WorkerChangeRejection<K, W, P, StartRefusal>>;
}

/// Gives a ready or empty entry a new worker, behind the same address. The reply says only that it
/// was admitted: the result is a lifecycle event.
#[derive_where(Debug; K)]
pub struct Replace<K, W, P = ImmediateActivation> {
    /// The entry.
    pub key: K,
    /// Its next worker.
    pub submission: WorkerSubmission<W, P>,
}

impl<K: Name, W: Behavior, P: ActivationPlan> Request for Replace<K, W, P> {
    type Reply =
        Result<WorkerChangeReceipt<K, W, P>, WorkerChangeRejection<K, W, P, ReplaceRefusal>>;
}

/// A start or a replacement was admitted.
#[derive_where(Debug, PartialEq; K)]
pub struct WorkerChangeReceipt<K, W, P = ImmediateActivation> {
    /// The entry.
    pub key: K,
    /// What it takes to [`Cancel`] the change.
    pub authority: CancelAuthority<K, W, P>,
}

/// A start or a replacement was refused, and nothing changed.
#[derive_where(Debug; K, Why)]
pub struct WorkerChangeRejection<K, W, P, Why> {
    /// The key.
    pub key: K,
    /// The submission, unused.
    pub submission: WorkerSubmission<W, P>,
    /// Why.
    pub reason: Why,
}

/// Why a [`Start`] was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartRefusal {
    /// The supervisor is draining.
    ShuttingDown,
    /// The key is taken, if only by an entry that is retiring.
    AlreadyExists,
    /// There are as many entries as the capacity allows.
    AtCapacity,
}

/// Why a [`Replace`] was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplaceRefusal {
    /// The supervisor is draining.
    ShuttingDown,
    /// No entry has the key.
    Unknown,
    /// The entry is neither ready nor empty.
    Unavailable,
}

/// Retires a ready, empty or starting entry. The key is free once `EntryRetired` is published.
#[derive(Debug, PartialEq)]
pub struct Stop<K> {
    /// The entry.
    pub key: K,
}

impl<K: Name> Request for Stop<K> {
    type Reply = Result<K, StopRejection<K>>;
}

/// A [`Stop`] was refused, and nothing changed.
#[derive(Debug, PartialEq)]
pub struct StopRejection<K> {
    /// The key.
    pub key: K,
    /// Why.
    pub reason: StopRefusal,
}

/// Why a [`Stop`] was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopRefusal {
    /// The supervisor is draining.
    ShuttingDown,
    /// No entry has the key.
    Unknown,
    /// An earlier stop is under way.
    AlreadyStopping,
    /// The entry is being replaced, or is retiring for another cause.
    Unavailable,
}

/// Asks for the phase of an entry whose workers take `M`.
#[derive_where(Debug, PartialEq; K)]
pub struct Query<K, M> {
    /// The entry.
    pub key: K,
    #[derive_where(skip)]
    protocol: PhantomData<fn(M)>,
}

impl<K, M> Query<K, M> {
    /// The request.
    pub fn new(key: K) -> Self {
        Query { key, protocol: PhantomData }
    }
}

impl<K: Name, M: Send + 'static> Request for Query<K, M> {
    type Reply = QueryReply<K, M>;
}

/// The answer to a [`Query`].
#[derive_where(Clone, Debug, PartialEq; K)]
pub enum QueryReply<K, M> {
    /// There is such an entry.
    Known {
        /// Its key.
        key: K,
        /// Its state.
        phase: EntryPhase<M>,
    },
    /// There is none.
    Unknown {
        /// The key.
        key: K,
    },
}

/// The state of an entry of a dynamic supervisor.
#[derive_where(Clone, Debug, PartialEq)]
pub enum EntryPhase<M> {
    /// Its proxy does not exist yet.
    CreatingProxy,
    /// Its first worker waits for an activation slot.
    WaitingForActivationAuthorization,
    /// Its proxy is starting the first worker.
    AwaitingProxyOutcome,
    /// It takes commands.
    Ready {
        /// Its address, which stays the same across replacements.
        proxy: Addr<M>,
    },
    /// It has no worker, and waits for a [`Replace`] or a [`Stop`].
    Empty,
    /// A replacement is under way.
    Replacing,
    /// It is retiring because of a [`Stop`].
    Stopping,
    /// It is retiring because of a [`Cancel`] that came too late to return the submission.
    Cancelling,
    /// It is retiring because the supervisor is shutting down.
    Draining,
    /// It is retiring for another cause.
    Retiring,
}

/// Withdraws a start or a replacement.
#[derive_where(Debug, PartialEq; K)]
pub struct Cancel<K, W, P = ImmediateActivation> {
    /// From the change's receipt.
    pub authority: CancelAuthority<K, W, P>,
}

impl<K: Name, W: Behavior, P: ActivationPlan> Request for Cancel<K, W, P> {
    type Reply = CancellationReceipt<K, W, P>;
}

/// The right to cancel one change of one supervisor. To any other supervisor it is stale.
#[derive_where(Debug, PartialEq; K)]
pub struct CancelAuthority<K, W, P = ImmediateActivation> {
    pub(super) key: K,
    pub(super) issuer: Option<ActorId>,
    pub(super) change: Attempt,
    #[derive_where(skip)]
    pub(super) submission: PhantomData<fn(W, P)>,
}

impl<K, W, P> CancelAuthority<K, W, P> {
    /// The entry that the change is for.
    pub fn key(&self) -> &K {
        &self.key
    }
}

/// The answer to a [`Cancel`]. Each gives the authority back.
#[derive_where(Debug; K)]
pub enum CancellationReceipt<K, W, P = ImmediateActivation> {
    /// The worker had not gone to its proxy, so here it is. A start's entry retires.
    Returned(CancelAuthority<K, W, P>, WorkerSubmission<W, P>),
    /// The worker had gone to its proxy, and its activation may still run. It will never be
    /// published, and the entry retires, even if this was a replacement.
    Pending(CancelAuthority<K, W, P>),
    /// The change had already ended, in success or failure.
    Committed(CancelAuthority<K, W, P>),
    /// The change had already been cancelled.
    Cancelled(CancelAuthority<K, W, P>),
    /// The change was interrupted, or is not the latest of an entry of this supervisor.
    Stale(CancelAuthority<K, W, P>),
    /// The supervisor is shutting down.
    Draining(CancelAuthority<K, W, P>),
}
