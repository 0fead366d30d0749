//! A pool with one queue.

use super::crew::{Crew, Queueing};
use super::job::{Customer, Pool, PoolOutput};
use super::{
    Execute, Interruption, JobId, JobOutcome, Payload, PoolDiagnostic, PoolPolicy, PoolWorker,
    SubmitRefusal, crew_rules,
};
use crate::atomic::family::{Family, FamilyFact};
use crate::atomic::owner::{Rules, family_behavior, includes};
use crate::atomic::{
    ActivationPlan, ActivationPolicy, ActorDrainPolicy, BacklogCapacity, ConstructionRejected,
    DiagnosticDisposition, FactoryOutput, ImmediateActivation, InitialWorkerRejection, Name,
    OrderedRoles, PoolRecovery, SupplyWorkers, WorkerFactory,
};
use crate::{Addr, Behavior, Call, Fault, Never, Now, Parcel};

/// The mail of a FIFO pool whose roles `R` turn jobs `J` into results `O`.
#[derive(Debug)]
pub enum FifoCommand<R, J: Send + 'static, O: Send + 'static> {
    /// Submits a job. The customer hears of its admission, and then of its outcome.
    Submit {
        /// The customer's own number for it, which is echoed and not otherwise used.
        request: u64,
        /// The job.
        payload: J,
        /// The customer.
        reply_to: Addr<FifoReply<R, J, O>>,
    },
    /// See [`Execute`].
    Execute(Call<Execute<J, O>>),
    /// Starts the drain.
    Shutdown,
}

includes! {
    impl [R, J: Send + 'static, O: Send + 'static] FifoCommand<R, J, O> {
        Execute(Call<Execute<J, O>>),
    }
}

/// What a FIFO pool tells a customer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FifoReply<R, J, O> {
    /// The job will have exactly one outcome.
    Accepted {
        /// From the submission.
        request: u64,
        /// The pool's name for the job.
        job: JobId,
    },
    /// The job will not run.
    Rejected {
        /// From the submission.
        request: u64,
        /// The job.
        payload: J,
        /// Why.
        reason: SubmitRefusal,
    },
    /// An accepted job is over.
    Ended(JobOutcome<R, J, O>),
}

impl<R, J, O> From<JobOutcome<R, J, O>> for FifoReply<R, J, O> {
    fn from(outcome: JobOutcome<R, J, O>) -> Self {
        FifoReply::Ended(outcome)
    }
}

/// Gives jobs `J`, oldest first, to whichever of its workers `W` is idle, for results `O`.
///
/// [`fifo`] builds one.
pub struct FifoPool<
    R: Name,
    W: PoolWorker<J, O>,
    J: Payload,
    O: Send + 'static,
    P: ActivationPlan = ImmediateActivation,
    S: SupplyWorkers<R, W, P> = WorkerFactory<R, W, P>,
> {
    crew: Crew<Self>,
}

/// Every input of a FIFO pool whose factory `F` refused a role with `E`.
pub type FifoConstructionRejected<F, R, W, P, E, S> = ConstructionRejected<
    InitialWorkerRejection<F, R, W, P, E>,
    PoolPolicy<S, PoolDiagnostic<R, W, P, S>>,
>;

/// A pool with one worker for each role, and one queue for them all.
///
/// `initial_factory` is called now, once for each role, in order. If it refuses one, there is no
/// pool. Later workers come from the source in `recovery`.
#[expect(clippy::too_many_arguments, reason = "each is a choice of its own, with its own type")]
#[expect(clippy::type_complexity, clippy::result_large_err, reason = "it returns every input")]
pub fn fifo<F, Out, R, W, J, O, P, E, S>(
    initial_factory: F,
    roles: OrderedRoles<R>,
    activation: ActivationPolicy,
    recovery: PoolRecovery<S>,
    backlog: BacklogCapacity,
    interruption: Interruption,
    drain: ActorDrainPolicy,
    diagnostics: DiagnosticDisposition<PoolDiagnostic<R, W, P, S>>,
) -> Result<FifoPool<R, W, J, O, P, S>, FifoConstructionRejected<F, R, W, P, E, S>>
where
    F: FnMut(&R) -> Out,
    Out: FactoryOutput<W, P, E>,
    R: Name,
    W: PoolWorker<J, O>,
    J: Payload,
    O: Send + 'static,
    P: ActivationPlan,
    S: SupplyWorkers<R, W, P>,
{
    let policy = PoolPolicy { activation, recovery, backlog, interruption, drain, diagnostics };
    roles.staff(initial_factory, policy, |roster, policy| FifoPool {
        crew: Crew::new(roster, policy, Queueing::Shared),
    })
}

/// Opens an impl for every FIFO pool.
macro_rules! for_every_pool {
    ($(impl $name:ident { $($items:tt)* })*) => {$(
        impl<R, W, J, O, P, S> $name for FifoPool<R, W, J, O, P, S>
        where
            R: Name,
            W: PoolWorker<J, O>,
            J: Payload,
            O: Send + 'static,
            P: ActivationPlan,
            S: SupplyWorkers<R, W, P>,
        {
            $($items)*
        }
    )*};
}

#[inline]
fn submit<F, R, J, O>(crew: &mut Crew<F>, request: u64, payload: J, customer: Customer<F>)
where
    F: Pool<Role = R, Job = J, Result = O, Key = (), Reply = FifoReply<R, J, O>>,
    J: Payload,
    O: Send + 'static,
{
    let reason = if !crew.owner.is_serving() {
        SubmitRefusal::ShuttingDown
    } else if crew.remaining == 0 {
        SubmitRefusal::NoRecoverableWorkers
    } else if !crew.has_room(0) {
        SubmitRefusal::BacklogFull
    } else {
        return crew.admit(0, payload, customer, |job| FifoReply::Accepted { request, job });
    };
    let rejected = |(), payload| FifoReply::Rejected { request, payload, reason };
    crew.owner.output(customer.refuse((), payload, reason, rejected));
}

for_every_pool! {
    impl Rules {
        crew_rules!();

        #[inline]
        fn command(&mut self, command: Self::Mail) {
            match command {
                FifoCommand::Submit { request, payload, reply_to } => {
                    submit(&mut self.crew, request, payload, Customer::Route(reply_to));
                }
                FifoCommand::Execute(Call { body, reply_to }) => {
                    submit(&mut self.crew, 0, body.payload, Customer::Caller(reply_to));
                }
                FifoCommand::Shutdown => self.crew.owner.shut_down(),
            }
        }

        #[inline]
        fn fact(&mut self, fact: FamilyFact<Self>, now: &impl Now) -> Result<(), Parcel> {
            self.crew.fact(fact, now)
        }

        fn drain(&mut self) {
            self.crew.drain();
        }
    }

    impl Family {
        type Worker = W;
        type Plan = P;
        type Child = W;
        type Role = R;
        type Source = S;
        type Diagnostic = PoolDiagnostic<R, W, P, S>;
        type Output = PoolOutput<Self>;
    }

    impl Pool {
        type Job = J;
        type Result = O;
        type Key = ();
        type BoundKey = Never;
        type Reply = FifoReply<R, J, O>;
        type BindingAnswer = Never;
    }

    impl Behavior {
        type Mail = FifoCommand<R, J, O>;
        type Report = Never;

        family_behavior!(W);

        fn abandon_mail(mail: Self::Mail, fault: Fault) -> Parcel {
            match mail {
                FifoCommand::Execute(call) => Parcel::new(call.refuse(fault)),
                mail => Parcel::new(mail),
            }
        }

        fn abandon_state(self) -> Vec<Parcel> {
            self.crew.into_parcels()
        }
    }
}
