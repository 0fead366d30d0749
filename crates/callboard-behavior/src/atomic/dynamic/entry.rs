//! The life of one key of a dynamic supervisor.

use super::{
    DynamicDiagnostic, DynamicLifecycle, DynamicOutput, DynamicSupervisor, EntryEvent,
    EntryGeneration, EntryPhase, RetirementCause, UnexpectedExit,
};
use crate::atomic::family::Attempt;
use crate::atomic::owner::Owner;
use crate::atomic::proxy::link::{Link, News, Operation, REFUSED};
use crate::atomic::slots::Slots;
use crate::atomic::{ActivationPlan, Name, StartFailure, Supervisable, WorkerSubmission};
use crate::{Addr, Exit, Mail, Tell};

/// What the entries of one supervisor share.
pub(super) struct Shared<K: Name, W: Supervisable, P: ActivationPlan> {
    pub(super) owner: Owner<DynamicSupervisor<K, W, P>>,
    /// Changes, oldest first, each with its entry.
    pub(super) slots: Slots<(Attempt, Attempt)>,
    pub(super) unexpected_exit: UnexpectedExit,
    pub(super) lifecycle: Addr<DynamicLifecycle<K, W, P>>,
}

pub(super) struct Entry<K: Name, W: Supervisable, P: ActivationPlan> {
    pub(super) key: K,
    pub(super) link: Link<DynamicSupervisor<K, W, P>>,
    /// Its latest start or replacement.
    pub(super) change: Change<W, P>,
    /// Set once its proxy has been asked to stop.
    pub(super) retiring: Option<RetirementCause>,
}

pub(super) struct Change<W, P> {
    pub(super) id: Attempt,
    pub(super) operation: Operation,
    pub(super) state: ChangeState,
    /// Until it goes to the proxy.
    pub(super) submission: Option<WorkerSubmission<W, P>>,
    /// The exit of the worker being replaced, which matters only if the change is withdrawn.
    predecessor_exit: Option<Exit>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ChangeState {
    Open,
    Committed,
    /// It is cancelled, which is published when the proxy is gone.
    Cancelling,
    Cancelled,
    Interrupted,
}

impl<W, P> Change<W, P> {
    pub(super) fn new(id: Attempt, operation: Operation, it: WorkerSubmission<W, P>) -> Self {
        let state = ChangeState::Open;
        Change { id, operation, state, submission: Some(it), predecessor_exit: None }
    }

    fn is_open(&self) -> bool {
        self.state == ChangeState::Open
    }
}

impl<K: Name, W: Supervisable, P: ActivationPlan> Entry<K, W, P> {
    pub(super) fn phase(&self) -> EntryPhase<Mail<W>> {
        match (self.retiring, self.change.state) {
            (Some(RetirementCause::Stopped), _) => EntryPhase::Stopping,
            (Some(RetirementCause::Shutdown), _) => EntryPhase::Draining,
            (Some(_), ChangeState::Cancelling) => EntryPhase::Cancelling,
            (Some(_), _) => EntryPhase::Retiring,
            (None, ChangeState::Open) => match self.change.operation {
                Operation::Replace => EntryPhase::Replacing,
                _ if !self.link.exists() => EntryPhase::CreatingProxy,
                _ if self.link.pending.is_some() => EntryPhase::AwaitingProxyOutcome,
                _ => EntryPhase::WaitingForActivationAuthorization,
            },
            (None, _) => {
                self.link.service().map_or(EntryPhase::Empty, |proxy| EntryPhase::Ready { proxy })
            }
        }
    }

    pub(super) fn line_up(&self, shared: &mut Shared<K, W, P>) {
        if self.change.submission.is_some() {
            shared.slots.wait((self.change.id, self.link.attempt));
        }
    }

    /// Withdraws the open change. Gives the submission back if the proxy does not have it.
    pub(super) fn cancel(
        &mut self,
        shared: &mut Shared<K, W, P>,
    ) -> Option<WorkerSubmission<W, P>> {
        let Some(submission) = self.close_change(shared, ChangeState::Cancelled) else {
            self.change.state = ChangeState::Cancelling;
            self.retire(shared, RetirementCause::Cancelled);
            return None;
        };
        self.publish(shared, EntryEvent::OperationCancelled);
        if self.change.operation == Operation::Install {
            self.retire(shared, RetirementCause::Cancelled);
        } else if let Some(exit) = self.change.predecessor_exit.take() {
            self.lose_worker(shared, exit);
        }
        Some(submission)
    }

    /// Interrupts any open change, and asks the proxy to stop. The first cause counts.
    pub(super) fn retire(&mut self, shared: &mut Shared<K, W, P>, cause: RetirementCause) {
        if self.change.is_open() {
            let submission = self.close_change(shared, ChangeState::Interrupted);
            self.publish(shared, EntryEvent::WorkerChangeInterrupted { submission });
        }
        self.retiring.get_or_insert(cause);
        shared.owner.stop(self.link.attempt);
    }

    pub(super) fn follow(
        &mut self,
        shared: &mut Shared<K, W, P>,
        news: News<DynamicSupervisor<K, W, P>>,
    ) {
        match (news, self.retiring) {
            (News::Unavailable(command, phase), _) => {
                self.publish(shared, EntryEvent::CommandUnavailable { command, phase });
            }
            (News::Gone(exit), retiring) => {
                if retiring.is_none() {
                    self.lose_proxy(shared, exit, None);
                }
                if self.change.state == ChangeState::Cancelling {
                    self.publish(shared, EntryEvent::OperationCancelled);
                }
                let cause = retiring.unwrap_or(RetirementCause::ProxyFailed);
                self.publish(shared, EntryEvent::EntryRetired { cause });
            }
            (News::Refused(unused), Some(_)) => shared.owner.surrender_any(unused),
            (_, Some(_)) | (News::Nothing, _) => {}
            (News::Refused(unused), None) => self.lose_proxy(shared, REFUSED, unused),
            (News::Created, None) => self.line_up(shared),
            (News::Ready(operation, proxy), None) => {
                self.change.state = ChangeState::Committed;
                let event = match operation {
                    Operation::Install => EntryEvent::Started { proxy },
                    Operation::Replace => EntryEvent::Replaced { proxy },
                };
                self.publish(shared, event);
            }
            (News::Failed(operation, failure), None) => {
                self.fail_change(shared, failure, None);
                if operation == Operation::Install {
                    self.retire(shared, RetirementCause::StartFailed);
                }
            }
            (News::WorkerStopped(exit), None) if self.change.is_open() => {
                self.change.predecessor_exit = Some(exit);
            }
            (News::WorkerStopped(exit), None) => self.lose_worker(shared, exit),
        }
    }

    fn lose_worker(&mut self, shared: &mut Shared<K, W, P>, exit: Exit) {
        self.publish(shared, EntryEvent::UnexpectedWorkerStopped { exit });
        if shared.unexpected_exit == UnexpectedExit::Retire {
            self.retire(shared, RetirementCause::WorkerExited);
        }
    }

    fn lose_proxy(
        &mut self,
        shared: &mut Shared<K, W, P>,
        exit: Exit,
        returned: Option<WorkerSubmission<W, P>>,
    ) {
        let failure = match &exit {
            Exit::Refused(fault) => StartFailure::CreationRejected(*fault),
            _ => StartFailure::StoppedBeforeReady(exit.clone()),
        };
        let (key, generation) = (self.key.clone(), self.generation());
        shared.owner.diagnose(DynamicDiagnostic::ProxyFailed { key, generation, exit });
        if self.change.is_open() {
            self.fail_change(shared, failure, returned);
        }
        self.retire(shared, RetirementCause::ProxyFailed);
    }

    fn fail_change(
        &mut self,
        shared: &mut Shared<K, W, P>,
        failure: StartFailure,
        returned: Option<WorkerSubmission<W, P>>,
    ) {
        let submission = self.close_change(shared, ChangeState::Committed).or(returned);
        let event = match self.change.operation {
            Operation::Install => EntryEvent::StartFailed { failure, submission },
            Operation::Replace => EntryEvent::ReplacementFailed { failure, submission },
        };
        self.publish(shared, event);
    }

    fn close_change(
        &mut self,
        shared: &mut Shared<K, W, P>,
        state: ChangeState,
    ) -> Option<WorkerSubmission<W, P>> {
        self.change.state = state;
        shared.slots.leave(&(self.change.id, self.link.attempt));
        self.change.submission.take()
    }

    fn generation(&self) -> EntryGeneration {
        EntryGeneration(self.link.attempt.serial)
    }

    fn publish(&self, shared: &mut Shared<K, W, P>, event: EntryEvent<W, P>) {
        let message =
            DynamicLifecycle { key: self.key.clone(), generation: self.generation(), event };
        shared.owner.output(DynamicOutput::Publish(Tell { to: shared.lifecycle.clone(), message }));
    }
}
