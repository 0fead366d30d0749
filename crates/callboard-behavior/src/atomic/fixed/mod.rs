//! A supervisor with one stable address for each of a fixed set of roles.

mod protocol;
mod supervisor;

pub use self::protocol::{
    CapabilityReply, FixedCommand, FixedDiagnostic, FixedLifecycle, MemberStatus, QueryCapability,
    QueryStatus, RecoveryAdmission,
};
pub use self::supervisor::{FixedOutput, FixedSupervisor};
use super::{
    ActivationPlan, ActivationPolicy, ActorDrainPolicy, ConstructionRejected,
    DiagnosticDisposition, FactoryOutput, InitialWorkerRejection, Name, OrderedRoles, Recovery,
    Supervisable, SupplyWorkers, WorkerSource,
};
use crate::{Acted, Addr, Behavior, Event, Mail, Never, NoResources, Now};

/// What a fixed supervisor does about a role that has failed beyond recovery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureReaction {
    /// Stops that role's proxy, and carries on with the rest, even if none is left.
    RetireMember,
    /// Drains, and exits abnormally, so that its own supervisor can act.
    StopSupervisor,
}

/// The choices of a fixed supervisor, apart from its roles and their first workers.
pub struct FixedPolicy<R, W: Behavior, P, S: WorkerSource<R, W, P>> {
    /// How many workers may be starting at once.
    pub activation: ActivationPolicy,
    /// Which exits are recovered from, and how.
    pub recovery: Recovery<S>,
    /// What follows when a role fails beyond recovery.
    pub reaction: FailureReaction,
    /// How long a shutdown waits.
    pub drain: ActorDrainPolicy,
    /// Where diagnostics go.
    pub diagnostics: DiagnosticDisposition<FixedDiagnostic<R, W, P, S>>,
    /// Where lifecycle events go. With no route, none are made.
    pub lifecycle: Option<Addr<FixedLifecycle<R, Mail<W>>>>,
}

/// Every input of a fixed supervisor whose factory `F` refused a role with `E`.
pub type FixedConstructionRejected<F, R, W, P, E, S> =
    ConstructionRejected<InitialWorkerRejection<F, R, W, P, E>, FixedPolicy<R, W, P, S>>;

/// A fixed supervisor whose workers are yet to be made: see [`fixed`].
#[must_use = "call `build` to get the supervisor"]
pub struct FixedBuilder<
    F,
    R,
    W: Behavior,
    P,
    S: WorkerSource<R, W, P>,
    const PUBLISHES: bool = false,
> {
    factory: F,
    roles: OrderedRoles<R>,
    policy: FixedPolicy<R, W, P, S>,
}

/// Describes a supervisor with one worker for each role. Finish with [`FixedBuilder::build`].
///
/// `factory` makes each role's first worker. Later ones come from the source in `recovery`.
pub fn fixed<F, Out, R, W, P, E, S>(
    factory: F,
    roles: OrderedRoles<R>,
    activation: ActivationPolicy,
    recovery: Recovery<S>,
    reaction: FailureReaction,
    drain: ActorDrainPolicy,
    diagnostics: DiagnosticDisposition<FixedDiagnostic<R, W, P, S>>,
) -> FixedBuilder<F, R, W, P, S>
where
    F: FnMut(&R) -> Out,
    Out: FactoryOutput<W, P, E>,
    R: Name,
    W: Supervisable,
    P: ActivationPlan,
    S: SupplyWorkers<R, W, P>,
{
    let policy =
        FixedPolicy { activation, recovery, reaction, drain, diagnostics, lifecycle: None };
    FixedBuilder { factory, roles, policy }
}

impl<F, R, W, P, S> FixedBuilder<F, R, W, P, S>
where
    R: Name,
    W: Supervisable,
    P: ActivationPlan,
    S: SupplyWorkers<R, W, P>,
{
    /// Publishes lifecycle events to `route`. There is one route, so this can be called once.
    pub fn publish_to(
        self,
        route: Addr<FixedLifecycle<R, Mail<W>>>,
    ) -> FixedBuilder<F, R, W, P, S, true> {
        let FixedBuilder { factory, roles, policy } = self;
        FixedBuilder { factory, roles, policy: FixedPolicy { lifecycle: Some(route), ..policy } }
    }
}

impl<F, R, W, P, S, const PUBLISHES: bool> FixedBuilder<F, R, W, P, S, PUBLISHES>
where
    R: Name,
    W: Supervisable,
    P: ActivationPlan,
    S: SupplyWorkers<R, W, P>,
{
    /// Calls the factory once for each role, in order. If it refuses one, there is no supervisor.
    #[expect(clippy::type_complexity, clippy::result_large_err, reason = "it returns every input")]
    pub fn build<Out: FactoryOutput<W, P, E>, E>(
        self,
    ) -> Result<FixedSupervisor<R, W, P, S>, FixedConstructionRejected<F, R, W, P, E, S>>
    where
        F: FnMut(&R) -> Out,
    {
        self.roles.staff(self.factory, self.policy, FixedSupervisor::new)
    }
}

/// Nothing implements this, so the impl below never applies. It only words the error.
#[diagnostic::on_unimplemented(
    message = "this fixed supervisor has not been built",
    label = "add `.build()?` to make its first workers"
)]
pub trait Built {}

#[doc(hidden)]
impl<F, R, W: Behavior, P, S: WorkerSource<R, W, P>, const PUBLISHES: bool> Behavior
    for FixedBuilder<F, R, W, P, S, PUBLISHES>
where
    Self: Built + Send + 'static,
{
    type Mail = Never;
    type Fact = Never;
    type Effects = Never;
    type Resources = NoResources;
    type Report = Never;

    fn transition(&mut self, _: Event<Never, Never>, _: &impl Now) -> Acted<Self> {
        unreachable!("a builder is never a behaviour")
    }
}
