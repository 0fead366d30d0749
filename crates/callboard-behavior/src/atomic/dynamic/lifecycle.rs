//! What a dynamic supervisor publishes.

use derive_where::derive_where;

use crate::atomic::{ImmediateActivation, ProxyPhase, StartFailure, WorkerSubmission};
use crate::{Addr, Behavior, Exit, Mail, Parcel};

/// Tells apart the entries that have had one key. A later entry has a greater generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryGeneration(pub(super) u64);

/// An event in the life of one entry.
#[derive_where(Debug; K)]
pub struct DynamicLifecycle<K, W: Behavior, P = ImmediateActivation> {
    /// The entry's key.
    pub key: K,
    /// Which of that key's entries it is.
    pub generation: EntryGeneration,
    /// What happened.
    pub event: EntryEvent<W, P>,
}

/// What happened to an entry. Each admitted start or replacement ends in one of the first six.
#[derive_where(Debug)]
pub enum EntryEvent<W: Behavior, P = ImmediateActivation> {
    /// Its first worker is ready.
    Started {
        /// Its address, which stays the same across replacements.
        proxy: Addr<Mail<W>>,
    },
    /// Its first worker never became ready, and the entry retires.
    StartFailed {
        /// Why.
        failure: StartFailure,
        /// The submission, if the proxy never took it.
        submission: Option<WorkerSubmission<W, P>>,
    },
    /// Its new worker is ready.
    Replaced {
        /// The same address as before.
        proxy: Addr<Mail<W>>,
    },
    /// Its new worker never became ready. The old one does not come back.
    ReplacementFailed {
        /// Why.
        failure: StartFailure,
        /// The submission, if the proxy never took it.
        submission: Option<WorkerSubmission<W, P>>,
    },
    /// A cancellation is complete.
    OperationCancelled,
    /// A stop or the drain ended a change.
    WorkerChangeInterrupted {
        /// The submission, if it was never sent to the proxy.
        submission: Option<WorkerSubmission<W, P>>,
    },
    /// Its ready worker exited unasked. Nothing restarts it.
    UnexpectedWorkerStopped {
        /// How the worker ended.
        exit: Exit,
    },
    /// A command reached it when it had no ready worker.
    CommandUnavailable {
        /// The command, which will not be delivered unless it is sent again.
        #[derive_where(skip)]
        command: Mail<W>,
        /// What its proxy was doing.
        phase: ProxyPhase,
    },
    /// It is gone, and its key and capacity are free.
    EntryRetired {
        /// Why.
        cause: RetirementCause,
    },
}

/// Why an entry was retired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RetirementCause {
    /// It was stopped.
    Stopped,
    /// Its first worker never became ready.
    StartFailed,
    /// A change was cancelled.
    Cancelled,
    /// Its worker exited, under [`UnexpectedExit::Retire`](super::UnexpectedExit::Retire).
    WorkerExited,
    /// Its proxy failed.
    ProxyFailed,
    /// The supervisor shut down.
    Shutdown,
}

/// What goes wrong in a dynamic supervisor with keys `K`. Trouble with a worker is a lifecycle event.
#[derive(Debug)]
pub enum DynamicDiagnostic<K> {
    /// A proxy died, could not be created, or refused an operation.
    ProxyFailed {
        /// Its entry's key.
        key: K,
        /// Its entry's generation.
        generation: EntryGeneration,
        /// How it ended.
        exit: Exit,
    },
    /// A duplicate, foreign or out-of-phase fact was ignored.
    UnexpectedInput(Parcel),
    /// The drain's deadline passed.
    ForcedRetirement {
        /// How many proxies were killed.
        children: usize,
    },
}
