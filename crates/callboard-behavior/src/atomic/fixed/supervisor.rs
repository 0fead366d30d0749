use std::collections::BTreeMap;

use derive_where::derive_where;

use super::{
    CapabilityReply, FailureReaction, FixedCommand, FixedDiagnostic, FixedLifecycle, FixedPolicy,
    MemberStatus, QueryCapability, QueryStatus, RecoveryAdmission,
};
use crate::atomic::family::{Alarm, Family, FamilyFact};
use crate::atomic::owner::{Owner, Rules, Trouble, family_behavior};
use crate::atomic::proxy::link::{Link, News, Operation, REFUSED};
use crate::atomic::recovery::{Decision, Preparation, Recoveries};
use crate::atomic::roles::{Roster, seats_of};
use crate::atomic::slots::Slots;
use crate::atomic::{
    ActivationPlan, ImmediateActivation, Name, ProxyPhase, StableProxy, StartFailure, Strategy,
    Supervisable, SupplyWorkers, WorkerFactory, WorkerSubmission,
};
use crate::host::Scope;
use crate::{Addr, Behavior, Effect, Exit, Fault, Mail, Never, Now, Parcel, Reply, Tell};

/// Keeps one worker `W` running for each role `R`, behind an address that survives restarts.
///
/// [`fixed`](super::fixed) builds one.
pub struct FixedSupervisor<
    R: Name,
    W: Supervisable,
    P: ActivationPlan = ImmediateActivation,
    S: SupplyWorkers<R, W, P> = WorkerFactory<R, W, P>,
> {
    owner: Owner<Self>,
    members: Vec<Member<Self>>,
    seats: BTreeMap<R, usize>,
    slots: Slots<usize>,
    recoveries: Recoveries<Self>,
    strategy: Strategy,
    reaction: FailureReaction,
    lifecycle: Option<Addr<FixedLifecycle<R, Mail<W>>>>,
}

struct Member<F: Family> {
    role: F::Role,
    link: Link<F>,
    standing: Standing,
    /// Its first worker, until that is sent.
    first: Option<WorkerSubmission<F::Worker, F::Plan>>,
    /// Whether the exit that waits for a decision was that of a ready worker.
    lost_ready_worker: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Active,
    /// Its proxy is stopping because the role failed.
    Retiring,
    /// Its proxy is stopping because the supervisor is.
    Draining,
    Retired,
}

/// The effects that only a fixed supervisor has.
#[derive_where(Debug, PartialEq; M)]
pub enum FixedOutput<R: Name, M: Send + 'static> {
    /// Answer a status query.
    Status(Reply<QueryStatus<R, M>>),
    /// Answer a capability query.
    Capability(Reply<QueryCapability<R, M>>),
    /// Publish an event.
    Publish(Tell<FixedLifecycle<R, M>>),
}

impl<B: Behavior, R: Name, M: Send + 'static> Effect<B> for FixedOutput<R, M> {
    fn perform(self, scope: &mut impl Scope<B>) {
        match self {
            FixedOutput::Status(reply) => reply.perform(scope),
            FixedOutput::Capability(reply) => reply.perform(scope),
            FixedOutput::Publish(event) => event.perform(scope),
        }
    }
}

impl<F: Family> Member<F> {
    /// Whether a recovery that selects this role gives it a new worker.
    fn can_restart(&self, recoveries: &Recoveries<F>) -> bool {
        let seat = self.link.attempt.seat;
        self.standing == Standing::Active
            && !recoveries.holds_replacement(seat)
            && (self.link.has_worker
                || self.link.pending.is_some()
                || recoveries.is_undecided(seat))
    }
}

impl<R: Name, W: Supervisable, P: ActivationPlan, S: SupplyWorkers<R, W, P>>
    FixedSupervisor<R, W, P, S>
{
    pub(super) fn new(roster: Roster<R, W, P>, policy: FixedPolicy<R, W, P, S>) -> Self {
        let mut owner = Owner::new(policy.drain, policy.diagnostics);
        let seats = seats_of(&roster);
        let member = |(seat, (role, first))| Member {
            role,
            link: Link::new(owner.attempt(seat)),
            standing: Standing::Active,
            first: Some(first),
            lost_ready_worker: false,
        };
        FixedSupervisor {
            members: roster.into_iter().enumerate().map(member).collect(),
            owner,
            slots: Slots::new(policy.activation),
            strategy: policy.recovery.strategy,
            recoveries: Recoveries::new(policy.recovery, seats.len()),
            seats,
            reaction: policy.reaction,
            lifecycle: policy.lifecycle,
        }
    }

    fn role(&self, seat: usize) -> R {
        self.members[seat].role.clone()
    }

    fn status(&self, seat: usize) -> MemberStatus<Mail<W>> {
        let Member { link, standing, first, .. } = &self.members[seat];
        match standing {
            Standing::Retired => MemberStatus::Retired,
            Standing::Retiring | Standing::Draining => MemberStatus::Stopping,
            _ if !link.exists() => MemberStatus::CreatingProxy,
            _ if first.is_some() => MemberStatus::WaitingForActivationAuthorization,
            _ if self.recoveries.is_undecided(seat) || self.recoveries.holds_replacement(seat) => {
                MemberStatus::Recovering
            }
            _ if link.pending.is_some() => MemberStatus::AwaitingProxyOutcome,
            _ => link.service().map_or(MemberStatus::Empty, |proxy| MemberStatus::Ready { proxy }),
        }
    }

    fn publish(&mut self, seat: usize, event: impl FnOnce(R) -> FixedLifecycle<R, Mail<W>>) {
        if let Some(route) = &self.lifecycle {
            let tell = Tell { to: route.clone(), message: event(self.role(seat)) };
            self.owner.output(FixedOutput::Publish(tell));
        }
    }

    fn follow(&mut self, seat: usize, news: News<Self>, now: &impl Now) {
        match (news, self.members[seat].standing) {
            (News::Unavailable(command, phase), _) => self.return_command(seat, command, phase),
            (News::Gone(exit), standing) => {
                if standing == Standing::Active {
                    self.fail(seat, FixedDiagnostic::ProxyFailed { role: self.role(seat), exit });
                }
                let standing = &mut self.members[seat].standing;
                if std::mem::replace(standing, Standing::Retired) == Standing::Retiring {
                    self.publish(seat, |role| FixedLifecycle::MemberRetired { role });
                }
            }
            (News::Refused(unused), standing) => {
                self.owner.surrender_any(unused);
                if standing == Standing::Active {
                    let role = self.role(seat);
                    self.fail(seat, FixedDiagnostic::ProxyFailed { role, exit: REFUSED });
                }
            }
            (News::Ready(operation, proxy), Standing::Active) => {
                self.recoveries.note_ready(seat, now);
                self.publish(seat, |role| match operation {
                    Operation::Install => FixedLifecycle::Started { role, proxy },
                    Operation::Replace => FixedLifecycle::Restarted { role, proxy },
                });
            }
            (News::Failed(operation, failure), Standing::Active) => {
                self.start_failed(seat, operation, failure);
            }
            (News::WorkerStopped(exit), Standing::Active) => self.worker_stopped(seat, exit, now),
            _ => {}
        }
        self.line_up(seat);
    }

    fn return_command(&mut self, seat: usize, command: Mail<W>, phase: ProxyPhase) {
        if self.lifecycle.is_some() {
            return self.publish(seat, |role| FixedLifecycle::Unavailable { role, command, phase });
        }
        self.owner.notify(FixedDiagnostic::Unavailable { role: self.role(seat), command, phase });
    }

    fn start_failed(&mut self, seat: usize, operation: Operation, failure: StartFailure) {
        let exit = Exit::Failed(failure.clone().into());
        let diagnostic = FixedDiagnostic::StartFailed { role: self.role(seat), failure };
        if operation == Operation::Install {
            return self.fail(seat, diagnostic);
        }
        self.owner.diagnose(diagnostic);
        if !self.recoveries.holds_replacement(seat) {
            self.members[seat].lost_ready_worker = false;
            self.recoveries.request(&mut self.owner, seat, exit);
        }
    }

    fn worker_stopped(&mut self, seat: usize, exit: Exit, now: &impl Now) {
        self.recoveries.note_stopped(seat, now);
        if self.members[seat].link.pending.is_some() || self.recoveries.holds_replacement(seat) {
            self.publish_exit(seat, exit, RecoveryAdmission::Admitted);
        } else if self.recoveries.covers(&exit) {
            self.members[seat].lost_ready_worker = true;
            self.recoveries.request(&mut self.owner, seat, exit);
        } else {
            self.publish_exit(seat, exit, RecoveryAdmission::Ineligible);
        }
    }

    fn publish_exit(&mut self, seat: usize, exit: Exit, recovery: RecoveryAdmission) {
        self.publish(seat, |role| FixedLifecycle::WorkerStopped { role, exit, recovery });
    }

    fn begin_recovery(&mut self, stopped: usize, now: &impl Now) {
        let Self { members, recoveries, owner, .. } = self;
        let reach = match self.strategy {
            Strategy::OneForOne => stopped..stopped + 1,
            Strategy::OneForAll => 0..members.len(),
            Strategy::RestForOne => stopped..members.len(),
        };
        let selected = reach.filter(|seat| members[*seat].can_restart(recoveries)).collect();
        let role = |seat: usize| members[seat].role.clone();
        if let Err(exit) = recoveries.begin(owner, stopped, selected, role, now) {
            self.fail(stopped, FixedDiagnostic::RecoveryDenied { role: self.role(stopped), exit });
        }
    }

    fn prepared(&mut self, answer: Box<Preparation<Self>>, now: &impl Now) -> Result<(), Parcel> {
        let wants = |recoveries: &_, seat: usize| self.members[seat].can_restart(recoveries);
        match self.recoveries.decide(&mut self.owner, answer, wants, now)? {
            Decision::Admitted(seats) => {
                for seat in seats {
                    let exit = self.recoveries.withdraw(seat);
                    if let Some(exit) = exit.filter(|_| self.members[seat].lost_ready_worker) {
                        self.publish_exit(seat, exit, RecoveryAdmission::Admitted);
                    }
                    self.line_up(seat);
                }
            }
            Decision::Failed(stopped, failure) => {
                let diagnostic = FixedDiagnostic::WorkerPreparationFailed(failure);
                match stopped {
                    Some(seat) => self.fail(seat, diagnostic),
                    None => self.owner.diagnose(diagnostic),
                }
            }
        }
        Ok(())
    }

    /// Puts a role in line for a slot, if a slot is all that it lacks.
    fn line_up(&mut self, seat: usize) {
        let Member { link, first, .. } = &self.members[seat];
        if link.exists()
            && link.pending.is_none()
            && (first.is_some() || self.recoveries.is_released(seat))
        {
            self.slots.wait(seat);
        }
    }

    /// Starts whatever this step has made possible.
    fn proceed(&mut self, now: &impl Now) {
        while self.owner.is_serving()
            && let Some(stopped) = self.recoveries.next()
        {
            self.begin_recovery(stopped, now);
        }
        while self.owner.is_serving()
            && let Some(seat) = self.slots.grant()
        {
            let Member { link, first, .. } = &mut self.members[seat];
            let submission = first.take().or_else(|| self.recoveries.take_replacement(seat));
            link.send(&mut self.owner, submission.expect("a role in line has a worker to send"));
        }
    }

    fn fail(&mut self, seat: usize, diagnostic: FixedDiagnostic<R, W, P, S>) {
        if self.reaction == FailureReaction::StopSupervisor {
            self.owner.fail(format!("{diagnostic:?}"));
        }
        self.owner.diagnose(diagnostic);
        if self.owner.is_serving() {
            self.dismiss(seat, Standing::Retiring);
        }
    }

    fn dismiss(&mut self, seat: usize, standing: Standing) {
        let member = &mut self.members[seat];
        if member.standing == Standing::Active {
            member.standing = standing;
        }
        self.owner.surrender_any(member.first.take());
        self.recoveries.cancel(&mut self.owner, seat);
        self.slots.leave(&seat);
        self.owner.stop(member.link.attempt);
    }
}

impl<R: Name, W: Supervisable, P: ActivationPlan, S: SupplyWorkers<R, W, P>> Rules
    for FixedSupervisor<R, W, P, S>
{
    fn owner(&mut self) -> &mut Owner<Self> {
        &mut self.owner
    }

    fn start(&mut self, _: Addr<Mail<Self>>) {
        for member in &self.members {
            self.owner.spawn(member.link.attempt, StableProxy::new());
        }
    }

    fn command(&mut self, command: Mail<Self>) {
        match command {
            FixedCommand::QueryStatus(call) => {
                let all = (0..self.members.len()).map(|seat| (self.role(seat), self.status(seat)));
                self.owner.output(FixedOutput::Status(call.reply(all.collect())));
            }
            FixedCommand::QueryCapability(call) => {
                let reply = match self.seats.get(&call.role).map(|seat| self.status(*seat)) {
                    Some(MemberStatus::Ready { proxy }) => CapabilityReply::Ready { proxy },
                    Some(status) => CapabilityReply::Unavailable { status },
                    None => CapabilityReply::UnknownRole,
                };
                self.owner.output(FixedOutput::Capability(call.reply(reply)));
            }
            FixedCommand::Shutdown => self.owner.shut_down(),
        }
    }

    fn fact(&mut self, fact: FamilyFact<Self>, now: &impl Now) -> Result<(), Parcel> {
        let member = fact.subject().and_then(|attempt| {
            let member = self.members.get_mut(attempt.seat)?;
            (member.link.attempt == attempt && member.standing != Standing::Retired)
                .then_some(member)
        });
        match (fact, member) {
            (fact, Some(Member { link, .. })) => {
                let (seat, news) = (link.attempt.seat, link.hear(fact, &mut self.slots)?);
                self.follow(seat, news, now);
            }
            (FamilyFact::Prepared(answer), _) => self.prepared(answer, now)?,
            (FamilyFact::Rang(Alarm::Release(timer)), _) => {
                self.recoveries.release(timer).into_iter().for_each(|seat| self.line_up(seat));
            }
            (other, None) => return self.owner.stray(other),
        }
        self.proceed(now);
        Ok(())
    }

    fn drain(&mut self) {
        (0..self.members.len()).rev().for_each(|seat| self.dismiss(seat, Standing::Draining));
    }

    fn raise(&mut self, trouble: Trouble) {
        self.owner.diagnose(match trouble {
            Trouble::UnexpectedInput(input) => FixedDiagnostic::UnexpectedInput(input),
            Trouble::ForcedRetirement(children) => FixedDiagnostic::ForcedRetirement { children },
        });
    }
}

impl<R: Name, W: Supervisable, P: ActivationPlan, S: SupplyWorkers<R, W, P>> Family
    for FixedSupervisor<R, W, P, S>
{
    type Worker = W;
    type Plan = P;
    type Child = StableProxy<W, P>;
    type Role = R;
    type Source = S;
    type Diagnostic = FixedDiagnostic<R, W, P, S>;
    type Output = FixedOutput<R, Mail<W>>;
}

impl<R: Name, W: Supervisable, P: ActivationPlan, S: SupplyWorkers<R, W, P>> Behavior
    for FixedSupervisor<R, W, P, S>
{
    type Mail = FixedCommand<R, Mail<W>>;
    type Report = Never;

    family_behavior!(W);

    fn abandon_mail(mail: Self::Mail, fault: Fault) -> Parcel {
        match mail {
            FixedCommand::QueryStatus(call) => Parcel::new(call.refuse(fault)),
            FixedCommand::QueryCapability(call) => Parcel::new(call.refuse(fault)),
            FixedCommand::Shutdown => Parcel::new(mail),
        }
    }

    fn abandon_state(self) -> Vec<Parcel> {
        let first = self.members.into_iter().filter_map(|member| member.first);
        first.map(Parcel::new).chain(self.recoveries.into_parcels()).collect()
    }
}
