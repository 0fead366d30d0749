//! A supervisor whose workers come and go, each under a key.

mod command;
mod entry;
mod lifecycle;

use std::collections::BTreeMap;
use std::marker::PhantomData;

use derive_where::derive_where;

pub use self::command::{
    Cancel, CancelAuthority, CancellationReceipt, DynamicCommand, EntryPhase, Query, QueryReply,
    Replace, ReplaceRefusal, Start, StartRefusal, Stop, StopRefusal, StopRejection,
    WorkerChangeReceipt, WorkerChangeRejection,
};
use self::entry::{Change, ChangeState, Entry, Shared};
pub use self::lifecycle::{
    DynamicDiagnostic, DynamicLifecycle, EntryEvent, EntryGeneration, RetirementCause,
};
use super::family::{Attempt, Family, FamilyFact};
use super::owner::{Owner, Rules, Trouble, family_behavior};
use super::proxy::link::{Link, News, Operation};
use super::slots::Slots;
use super::{
    ActivationPlan, ActivationPolicy, ActorDrainPolicy, DiagnosticDisposition, EntryCapacity,
    ImmediateActivation, Name, NoSource, StableProxy, Supervisable,
};
use crate::host::Scope;
use crate::{ActorId, Addr, Behavior, Call, Effect, Fault, Mail, Never, Now, Parcel, Reply, Tell};

/// What a dynamic supervisor does with an entry whose ready worker exits unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnexpectedExit {
    /// Keeps its key and its address, for a [`Replace`].
    KeepEmpty,
    /// Retires it.
    Retire,
}

/// Starts, replaces and stops workers `W` under keys `K`, on request. It restarts nothing itself.
///
/// [`dynamic`] builds one.
pub struct DynamicSupervisor<K: Name, W: Supervisable, P: ActivationPlan = ImmediateActivation> {
    shared: Shared<K, W, P>,
    /// By the attempts of their proxies, and so oldest first.
    entries: BTreeMap<Attempt, Entry<K, W, P>>,
    keys: BTreeMap<K, Attempt>,
    capacity: EntryCapacity,
    me: Option<ActorId>,
}

/// A supervisor with no entries yet. The lifecycle route gives it its key, worker and plan types.
pub fn dynamic<K: Name, W: Supervisable, P: ActivationPlan>(
    entries: EntryCapacity,
    activation: ActivationPolicy,
    unexpected_exit: UnexpectedExit,
    actor_drain: ActorDrainPolicy,
    lifecycle: Addr<DynamicLifecycle<K, W, P>>,
    diagnostics: DiagnosticDisposition<DynamicDiagnostic<K>>,
) -> DynamicSupervisor<K, W, P> {
    let (owner, slots) = (Owner::new(actor_drain, diagnostics), Slots::new(activation));
    DynamicSupervisor {
        shared: Shared { owner, slots, unexpected_exit, lifecycle },
        entries: BTreeMap::new(),
        keys: BTreeMap::new(),
        capacity: entries,
        me: None,
    }
}

/// The effects that only a dynamic supervisor has.
#[derive_where(Debug)]
pub enum DynamicOutput<K: Name, W: Supervisable, P: ActivationPlan> {
    /// Answer a start.
    Start(Reply<Start<K, W, P>>),
    /// Answer a replacement.
    Replace(Reply<Replace<K, W, P>>),
    /// Answer a stop.
    Stop(Reply<Stop<K>>),
    /// Answer a query.
    Query(Reply<Query<K, Mail<W>>>),
    /// Answer a cancellation.
    Cancel(Reply<Cancel<K, W, P>>),
    /// Publish an event.
    Publish(Tell<DynamicLifecycle<K, W, P>>),
}

impl<B: Behavior, K: Name, W: Supervisable, P: ActivationPlan> Effect<B>
    for DynamicOutput<K, W, P>
{
    fn perform(self, scope: &mut impl Scope<B>) {
        match self {
            DynamicOutput::Start(reply) => reply.perform(scope),
            DynamicOutput::Replace(reply) => reply.perform(scope),
            DynamicOutput::Stop(reply) => reply.perform(scope),
            DynamicOutput::Query(reply) => reply.perform(scope),
            DynamicOutput::Cancel(reply) => reply.perform(scope),
            DynamicOutput::Publish(event) => event.perform(scope),
        }
    }
}

impl<K: Name, W: Supervisable, P: ActivationPlan> DynamicSupervisor<K, W, P> {
    fn phase(&self, key: &K) -> Option<EntryPhase<Mail<W>>> {
        self.keys.get(key).map(|attempt| self.entries[attempt].phase())
    }

    fn entry(&mut self, key: &K) -> (&mut Entry<K, W, P>, &mut Shared<K, W, P>) {
        let entry = self.entries.get_mut(&self.keys[key]).expect("each key has its entry");
        (entry, &mut self.shared)
    }

    fn receipt(&self, key: K, change: Attempt) -> WorkerChangeReceipt<K, W, P> {
        let authority =
            CancelAuthority { key: key.clone(), issuer: self.me, change, submission: PhantomData };
        WorkerChangeReceipt { key, authority }
    }

    fn start_entry(&mut self, Call { body, reply_to: to }: Call<Start<K, W, P>>) {
        let Start { key, submission } = body;
        let reason = if !self.shared.owner.is_serving() {
            StartRefusal::ShuttingDown
        } else if self.keys.contains_key(&key) {
            StartRefusal::AlreadyExists
        } else if self.keys.len() >= self.capacity.get() {
            StartRefusal::AtCapacity
        } else {
            let attempt = self.shared.owner.attempt(0);
            let value = Ok(self.receipt(key.clone(), attempt));
            self.shared.owner.output(DynamicOutput::Start(Reply { to, value }));
            self.shared.owner.spawn(attempt, StableProxy::new());
            self.keys.insert(key.clone(), attempt);
            let change = Change::new(attempt, Operation::Install, submission);
            let entry = Entry { key, link: Link::new(attempt), change, retiring: None };
            self.entries.insert(attempt, entry);
            return;
        };
        let value = Err(WorkerChangeRejection { key, submission, reason });
        self.shared.owner.output(DynamicOutput::Start(Reply { to, value }));
    }

    fn replace(
        &mut self,
        Replace { key, submission }: Replace<K, W, P>,
    ) -> Answer<Replace<K, W, P>> {
        let reason = match self.phase(&key) {
            _ if !self.shared.owner.is_serving() => ReplaceRefusal::ShuttingDown,
            None => ReplaceRefusal::Unknown,
            Some(EntryPhase::Ready { .. } | EntryPhase::Empty) => {
                let (entry, shared) = self.entry(&key);
                let id = shared.owner.attempt(0);
                entry.change = Change::new(id, Operation::Replace, submission);
                entry.line_up(shared);
                return Ok(self.receipt(key, id));
            }
            Some(_) => ReplaceRefusal::Unavailable,
        };
        Err(WorkerChangeRejection { key, submission, reason })
    }

    fn stop(&mut self, key: K) -> Answer<Stop<K>> {
        let reason = match self.phase(&key) {
            _ if !self.shared.owner.is_serving() => StopRefusal::ShuttingDown,
            None => StopRefusal::Unknown,
            Some(EntryPhase::Stopping) => StopRefusal::AlreadyStopping,
            Some(EntryPhase::Replacing | EntryPhase::Cancelling | EntryPhase::Retiring) => {
                StopRefusal::Unavailable
            }
            Some(_) => {
                let (entry, shared) = self.entry(&key);
                entry.retire(shared, RetirementCause::Stopped);
                return Ok(key);
            }
        };
        Err(StopRejection { key, reason })
    }

    fn query(&self, key: K) -> QueryReply<K, Mail<W>> {
        match self.phase(&key) {
            Some(phase) => QueryReply::Known { key, phase },
            None => QueryReply::Unknown { key },
        }
    }

    fn cancel(&mut self, authority: CancelAuthority<K, W, P>) -> CancellationReceipt<K, W, P> {
        if !self.shared.owner.is_serving() {
            return CancellationReceipt::Draining(authority);
        }
        if authority.issuer != self.me || !self.keys.contains_key(&authority.key) {
            return CancellationReceipt::Stale(authority);
        }
        let (entry, shared) = self.entry(&authority.key);
        match entry.change.state {
            _ if entry.change.id != authority.change => CancellationReceipt::Stale(authority),
            ChangeState::Interrupted => CancellationReceipt::Stale(authority),
            ChangeState::Committed => CancellationReceipt::Committed(authority),
            ChangeState::Cancelling | ChangeState::Cancelled => {
                CancellationReceipt::Cancelled(authority)
            }
            ChangeState::Open => match entry.cancel(shared) {
                Some(submission) => CancellationReceipt::Returned(authority, submission),
                None => CancellationReceipt::Pending(authority),
            },
        }
    }

    fn use_free_slots(&mut self) {
        while self.shared.owner.is_serving()
            && let Some((_, attempt)) = self.shared.slots.grant()
        {
            let entry = self.entries.get_mut(&attempt).expect("an entry leaves the line first");
            let submission = entry.change.submission.take().expect("a change in line is unsent");
            entry.link.send(&mut self.shared.owner, submission);
        }
    }
}

type Answer<Q> = <Q as crate::Request>::Reply;

impl<K: Name, W: Supervisable, P: ActivationPlan> Rules for DynamicSupervisor<K, W, P> {
    fn owner(&mut self) -> &mut Owner<Self> {
        &mut self.shared.owner
    }

    fn start(&mut self, me: Addr<Mail<Self>>) {
        self.me = Some(me.id());
    }

    fn command(&mut self, command: Mail<Self>) {
        let reply = match command {
            DynamicCommand::Start(call) => return self.start_entry(call),
            DynamicCommand::Replace(Call { body, reply_to: to }) => {
                DynamicOutput::Replace(Reply { to, value: self.replace(body) })
            }
            DynamicCommand::Stop(Call { body, reply_to: to }) => {
                DynamicOutput::Stop(Reply { to, value: self.stop(body.key) })
            }
            DynamicCommand::Query(Call { body, reply_to: to }) => {
                DynamicOutput::Query(Reply { to, value: self.query(body.key) })
            }
            DynamicCommand::Cancel(Call { body, reply_to: to }) => {
                DynamicOutput::Cancel(Reply { to, value: self.cancel(body.authority) })
            }
            DynamicCommand::Shutdown => return self.shared.owner.shut_down(),
        };
        self.shared.owner.output(reply);
        self.use_free_slots();
    }

    fn fact(&mut self, fact: FamilyFact<Self>, _: &impl Now) -> Result<(), Parcel> {
        let Some(entry) = fact.subject().and_then(|attempt| self.entries.get_mut(&attempt)) else {
            return self.shared.owner.stray(fact);
        };
        let news = entry.link.hear(fact, &mut self.shared.slots)?;
        let gone = matches!(news, News::Gone(_)).then_some(entry.link.attempt);
        entry.follow(&mut self.shared, news);
        if let Some(entry) = gone.and_then(|attempt| self.entries.remove(&attempt)) {
            self.keys.remove(&entry.key);
        }
        self.use_free_slots();
        Ok(())
    }

    fn drain(&mut self) {
        for entry in self.entries.values_mut().rev() {
            entry.retire(&mut self.shared, RetirementCause::Shutdown);
        }
    }

    fn raise(&mut self, trouble: Trouble) {
        self.shared.owner.diagnose(match trouble {
            Trouble::UnexpectedInput(input) => DynamicDiagnostic::UnexpectedInput(input),
            Trouble::ForcedRetirement(children) => DynamicDiagnostic::ForcedRetirement { children },
        });
    }
}

impl<K: Name, W: Supervisable, P: ActivationPlan> Family for DynamicSupervisor<K, W, P> {
    type Worker = W;
    type Plan = P;
    type Child = StableProxy<W, P>;
    type Role = K;
    type Source = NoSource;
    type Diagnostic = DynamicDiagnostic<K>;
    type Output = DynamicOutput<K, W, P>;
}

impl<K: Name, W: Supervisable, P: ActivationPlan> Behavior for DynamicSupervisor<K, W, P> {
    type Mail = DynamicCommand<K, W, P>;
    type Report = Never;

    family_behavior!(W);

    fn abandon_mail(mail: Self::Mail, fault: Fault) -> Parcel {
        match mail {
            DynamicCommand::Start(call) => Parcel::new(call.refuse(fault)),
            DynamicCommand::Replace(call) => Parcel::new(call.refuse(fault)),
            DynamicCommand::Stop(call) => Parcel::new(call.refuse(fault)),
            DynamicCommand::Query(call) => Parcel::new(call.refuse(fault)),
            DynamicCommand::Cancel(call) => Parcel::new(call.refuse(fault)),
            DynamicCommand::Shutdown => Parcel::new(mail),
        }
    }

    fn abandon_state(self) -> Vec<Parcel> {
        let unsent = self.entries.into_values().filter_map(|entry| entry.change.submission);
        unsent.map(Parcel::new).collect()
    }
}
