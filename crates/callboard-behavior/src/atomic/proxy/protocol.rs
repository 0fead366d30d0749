//! What a proxy's owner says to it, and hears from it.

use derive_where::derive_where;

use crate::atomic::{ImmediateActivation, StartFailure, WorkerSubmission};
use crate::{Addr, Behavior, Exit, Includes, Mail, Parcel, Tell};

/// All that a proxy accepts: commands `M` for its worker, and control with submissions `S`.
///
/// Only a [`ProxyControl`] makes the latter.
#[derive(Debug, PartialEq)]
pub struct ProxyMail<M, S>(pub(in crate::atomic) ProxyInput<M, S>);

/// The inside of a [`ProxyMail`].
#[derive(Debug, PartialEq)]
pub enum ProxyInput<M, S> {
    /// From a client.
    Command(M),
    /// See [`ProxyControl::install`].
    Install(S),
    /// See [`ProxyControl::replace`].
    Replace(S),
    /// See [`ProxyControl::shutdown`].
    Shutdown,
}

#[diagnostic::do_not_recommend]
impl<M, S> Includes<M> for ProxyMail<M, S> {
    #[inline]
    fn wrap(command: M) -> Self {
        ProxyMail(ProxyInput::Command(command))
    }

    fn extract(self) -> Option<M> {
        match self.0 {
            ProxyInput::Command(command) => Some(command),
            _ => None,
        }
    }
}

type MailOf<W, P> = ProxyMail<Mail<W>, WorkerSubmission<W, P>>;

/// An owner's hold on its proxy. Each method but `service` builds an effect to return.
#[derive_where(Debug, PartialEq)]
pub struct ProxyControl<W: Behavior, P = ImmediateActivation> {
    proxy: Addr<MailOf<W, P>>,
    service: Addr<Mail<W>>,
}

impl<W: Behavior, P: Send + 'static> ProxyControl<W, P> {
    /// Takes the address from the proxy's `ChildEvent::Created`, which only its parent gets.
    pub fn new(proxy: Addr<MailOf<W, P>>) -> Self {
        ProxyControl { service: proxy.narrow(), proxy }
    }

    /// The address for clients. It outlives any one worker, and takes no control.
    pub fn service(&self) -> Addr<Mail<W>> {
        self.service.clone()
    }

    /// Gives the proxy its first worker. The answer is [`ProxyReport::Installation`].
    pub fn install(&self, submission: WorkerSubmission<W, P>) -> Tell<MailOf<W, P>> {
        self.send(ProxyInput::Install(submission))
    }

    /// Stops the worker, if any, and then starts another. The answer is
    /// [`ProxyReport::Replacement`].
    pub fn replace(&self, submission: WorkerSubmission<W, P>) -> Tell<MailOf<W, P>> {
        self.send(ProxyInput::Replace(submission))
    }

    /// Stops the worker, in any phase, and then the proxy.
    pub fn shutdown(&self) -> Tell<MailOf<W, P>> {
        self.send(ProxyInput::Shutdown)
    }

    fn send(&self, input: ProxyInput<Mail<W>, WorkerSubmission<W, P>>) -> Tell<MailOf<W, P>> {
        Tell { to: self.proxy.clone(), message: ProxyMail(input) }
    }
}

/// Where a proxy is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProxyPhase {
    /// It has had no worker yet.
    Dormant,
    /// Its first worker is on its way to readiness.
    Starting,
    /// It forwards commands.
    Ready,
    /// Its old worker is stopping, or its new one is starting.
    Replacing,
    /// Its worker has exited, or failed to start.
    Empty,
    /// It is shutting down.
    Draining,
}

/// What a proxy tells its parent.
#[derive_where(Debug)]
pub enum ProxyReport<W: Behavior, P = ImmediateActivation> {
    /// The one outcome of an install.
    Installation(ProxyOutcome<W, P>),
    /// The one outcome of a replacement.
    Replacement(ProxyOutcome<W, P>),
    /// A worker that had been ready has exited.
    WorkerStopped(Exit),
    /// A command came when there was no worker to take it. The proxy keeps no copy.
    Unavailable {
        /// The command.
        #[derive_where(skip)]
        command: Mail<W>,
        /// What the proxy was doing.
        phase: ProxyPhase,
    },
    /// A fact that cannot be true came, and was ignored.
    Contradiction(Parcel),
}

/// How an install or a replacement ended.
#[derive_where(Debug)]
pub enum ProxyOutcome<W, P = ImmediateActivation> {
    /// The worker takes commands.
    Ready,
    /// The worker did not start, and the proxy is empty.
    Failed(StartFailure),
    /// The proxy cannot do that in this phase.
    Rejected {
        /// The submission, unused.
        submission: WorkerSubmission<W, P>,
        /// What the proxy was doing.
        phase: ProxyPhase,
    },
    /// The proxy was shut down first.
    Interrupted {
        /// The submission, if its worker was never created.
        submission: Option<WorkerSubmission<W, P>>,
    },
}
