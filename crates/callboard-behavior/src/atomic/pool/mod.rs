//! Pools: workers that their owner gives one job at a time.

mod assignment;
mod bindings;
mod crew;
mod dispatch;
mod fifo;
mod job;
mod keyed;
mod keyed_protocol;
mod protocol;

pub use self::assignment::{
    Assignment, CompleteAfter, Completion, Payload, PoolWorker, assignment,
};
pub use self::fifo::{FifoCommand, FifoConstructionRejected, FifoPool, FifoReply, fifo};
pub use self::job::{Pool, PoolOutput};
pub use self::keyed::{KeyedConstructionRejected, KeyedPolicy, KeyedPool, Selector, keyed};
pub use self::keyed_protocol::{
    Binding, BindingCommand, BindingExpectation, BindingGeneration, BindingRefusal, BindingReply,
    KeyedCommand, KeyedReply,
};
pub use self::protocol::{
    Execute, Interruption, JobId, JobOutcome, PoolDiagnostic, ReturnReason, SubmitRefusal,
    Unfinished,
};
use super::{
    ActivationPolicy, ActorDrainPolicy, BacklogCapacity, DiagnosticDisposition, PoolRecovery,
};

/// The choices that both pools ask for, with a source `S` and diagnostics `D`.
pub struct PoolPolicy<S, D> {
    /// How many workers may be activating at once.
    pub activation: ActivationPolicy,
    /// Which exits are recovered from, and how.
    pub recovery: PoolRecovery<S>,
    /// How many jobs may wait in each queue.
    pub backlog: BacklogCapacity,
    /// What becomes of a job whose worker exits.
    pub interruption: Interruption,
    /// How long a shutdown waits.
    pub drain: ActorDrainPolicy,
    /// Where diagnostics go.
    pub diagnostics: DiagnosticDisposition<D>,
}

/// The items of `Rules` that both pools leave to their crew.
macro_rules! crew_rules {
    () => {
        #[inline]
        fn owner(&mut self) -> &mut $crate::atomic::owner::Owner<Self> {
            &mut self.crew.owner
        }

        fn start(&mut self, _: $crate::Addr<Self::Mail>) {
            self.crew.start();
        }

        fn raise(&mut self, trouble: $crate::atomic::owner::Trouble) {
            self.crew.raise(trouble);
        }

        fn may_bounce(&self, attempt: $crate::atomic::family::Attempt) -> bool {
            self.crew.is_busy(attempt)
        }

        fn give_up(&mut self) {
            self.crew.give_up();
        }
    };
}

use crew_rules;
