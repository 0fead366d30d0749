//! The choices that more than one family asks for.

use std::num::NonZeroUsize;
use std::time::Duration;

use derive_where::derive_where;

use crate::Addr;

/// A limit that has to be positive was given as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the limit must be at least 1")]
pub struct ZeroCapacity;

macro_rules! positive_limits {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(NonZeroUsize);

        impl $name {
            /// The limit, unless it is zero.
            pub fn new(limit: usize) -> Result<Self, ZeroCapacity> {
                NonZeroUsize::new(limit).map(Self).ok_or(ZeroCapacity)
            }

            /// The limit as a number.
            pub fn get(self) -> usize {
                self.0.get()
            }
        }
    )*};
}

positive_limits! {
    /// How many of an owner's workers may be on their way to readiness at once.
    ActivationPolicy;
    /// How many keys a dynamic supervisor holds.
    EntryCapacity;
    /// How many keys a keyed pool binds to roles.
    BindingCapacity;
}

/// How many jobs may wait in one queue. At zero, a job is accepted only by an idle worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BacklogCapacity(usize);

impl BacklogCapacity {
    /// Room for `jobs` waiting jobs.
    pub fn new(jobs: usize) -> Self {
        BacklogCapacity(jobs)
    }

    /// The limit as a number.
    pub fn get(self) -> usize {
        self.0
    }
}

/// How long an owner that is shutting down waits for its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActorDrainPolicy {
    /// Until they have all exited, however long that takes.
    WaitForActorGraph,
    /// Until a deadline, at which they are killed. The system still waits for their activations.
    RetireActorGraphAfter {
        /// Counted from the start of the drain.
        deadline: Duration,
    },
}

/// What an owner does with a diagnostic `D`.
#[derive_where(Clone, Debug, PartialEq)]
pub enum DiagnosticDisposition<D> {
    /// Sends it here and carries on. If the send is refused, the owner acts as for `Terminate`.
    DeliverTo(Addr<D>),
    /// Hands it to custody, drains, and exits abnormally.
    Terminate,
}
