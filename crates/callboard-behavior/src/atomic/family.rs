//! The facts and effects that all five families share, and the one interpreter of those effects.

use std::fmt::Debug;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use derive_where::derive_where;
use futures_util::FutureExt;

use super::recovery::Preparation;
use super::{ActivationPlan, Name, Supervisable, SupplyWorkers};
use crate::host::{Host, Outcome, Pace, Scope};
use crate::port::Admission;
use crate::{
    ActorId, Behavior, ChildEvent, Effect, Exit, Failure, Fault, Mail, NoResources, Parcel,
    Provides, Reason, Task, Tell,
};

/// The types in which one family differs from another.
pub trait Family:
    Behavior<
        Fact = FamilyFact<Self>,
        Effects = FamilyEffect<Self>,
        Resources: Provides<<<Self as Family>::Child as Behavior>::Resources>,
    >
{
    /// The application's worker.
    type Worker: Supervisable;
    /// The worker's activation.
    type Plan: ActivationPlan;
    /// What it spawns: the worker, or a proxy for it.
    type Child: Behavior;
    /// The name of a place for a worker.
    type Role: Name;
    /// Where replacements come from.
    type Source: SupplyWorkers<Self::Role, Self::Worker, Self::Plan>;
    /// What it says when something goes wrong.
    type Diagnostic: Debug + Send + 'static;
    /// Its own effects: replies, events and reports.
    type Output: Effect<Self>;
}

/// Names one child, or one recovery, of one owner. It is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attempt {
    pub(super) serial: u64,
    /// The position of the role that it is for.
    pub(super) seat: usize,
}

/// What the runtime tells a family.
pub enum FamilyFact<F: Family> {
    /// A step in the life of a child.
    Child(Attempt, ChildEvent<F::Child>),
    /// The end of [`FamilyEffect::Activate`].
    Activated(Attempt, Result<(), Failure>),
    /// A message that a child's mailbox refused.
    Bounced(Attempt, Mail<F::Child>),
    /// The end of [`FamilyEffect::ConfirmExit`].
    ExitConfirmed(Attempt),
    /// The end of [`FamilyEffect::Prepare`].
    Prepared(Box<Preparation<F>>),
    /// A timer has run out.
    Rang(Alarm),
    /// The diagnostic route refused a diagnostic, which is now in custody.
    DiagnosticRefused(Fault),
}

/// What a family sets a timer for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alarm {
    /// A replacement's delay is over.
    Release(Attempt),
    /// The drain has had its time.
    DrainDeadline,
}

/// What a family asks of the runtime.
#[derive_where(Debug; F::Output)]
pub enum FamilyEffect<F: Family> {
    /// Start a child.
    Spawn(Attempt, #[derive_where(skip)] Box<F::Child>),
    /// Send to a child, past the bound of its mailbox. An owner has at most one such message there,
    /// and so is never paused by one child while others need it.
    Send(Attempt, #[derive_where(skip)] Tell<Mail<F::Child>>),
    /// Ask a child to stop.
    Stop(ActorId),
    /// Kill a child.
    Kill(ActorId),
    /// Bring [`FamilyFact::ExitConfirmed`] after the bounces of all earlier sends.
    ConfirmExit(Attempt),
    /// Run a worker's plan.
    Activate(Attempt, #[derive_where(skip)] F::Plan),
    /// Ask the source for replacements.
    Prepare(#[derive_where(skip)] Box<Preparation<F>>),
    /// Set a timer.
    SetAlarm(Duration, Alarm),
    /// Deliver a diagnostic.
    Diagnose(Box<Tell<F::Diagnostic>>),
    /// Hand a value to custody.
    Surrender(Parcel),
    /// Do something that only this family does.
    Output(F::Output),
}

/// In custody: the result of an activation whose worker had already been given up.
#[derive(Debug, PartialEq)]
pub struct LateActivation(pub Result<(), Failure>);

impl<F: Family> FamilyFact<F> {
    /// The child that it is about.
    pub(super) fn subject(&self) -> Option<Attempt> {
        match self {
            FamilyFact::Child(attempt, _)
            | FamilyFact::Activated(attempt, _)
            | FamilyFact::Bounced(attempt, _) => Some(*attempt),
            _ => None,
        }
    }

    /// Packs what is worth keeping, under a type that an application can name.
    pub(super) fn into_parcel(self) -> Parcel {
        match self {
            FamilyFact::Child(_, event) => pack_event(event),
            FamilyFact::Activated(_, result) => Parcel::new(LateActivation(result)),
            FamilyFact::Bounced(_, mail) => F::Child::abandon_mail(mail, Fault::Stopped),
            FamilyFact::Prepared(preparation) => Parcel::new(preparation.into_submissions()),
            FamilyFact::DiagnosticRefused(fault) => Parcel::new(fault),
            FamilyFact::ExitConfirmed(attempt) => Parcel::new(attempt),
            FamilyFact::Rang(alarm) => Parcel::new(alarm),
        }
    }
}

pub(super) fn pack_event<C: Behavior>(event: ChildEvent<C>) -> Parcel {
    match event {
        ChildEvent::Rejected(child, _) => Parcel::new(*child),
        ChildEvent::Reported(report) => Parcel::new(report),
        ChildEvent::Exited(exit) => Parcel::new::<Exit>(exit),
        news => Parcel::new(news),
    }
}

impl<F: Family> Effect<F> for FamilyEffect<F> {
    #[inline(always)]
    fn perform(self, scope: &mut impl Scope<F>) {
        match self {
            FamilyEffect::Output(output) => output.perform(scope),
            FamilyEffect::Send(attempt, Tell { to, message }) => {
                if let Err(bounced) = to.admit(message, Admission::Forced) {
                    bring(scope, FamilyFact::Bounced(attempt, bounced.message));
                }
            }
            rare => rare.perform_rare(scope),
        }
    }
}

impl<F: Family> FamilyEffect<F> {
    /// Kept apart, so that the effects of a job or a command are cheap to inline.
    #[inline(never)]
    fn perform_rare(self, scope: &mut impl Scope<F>) {
        match self {
            FamilyEffect::Output(_) | FamilyEffect::Send(..) => unreachable!("these are not rare"),
            FamilyEffect::Spawn(attempt, child) => {
                let (lift, resources) = (scope.lift(), scope.provide());
                let fact = move |event| lift(FamilyFact::Child(attempt, event));
                scope.host().spawn(*child, resources, None, fact);
            }
            FamilyEffect::Stop(child) => scope.host().stop_child(child, false),
            FamilyEffect::Kill(child) => scope.host().stop_child(child, true),
            FamilyEffect::ConfirmExit(attempt) => bring(scope, FamilyFact::ExitConfirmed(attempt)),
            FamilyEffect::Activate(attempt, plan) => {
                in_background(scope, async move {
                    let activation = AssertUnwindSafe(async { plan.activate().await });
                    let result = activation.catch_unwind().await.map_err(Failure::from_panic);
                    FamilyFact::Activated(attempt, result.flatten())
                });
            }
            FamilyEffect::Prepare(mut preparation) => {
                scope.host().note_restarts(F::Worker::type_name(), preparation.roles().len());
                match preparation.run_now() {
                    true => bring(scope, FamilyFact::Prepared(preparation)),
                    false => in_background(scope, async move {
                        preparation.run().await;
                        FamilyFact::Prepared(preparation)
                    }),
                }
            }
            FamilyEffect::SetAlarm(delay, alarm) => {
                let fact = scope.lift()(FamilyFact::Rang(alarm));
                scope.host().set_timer(None, delay, fact);
            }
            FamilyEffect::Diagnose(tell) => {
                if let Err(bounced) = scope.host().send(tell.to, tell.message) {
                    let reason = Reason::Undelivered(bounced.fault);
                    scope.host().give_custody(reason, Parcel::new(bounced.message));
                    bring(scope, FamilyFact::DiagnosticRefused(bounced.fault));
                }
            }
            FamilyEffect::Surrender(parcel) => {
                scope.host().give_custody(Reason::Surrendered, parcel);
            }
        }
    }
}

/// Brings `fact` after the facts that are already waiting.
pub(super) fn bring<F: Family>(scope: &mut impl Scope<F>, fact: FamilyFact<F>) {
    let fact = scope.lift()(fact);
    scope.host().settle(Outcome::Fact(fact));
}

fn in_background<F: Family>(
    scope: &mut impl Scope<F>,
    work: impl Future<Output = FamilyFact<F>> + Send + 'static,
) {
    let lift = scope.lift();
    let finish = move |fact, ()| Outcome::Fact(lift(fact));
    scope.host().run(Awaited(work), NoResources, Pace::Background, (), finish);
}

struct Awaited<W>(W);

impl<W: Future<Output: Send + 'static> + Send + 'static> Task for Awaited<W> {
    type Uses = NoResources;
    type Output = W::Output;

    fn run(self, _: NoResources) -> impl Future<Output = W::Output> + Send {
        self.0
    }
}
