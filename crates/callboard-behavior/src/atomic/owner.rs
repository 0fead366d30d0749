//! What every family does as an owner: keep track of children, raise diagnostics, and drain.

use std::collections::BTreeSet;
use std::mem;

use super::family::{Alarm, Attempt, Family, FamilyEffect, FamilyFact};
use super::{ActorDrainPolicy, DiagnosticDisposition};
use crate::brood::Brood;
use crate::{
    Acted, Actions, ActorId, Addr, ChildEvent, Event, Exit, Failure, Mail, Now, Parcel, Tell,
    Verdict,
};

/// The decisions that are a family's own. [`step`] makes the rest.
pub(super) trait Rules: Family {
    fn owner(&mut self) -> &mut Owner<Self>;

    fn start(&mut self, me: Addr<Mail<Self>>);

    fn command(&mut self, command: Mail<Self>);

    /// Takes a fact that agrees with the owner's records, or gives it back as unexpected.
    fn fact(&mut self, fact: FamilyFact<Self>, now: &impl Now) -> Result<(), Parcel>;

    /// Gives up all that has not begun, and asks the children to stop. It is called once.
    fn drain(&mut self);

    fn raise(&mut self, trouble: Trouble);

    fn stop_requested(&mut self) {
        self.owner().shut_down();
    }

    /// Whether the meaning of this child's exit depends on a bounce that may still be on its way.
    fn may_bounce(&self, _: Attempt) -> bool {
        false
    }

    /// Gives up what [`Rules::drain`] was waiting for.
    fn give_up(&mut self) {}
}

/// The diagnostics that are the same in every family.
pub(super) enum Trouble {
    UnexpectedInput(Parcel),
    ForcedRetirement(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Serving,
    /// The drain begins at the end of this step.
    Closing,
    Draining,
    /// No child is left. Mail that was already queued is being refused.
    Drained,
    Forced,
}

#[derive(Default)]
struct Child {
    /// Known once it has been created.
    id: Option<ActorId>,
    asked_to_stop: bool,
    unconfirmed_exit: Option<Exit>,
}

pub(super) struct Owner<F: Family> {
    /// The effects of the step under way.
    actions: Actions<FamilyEffect<F>>,
    children: Brood<Attempt, Child>,
    /// Plans that are running, which may outlast their workers.
    activations: BTreeSet<Attempt>,
    serial: u64,
    stage: Stage,
    /// The first reason to exit abnormally.
    failure: Option<Failure>,
    drain: ActorDrainPolicy,
    diagnostics: DiagnosticDisposition<F::Diagnostic>,
}

impl<F: Family> Owner<F> {
    pub(super) fn new(
        drain: ActorDrainPolicy,
        diagnostics: DiagnosticDisposition<F::Diagnostic>,
    ) -> Self {
        Owner {
            actions: Actions::cont(),
            children: Brood::default(),
            activations: BTreeSet::new(),
            serial: 0,
            stage: Stage::Serving,
            failure: None,
            drain,
            diagnostics,
        }
    }

    #[inline]
    pub(super) fn is_serving(&self) -> bool {
        self.stage == Stage::Serving
    }

    #[inline]
    pub(super) fn emit(&mut self, effect: FamilyEffect<F>) {
        self.actions.push(effect);
    }

    #[inline]
    pub(super) fn output(&mut self, output: F::Output) {
        self.emit(FamilyEffect::Output(output));
    }

    pub(super) fn surrender(&mut self, value: impl Send + 'static) {
        self.emit(FamilyEffect::Surrender(Parcel::new(value)));
    }

    pub(super) fn surrender_any(&mut self, value: Option<impl Send + 'static>) {
        value.into_iter().for_each(|value| self.surrender(value));
    }

    /// Hands custody the result of work that has been given up.
    pub(super) fn late(&mut self, fact: FamilyFact<F>) {
        self.emit(FamilyEffect::Surrender(fact.into_parcel()));
    }

    /// Takes a fact about no live child. A bounce or an activation can outlast its child, and any
    /// other such fact is unexpected.
    pub(super) fn stray(&mut self, fact: FamilyFact<F>) -> Result<(), Parcel> {
        if !matches!(fact, FamilyFact::Bounced(..) | FamilyFact::Activated(..)) {
            return Err(fact.into_parcel());
        }
        self.late(fact);
        Ok(())
    }

    pub(super) fn attempt(&mut self, seat: usize) -> Attempt {
        self.serial += 1;
        Attempt { serial: self.serial, seat }
    }

    pub(super) fn spawn(&mut self, attempt: Attempt, child: F::Child) {
        self.children.push(attempt, Child::default());
        self.emit(FamilyEffect::Spawn(attempt, Box::new(child)));
    }

    pub(super) fn activate(&mut self, attempt: Attempt, plan: F::Plan) {
        self.activations.insert(attempt);
        self.emit(FamilyEffect::Activate(attempt, plan));
    }

    /// Asks a child to stop: once, and not before it exists.
    pub(super) fn stop(&mut self, attempt: Attempt) {
        if let Some(child) = self.children.get_mut(&attempt)
            && !mem::replace(&mut child.asked_to_stop, true)
            && let (Some(id), None) = (child.id, &child.unconfirmed_exit)
        {
            self.emit(FamilyEffect::Stop(id));
        }
    }

    /// Raises a diagnostic about something that went wrong.
    pub(super) fn diagnose(&mut self, diagnostic: F::Diagnostic) {
        if self.diagnostics == DiagnosticDisposition::Terminate {
            self.fail(format!("{diagnostic:?}"));
        }
        self.notify(diagnostic);
    }

    /// Raises a diagnostic that is no reason to stop.
    pub(super) fn notify(&mut self, message: F::Diagnostic) {
        match &self.diagnostics {
            DiagnosticDisposition::DeliverTo(route) => {
                self.emit(FamilyEffect::Diagnose(Box::new(Tell { to: route.clone(), message })));
            }
            DiagnosticDisposition::Terminate => self.surrender(message),
        }
    }

    pub(super) fn shut_down(&mut self) {
        if self.is_serving() {
            self.stage = Stage::Closing;
        }
    }

    /// Shuts down, and makes the exit abnormal.
    pub(super) fn fail(&mut self, cause: String) {
        self.failure.get_or_insert_with(|| Failure::new(cause));
        self.shut_down();
    }

    /// Enters a child's creation or end in the records. Returns whether it could happen now.
    #[inline]
    fn record(&mut self, attempt: Attempt, event: &ChildEvent<F::Child>) -> bool {
        if matches!(event, ChildEvent::Started { .. } | ChildEvent::Reported(_)) {
            return true;
        }
        let Some(child) = self.children.get_mut(&attempt) else { return false };
        match (event, child.id, &child.unconfirmed_exit) {
            (ChildEvent::Created(addr), None, _) => {
                child.id = Some(addr.id());
                if child.asked_to_stop {
                    self.emit(FamilyEffect::Stop(addr.id()));
                }
            }
            (ChildEvent::Rejected(..), None, _) | (ChildEvent::Exited(_), Some(_), None) => {
                self.children.remove(&attempt);
            }
            _ => return false,
        }
        true
    }

    /// Puts off an exit until [`FamilyFact::ExitConfirmed`], or gives it back if one is put off.
    fn doubt_exit(&mut self, attempt: Attempt, exit: Exit) -> Result<(), Parcel> {
        match self.children.get_mut(&attempt) {
            Some(Child { unconfirmed_exit: slot @ None, .. }) => *slot = Some(exit),
            _ => return Err(Parcel::new(exit)),
        }
        self.emit(FamilyEffect::ConfirmExit(attempt));
        Ok(())
    }

    fn conclude(&mut self, stage: Stage, verdict: Verdict) {
        self.stage = stage;
        self.actions = mem::replace(&mut self.actions, Actions::cont()).with_verdict(verdict);
    }
}

/// One turn of any family.
#[inline]
pub(super) fn step<F: Rules>(
    family: &mut F,
    event: Event<Mail<F>, FamilyFact<F>>,
    now: &impl Now,
) -> Acted<F> {
    match event {
        Event::Start(me) => family.start(me),
        Event::Mail(command) => family.command(command),
        Event::Fact(fact) => {
            if let Err(input) = hear(family, fact, now) {
                family.raise(Trouble::UnexpectedInput(input));
            }
        }
        Event::StopRequested => family.stop_requested(),
        // A failed turn has no effects, so the failure waits for a turn that needs none.
        Event::Stopping => family.owner().failure.clone().map_or(Ok(()), Err)?,
    }
    if !family.owner().is_serving() {
        advance_drain(family);
    }
    Ok(mem::replace(&mut family.owner().actions, Actions::cont()))
}

#[inline]
fn hear<F: Rules>(family: &mut F, fact: FamilyFact<F>, now: &impl Now) -> Result<(), Parcel> {
    let fact = match fact {
        FamilyFact::DiagnosticRefused(fault) => {
            family.owner().fail(format!("a diagnostic could not be delivered: {fault}"));
            return Ok(());
        }
        FamilyFact::Rang(Alarm::DrainDeadline) => {
            force(family);
            return Ok(());
        }
        late if family.owner().stage == Stage::Forced => {
            let holds_nothing = matches!(
                late,
                FamilyFact::Rang(_)
                    | FamilyFact::ExitConfirmed(_)
                    | FamilyFact::Child(
                        _,
                        ChildEvent::Created(_) | ChildEvent::Started { .. } | ChildEvent::Exited(_)
                    )
            );
            if !holds_nothing {
                family.owner().late(late);
            }
            return Ok(());
        }
        FamilyFact::Child(attempt, ChildEvent::Exited(exit)) if family.may_bounce(attempt) => {
            return family.owner().doubt_exit(attempt, exit);
        }
        FamilyFact::ExitConfirmed(attempt) => {
            let child = family.owner().children.get_mut(&attempt);
            let exit = child.and_then(|child| child.unconfirmed_exit.take());
            let exit = exit.ok_or_else(|| Parcel::new(attempt))?;
            FamilyFact::Child(attempt, ChildEvent::Exited(exit))
        }
        fact => fact,
    };
    let agrees = match &fact {
        FamilyFact::Child(attempt, event) => family.owner().record(*attempt, event),
        FamilyFact::Activated(attempt, _) => family.owner().activations.remove(attempt),
        _ => true,
    };
    if agrees { family.fact(fact, now) } else { Err(fact.into_parcel()) }
}

#[cold]
fn advance_drain<F: Rules>(family: &mut F) {
    if family.owner().stage == Stage::Closing {
        family.owner().stage = Stage::Draining;
        family.drain();
        let owner = family.owner();
        if let ActorDrainPolicy::RetireActorGraphAfter { deadline } = owner.drain {
            owner.emit(FamilyEffect::SetAlarm(deadline, Alarm::DrainDeadline));
        }
    }
    let owner = family.owner();
    if owner.stage == Stage::Draining && owner.children.is_empty() {
        owner.conclude(Stage::Drained, Verdict::Finish);
    }
}

#[cold]
fn force<F: Rules>(family: &mut F) {
    let owner = family.owner();
    if !matches!(owner.stage, Stage::Draining | Stage::Drained) {
        return;
    }
    let children = mem::take(&mut owner.children);
    family.give_up();
    if !children.is_empty() {
        family.raise(Trouble::ForcedRetirement(children.youngest_first().count()));
    }
    let owner = family.owner();
    for id in children.youngest_first().filter_map(|child| child.id) {
        owner.emit(FamilyEffect::Kill(id));
    }
    owner.conclude(Stage::Forced, Verdict::Stop);
}

/// The items of `Behavior` that are the same in every family.
macro_rules! family_behavior {
    ($worker:ident) => {
        type Fact = $crate::atomic::family::FamilyFact<Self>;
        type Effects = $crate::atomic::family::FamilyEffect<Self>;
        type Resources = $worker::Resources;

        #[inline]
        fn transition(
            &mut self,
            event: $crate::Event<Self::Mail, Self::Fact>,
            now: &impl $crate::Now,
        ) -> $crate::Acted<Self> {
            $crate::atomic::owner::step(self, event, now)
        }

        fn abandon_fact(fact: Self::Fact) -> $crate::Parcel {
            fact.into_parcel()
        }
    };
}

/// `Includes` for each variant of a family's mail that holds one type.
macro_rules! includes {
    (impl $parameters:tt $mail:ty { $($variant:ident($case:ty)),* $(,)? }) => {
        $($crate::atomic::owner::includes!(@case $parameters $mail, $variant, $case);)*
    };
    (@case [$($parameters:tt)*] $mail:ty, $variant:ident, $case:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($parameters)*> $crate::Includes<$case> for $mail {
            #[inline]
            fn wrap(case: $case) -> Self {
                Self::$variant(case)
            }

            fn extract(self) -> Option<$case> {
                match self {
                    Self::$variant(case) => Some(case),
                    _ => None,
                }
            }
        }
    };
}

pub(super) use {family_behavior, includes};
