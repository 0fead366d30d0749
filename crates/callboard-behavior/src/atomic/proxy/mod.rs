//! One address for a succession of workers.

pub(super) mod link;
mod protocol;

use derive_where::derive_where;

pub use self::protocol::{
    ProxyControl, ProxyInput, ProxyMail, ProxyOutcome, ProxyPhase, ProxyReport,
};
use super::family::{Attempt, Family, FamilyFact, bring};
use super::owner::{Owner, Rules, Trouble, family_behavior};
use super::worker::{Progress, Worker};
use super::{
    ActivationPlan, ActorDrainPolicy, DiagnosticDisposition, ImmediateActivation, NoSource,
    Supervisable, WorkerSubmission,
};
use crate::host::{Host, Scope};
use crate::port::Admission;
use crate::{Addr, Behavior, Effect, Fault, Mail, Never, Now, Parcel, Report, Tell};

/// Forwards commands to its current worker, so that clients keep one address across replacements.
///
/// Supervisors make their own. To own one directly, spawn it as a child, make a [`ProxyControl`]
/// from its address, and handle its [`ProxyReport`]s. It buffers nothing and restarts nothing.
pub struct StableProxy<W: Supervisable, P: ActivationPlan = ImmediateActivation> {
    owner: Owner<Self>,
    me: Option<Addr<Mail<Self>>>,
    phase: ProxyPhase,
    worker: Option<Worker<Self>>,
    /// The replacement that waits for the old worker's exit.
    successor: Option<WorkerSubmission<W, P>>,
}

/// The effects that only a proxy has.
#[derive_where(Debug)]
pub enum ProxyOutput<W: Supervisable, P: ActivationPlan> {
    /// Pass a command on. A worker with a full mailbox pauses the proxy, and so its clients.
    Forward(Attempt, #[derive_where(skip)] Tell<Mail<W>>),
    /// Tell the parent.
    Report(ProxyReport<W, P>),
    /// Put a shutdown at the back of the proxy's own mailbox.
    ShutDownAfterMail(Addr<Mail<StableProxy<W, P>>>),
}

impl<W: Supervisable, P: ActivationPlan> StableProxy<W, P> {
    /// A proxy with no worker yet.
    pub fn new() -> Self {
        StableProxy {
            // Its parent keeps the deadline, and hears of all trouble in reports.
            owner: Owner::new(
                ActorDrainPolicy::WaitForActorGraph,
                DiagnosticDisposition::Terminate,
            ),
            me: None,
            phase: ProxyPhase::Dormant,
            worker: None,
            successor: None,
        }
    }

    fn report(&mut self, report: ProxyReport<W, P>) {
        self.owner.output(ProxyOutput::Report(report));
    }

    /// Reports the outcome of the pending operation, if there is one, and moves to `next`.
    fn conclude(&mut self, outcome: ProxyOutcome<W, P>, next: ProxyPhase) {
        match self.phase {
            ProxyPhase::Starting => self.report(ProxyReport::Installation(outcome)),
            ProxyPhase::Replacing => self.report(ProxyReport::Replacement(outcome)),
            ProxyPhase::Draining => return,
            ProxyPhase::Dormant | ProxyPhase::Ready | ProxyPhase::Empty => {}
        }
        self.phase = next;
    }

    fn begin(&mut self, phase: ProxyPhase, submission: WorkerSubmission<W, P>) {
        self.phase = phase;
        match &mut self.worker {
            Some(old) => {
                old.dismiss(&mut self.owner);
                self.successor = Some(submission);
            }
            None => self.worker = Some(Worker::spawn(&mut self.owner, 0, submission)),
        }
    }

    fn follow(&mut self, progress: Progress<W>) {
        match progress {
            Progress::Nothing => {}
            Progress::Initialized => {
                if self.worker.as_mut().is_some_and(|worker| worker.activate(&mut self.owner)) {
                    self.follow(Progress::Ready);
                }
            }
            Progress::Ready => self.conclude(ProxyOutcome::Ready, ProxyPhase::Ready),
            Progress::Reported(report) => self.owner.surrender(report),
            Progress::NeverReady(failure) => {
                self.worker = None;
                self.conclude(ProxyOutcome::Failed(failure), ProxyPhase::Empty);
            }
            Progress::Stopped(exit) => {
                self.worker = None;
                self.report(ProxyReport::WorkerStopped(exit));
                if let Some(successor) = self.successor.take() {
                    self.begin(ProxyPhase::Replacing, successor);
                } else if self.phase == ProxyPhase::Ready {
                    self.phase = ProxyPhase::Empty;
                }
            }
        }
    }
}

impl<W: Supervisable, P: ActivationPlan> Default for StableProxy<W, P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<W: Supervisable, P: ActivationPlan> Rules for StableProxy<W, P> {
    fn owner(&mut self) -> &mut Owner<Self> {
        &mut self.owner
    }

    fn start(&mut self, me: Addr<Mail<Self>>) {
        self.me = Some(me);
    }

    #[inline]
    fn command(&mut self, ProxyMail(input): Mail<Self>) {
        let phase = self.phase;
        let rejected = |submission| ProxyOutcome::Rejected { submission, phase };
        match (input, phase) {
            (ProxyInput::Command(command), _) => {
                match self.worker.as_ref().and_then(|it| Some((it.attempt, it.ready()?.clone()))) {
                    Some((attempt, to)) => {
                        self.owner
                            .output(ProxyOutput::Forward(attempt, Tell { to, message: command }));
                    }
                    None => self.report(ProxyReport::Unavailable { command, phase }),
                }
            }
            (ProxyInput::Install(first), ProxyPhase::Dormant) => {
                self.begin(ProxyPhase::Starting, first);
            }
            (ProxyInput::Replace(next), ProxyPhase::Ready | ProxyPhase::Empty) => {
                self.begin(ProxyPhase::Replacing, next);
            }
            (ProxyInput::Install(it), _) => self.report(ProxyReport::Installation(rejected(it))),
            (ProxyInput::Replace(it), _) => self.report(ProxyReport::Replacement(rejected(it))),
            (ProxyInput::Shutdown, _) => self.owner.shut_down(),
        }
    }

    fn fact(&mut self, fact: FamilyFact<Self>, _: &impl Now) -> Result<(), Parcel> {
        let progress = match (fact, &mut self.worker) {
            (FamilyFact::Child(attempt, event), Some(worker)) if worker.attempt == attempt => {
                worker.hear(&mut self.owner, event)?
            }
            (FamilyFact::Activated(attempt, result), Some(worker)) if worker.attempt == attempt => {
                worker.activated(&mut self.owner, result)
            }
            (FamilyFact::Bounced(_, command), _) => {
                self.report(ProxyReport::Unavailable { command, phase: self.phase });
                Progress::Nothing
            }
            (other, _) => return self.owner.stray(other),
        };
        self.follow(progress);
        Ok(())
    }

    /// A request to stop overtakes mail, and commands that were accepted before it are still due.
    fn stop_requested(&mut self) {
        match self.me.take().filter(|_| self.phase == ProxyPhase::Ready) {
            Some(me) => self.owner.output(ProxyOutput::ShutDownAfterMail(me)),
            None => self.owner.shut_down(),
        }
    }

    fn drain(&mut self) {
        let submission = self.successor.take();
        self.conclude(ProxyOutcome::Interrupted { submission }, ProxyPhase::Draining);
        if let Some(worker) = &mut self.worker {
            worker.dismiss(&mut self.owner);
        }
    }

    fn raise(&mut self, trouble: Trouble) {
        if let Trouble::UnexpectedInput(input) = trouble {
            self.report(ProxyReport::Contradiction(input));
        }
    }
}

impl<W: Supervisable, P: ActivationPlan> Family for StableProxy<W, P> {
    type Worker = W;
    type Plan = P;
    type Child = W;
    type Role = ();
    type Source = NoSource;
    type Diagnostic = Never;
    type Output = ProxyOutput<W, P>;
}

impl<W: Supervisable, P: ActivationPlan> Behavior for StableProxy<W, P> {
    type Mail = ProxyMail<Mail<W>, WorkerSubmission<W, P>>;
    type Report = ProxyReport<W, P>;

    family_behavior!(W);

    fn abandon_mail(mail: Self::Mail, fault: Fault) -> Parcel {
        match mail.0 {
            ProxyInput::Command(command) => W::abandon_mail(command, fault),
            ProxyInput::Install(unused) | ProxyInput::Replace(unused) => Parcel::new(unused),
            ProxyInput::Shutdown => Parcel::new(mail),
        }
    }

    fn abandon_state(self) -> Vec<Parcel> {
        let plan = self.worker.and_then(|mut worker| worker.take_unused_plan());
        self.successor.map(Parcel::new).into_iter().chain(plan.map(Parcel::new)).collect()
    }
}

impl<W: Supervisable, P: ActivationPlan> Effect<StableProxy<W, P>> for ProxyOutput<W, P> {
    #[inline]
    fn perform(self, scope: &mut impl Scope<StableProxy<W, P>>) {
        match self {
            ProxyOutput::Forward(attempt, Tell { to, message }) => {
                if let Err(bounced) = scope.host().send(to, message) {
                    bring(scope, FamilyFact::Bounced(attempt, bounced.message));
                }
            }
            ProxyOutput::Report(report) => Report(report).perform(scope),
            // This is refused only by a proxy that is stopping already.
            ProxyOutput::ShutDownAfterMail(me) => {
                drop(me.admit(ProxyMail(ProxyInput::Shutdown), Admission::Forced));
            }
        }
    }
}
