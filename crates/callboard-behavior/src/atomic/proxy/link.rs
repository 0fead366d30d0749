//! A supervisor's side of one proxy.

use std::mem;

use super::{
    ProxyControl, ProxyInput, ProxyMail, ProxyOutcome, ProxyPhase, ProxyReport, StableProxy,
};
use crate::atomic::StartFailure;
use crate::atomic::family::{Attempt, Family, FamilyEffect, FamilyFact};
use crate::atomic::owner::Owner;
use crate::atomic::recovery::Submission;
use crate::atomic::slots::Slots;
use crate::{Addr, ChildEvent, Exit, Fault, Mail, Parcel};

/// A family whose children are proxies.
pub(in crate::atomic) trait Supervisor:
    Family<Child = StableProxy<<Self as Family>::Worker, <Self as Family>::Plan>>
{
}

impl<F: Family<Child = StableProxy<<F as Family>::Worker, <F as Family>::Plan>>> Supervisor for F {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::atomic) enum Operation {
    Install,
    Replace,
}

pub(in crate::atomic) struct Link<F: Family> {
    pub(in crate::atomic) attempt: Attempt,
    /// While the proxy exists.
    control: Option<ProxyControl<F::Worker, F::Plan>>,
    /// The operation that has no outcome yet. It holds a slot.
    pub(in crate::atomic) pending: Option<Operation>,
    installed: bool,
    /// Whether the proxy's worker was ready when last heard of.
    pub(in crate::atomic) has_worker: bool,
}

/// What a fact meant for a link.
pub(in crate::atomic) enum News<F: Family> {
    Nothing,
    Created,
    Ready(Operation, Addr<Mail<F::Worker>>),
    Failed(Operation, StartFailure),
    /// The proxy would not do as it was told, so it is stopping or broken.
    Refused(Option<Submission<F>>),
    WorkerStopped(Exit),
    Unavailable(Mail<F::Worker>, ProxyPhase),
    /// The proxy has exited, or was never created.
    Gone(Exit),
}

impl<F: Supervisor> Link<F> {
    pub(in crate::atomic) fn new(attempt: Attempt) -> Self {
        Link { attempt, control: None, pending: None, installed: false, has_worker: false }
    }

    pub(in crate::atomic) fn exists(&self) -> bool {
        self.control.is_some()
    }

    /// The address for clients, if there is a ready worker behind it.
    pub(in crate::atomic) fn service(&self) -> Option<Addr<Mail<F::Worker>>> {
        self.control.as_ref().filter(|_| self.has_worker).map(ProxyControl::service)
    }

    /// Installs the first submission, and replaces with any later one. The caller has taken a slot.
    pub(in crate::atomic) fn send(&mut self, owner: &mut Owner<F>, submission: Submission<F>) {
        let control = self.control.as_ref().expect("only a proxy that exists waits for a slot");
        let (operation, tell) = match mem::replace(&mut self.installed, true) {
            false => (Operation::Install, control.install(submission)),
            true => (Operation::Replace, control.replace(submission)),
        };
        self.pending = Some(operation);
        owner.emit(FamilyEffect::Send(self.attempt, tell));
    }

    /// Takes a fact about this proxy, and frees the slot of an operation that it ends.
    pub(in crate::atomic) fn hear(
        &mut self,
        fact: FamilyFact<F>,
        slots: &mut Slots<impl Ord>,
    ) -> Result<News<F>, Parcel> {
        let news = match fact {
            FamilyFact::Child(_, ChildEvent::Created(proxy)) => {
                self.control = Some(ProxyControl::new(proxy));
                return Ok(News::Created);
            }
            FamilyFact::Child(_, ChildEvent::Started { .. }) => return Ok(News::Nothing),
            FamilyFact::Child(_, ChildEvent::Reported(report)) => self.read(report)?,
            FamilyFact::Child(_, ChildEvent::Rejected(_, fault)) => {
                News::Gone(Exit::Refused(fault))
            }
            FamilyFact::Child(_, ChildEvent::Exited(exit)) => {
                self.control = None;
                self.has_worker = false;
                News::Gone(exit)
            }
            FamilyFact::Bounced(
                _,
                ProxyMail(ProxyInput::Install(it) | ProxyInput::Replace(it)),
            ) if self.pending.is_some() => News::Refused(Some(it)),
            other => return Err(other.into_parcel()),
        };
        if !matches!(news, News::WorkerStopped(_) | News::Unavailable(..))
            && self.pending.take().is_some()
        {
            slots.release();
        }
        Ok(news)
    }

    fn read(&mut self, report: ProxyReport<F::Worker, F::Plan>) -> Result<News<F>, Parcel> {
        let (operation, outcome, control) = match (report, self.pending, &self.control) {
            (ProxyReport::Installation(outcome), Some(it @ Operation::Install), Some(control))
            | (ProxyReport::Replacement(outcome), Some(it @ Operation::Replace), Some(control)) => {
                (it, outcome, control)
            }
            (ProxyReport::WorkerStopped(exit), ..) if self.has_worker => {
                self.has_worker = false;
                return Ok(News::WorkerStopped(exit));
            }
            (ProxyReport::Unavailable { command, phase }, ..) => {
                return Ok(News::Unavailable(command, phase));
            }
            (ProxyReport::Contradiction(input), ..) => return Err(input),
            (other, ..) => return Err(Parcel::new(other)),
        };
        Ok(match outcome {
            ProxyOutcome::Ready => {
                self.has_worker = true;
                News::Ready(operation, control.service())
            }
            ProxyOutcome::Failed(failure) => News::Failed(operation, failure),
            ProxyOutcome::Rejected { submission, .. } => News::Refused(Some(submission)),
            ProxyOutcome::Interrupted { submission } => News::Refused(submission),
        })
    }
}

/// How a proxy that refuses an operation appears in a diagnostic.
pub(in crate::atomic) const REFUSED: Exit = Exit::Refused(Fault::Stopped);
