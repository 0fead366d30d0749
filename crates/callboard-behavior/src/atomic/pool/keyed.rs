//! A pool with a queue for each role, and keys that stay with their roles.

use std::collections::BTreeMap;

use super::bindings::{Bindings, Bound};
use super::crew::{Crew, Queueing};
use super::job::{Customer, Pool, PoolOutput};
use super::{
    Binding, BindingCommand, BindingExpectation, BindingRefusal, BindingReply, Interruption,
    KeyedCommand, KeyedReply, Payload, PoolDiagnostic, PoolPolicy, PoolWorker, SubmitRefusal,
    crew_rules,
};
use crate::atomic::family::{Family, FamilyFact};
use crate::atomic::owner::{Rules, family_behavior};
use crate::atomic::roles::seats_of;
use crate::atomic::{
    ActivationPlan, ActivationPolicy, ActorDrainPolicy, BacklogCapacity, BindingCapacity,
    ConstructionRejected, DiagnosticDisposition, FactoryOutput, ImmediateActivation,
    InitialWorkerRejection, Name, OrderedRoles, PoolRecovery, SupplyWorkers, WorkerFactory,
};
use crate::{Behavior, Call, Fault, Never, Now, Parcel, Reply};

/// Gives all jobs `J` with one key `K` to the worker `W` of one role `R`, in order, for results `O`.
///
/// [`keyed`] builds one.
pub struct KeyedPool<
    K: Name,
    R: Name,
    W: PoolWorker<J, O>,
    J: Payload,
    O: Send + 'static,
    P: ActivationPlan = ImmediateActivation,
    S: SupplyWorkers<R, W, P> = WorkerFactory<R, W, P>,
    Select: Selector<K, R> = fn(&K) -> R,
> {
    crew: Crew<Self>,
    selector: Select,
    seats: BTreeMap<R, usize>,
    bindings: Bindings<K>,
}

/// What gives a key `K` its role `R`. Every `Fn(&K) -> R` is one.
#[diagnostic::on_unimplemented(
    message = "a keyed pool needs a selector here, not `{Self}`",
    label = "expected a function from a key to its role",
    note = "the selector comes third, after the roles: `|key: &Key| role`"
)]
pub trait Selector<K, R>: Fn(&K) -> R + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<K, R, F: Fn(&K) -> R + Send + 'static> Selector<K, R> for F {}

/// The choices of a keyed pool, apart from its roles and their first workers.
pub struct KeyedPolicy<Select, S, D> {
    /// What gives an unbound key its role.
    pub selector: Select,
    /// How many keys may be bound.
    pub bindings: BindingCapacity,
    /// The rest.
    pub pool: PoolPolicy<S, D>,
}

/// Every input of a keyed pool whose factory `F` refused a role with `E`.
pub type KeyedConstructionRejected<F, K, R, W, P, E, S, Select> = ConstructionRejected<
    InitialWorkerRejection<F, R, W, P, E>,
    KeyedPolicy<Select, S, PoolDiagnostic<R, W, P, S, K>>,
>;

/// A pool with one worker and one queue for each role.
///
/// `initial_factory` is called now, once for each role, in order. If it refuses one, there is no
/// pool. `selector` gives a key its role when its first job is accepted, and has to be pure.
#[expect(clippy::too_many_arguments, reason = "each is a choice of its own, with its own type")]
#[expect(clippy::type_complexity, clippy::result_large_err, reason = "it returns every input")]
pub fn keyed<F, Out, K, R, W, J, O, P, E, S, Select>(
    initial_factory: F,
    roles: OrderedRoles<R>,
    selector: Select,
    activation: ActivationPolicy,
    recovery: PoolRecovery<S>,
    backlog: BacklogCapacity,
    bindings: BindingCapacity,
    interruption: Interruption,
    drain: ActorDrainPolicy,
    diagnostics: DiagnosticDisposition<PoolDiagnostic<R, W, P, S, K>>,
) -> Result<
    KeyedPool<K, R, W, J, O, P, S, Select>,
    KeyedConstructionRejected<F, K, R, W, P, E, S, Select>,
>
where
    F: FnMut(&R) -> Out,
    Out: FactoryOutput<W, P, E>,
    K: Name,
    R: Name,
    W: PoolWorker<J, O>,
    J: Payload,
    O: Send + 'static,
    P: ActivationPlan,
    S: SupplyWorkers<R, W, P>,
    Select: Selector<K, R>,
{
    let pool = PoolPolicy { activation, recovery, backlog, interruption, drain, diagnostics };
    roles.staff(initial_factory, KeyedPolicy { selector, bindings, pool }, |roster, policy| {
        KeyedPool {
            seats: seats_of(&roster),
            crew: Crew::new(roster, policy.pool, Queueing::PerRole),
            selector: policy.selector,
            bindings: Bindings::new(policy.bindings),
        }
    })
}

/// Opens an impl for every keyed pool.
macro_rules! for_every_pool {
    ($(impl $($name:ident)? { $($items:tt)* })*) => {$(
        impl<K, R, W, J, O, P, S, Select> $($name for)? KeyedPool<K, R, W, J, O, P, S, Select>
        where
            K: Name,
            R: Name,
            W: PoolWorker<J, O>,
            J: Payload,
            O: Send + 'static,
            P: ActivationPlan,
            S: SupplyWorkers<R, W, P>,
            Select: Selector<K, R>,
        {
            $($items)*
        }
    )*};
}

for_every_pool! {
    impl {
        fn seat_for(&self, key: &K, bound: Option<Bound>) -> Result<usize, SubmitRefusal> {
            if !self.crew.owner.is_serving() {
                return Err(SubmitRefusal::ShuttingDown);
            }
            let selected = || self.seats.get(&(self.selector)(key)).copied();
            match bound.map(|bound| bound.seat).or_else(selected) {
                None => Err(SubmitRefusal::UnknownSelectedRole),
                _ if bound.is_none() && self.bindings.is_full() => {
                    Err(SubmitRefusal::BindingCapacityReached)
                }
                Some(seat) if !self.crew.is_available(seat) => Err(SubmitRefusal::RoleUnavailable),
                Some(seat) if !self.crew.has_room(seat) => Err(SubmitRefusal::RoleBacklogFull),
                Some(seat) => Ok(seat),
            }
        }

        fn submit(&mut self, key: K, payload: J, customer: Customer<Self>) {
            let bound = self.bindings.get(&key);
            match self.seat_for(&key, bound) {
                Ok(seat) => {
                    let bound = bound.unwrap_or_else(|| self.bindings.bind(key, seat));
                    let Binding { role, generation } = self.binding(bound);
                    let accepted = |job| KeyedReply::Accepted { job, generation, role };
                    self.crew.admit(seat, payload, customer, accepted);
                }
                Err(reason) => {
                    let rejected = |key, payload| KeyedReply::Rejected { key, payload, reason };
                    self.crew.owner.output(customer.refuse(key, payload, reason, rejected));
                }
            }
        }

        fn binding(&self, Bound { seat, generation }: Bound) -> Binding<R> {
            Binding { role: self.crew.role(seat), generation }
        }

        fn rebind(
            &mut self,
            command: &BindingCommand<K, R>,
        ) -> Result<BindingReply<K, R>, BindingRefusal> {
            let (BindingCommand::Query { key }
            | BindingCommand::Rebalance { key, .. }
            | BindingCommand::Unbind { key, .. }) = command;
            let prior = self.bindings.get(key).map(|bound| self.binding(bound));
            let (BindingCommand::Rebalance { expected, .. }
            | BindingCommand::Unbind { expected, .. }) = command
            else {
                return Ok(BindingReply::Current(prior));
            };
            if !self.crew.owner.is_serving() {
                return Err(BindingRefusal::ShuttingDown);
            }
            let actual = BindingExpectation::from(&prior);
            if *expected != actual {
                return Err(BindingRefusal::StaleExpectation { actual });
            }
            let BindingCommand::Rebalance { target, .. } = command else {
                self.bindings.unbind(key);
                return Ok(prior.map_or(BindingReply::AlreadyUnbound, BindingReply::Unbound));
            };
            let seat = *self.seats.get(target).ok_or(BindingRefusal::UnknownTarget)?;
            match prior {
                _ if !self.crew.is_available(seat) => Err(BindingRefusal::TargetUnavailable),
                None if self.bindings.is_full() => Err(BindingRefusal::BindingCapacityExhausted),
                Some(same) if same.role == *target => Ok(BindingReply::RebalanceUnchanged(same)),
                prior => {
                    let bound = self.bindings.bind(key.clone(), seat);
                    let current = self.binding(bound);
                    Ok(match prior {
                        Some(prior) => BindingReply::Rebalanced { prior, current },
                        None => BindingReply::BoundAbsent(current),
                    })
                }
            }
        }
    }

    impl Rules {
        crew_rules!();

        fn command(&mut self, command: Self::Mail) {
            match command {
                KeyedCommand::Submit { key, payload, reply_to } => {
                    self.submit(key, payload, Customer::Route(reply_to));
                }
                KeyedCommand::Execute(Call { body, reply_to }) => {
                    self.submit(body.key, body.payload, Customer::Caller(reply_to));
                }
                KeyedCommand::Binding(Call { body: command, reply_to: to }) => {
                    let value = self
                        .rebind(&command)
                        .unwrap_or_else(|reason| BindingReply::Rejected { command, reason });
                    self.crew.owner.output(PoolOutput::Binding(Reply { to, value }));
                }
                KeyedCommand::Shutdown => self.crew.owner.shut_down(),
            }
        }

        fn fact(&mut self, fact: FamilyFact<Self>, now: &impl Now) -> Result<(), Parcel> {
            self.crew.fact(fact, now)?;
            for seat in self.crew.newly_retired.drain(..) {
                for (Bound { generation, .. }, key) in self.bindings.unbind_seat(seat) {
                    self.crew.owner.notify(PoolDiagnostic::BindingRemoved { key, generation });
                }
            }
            Ok(())
        }

        fn drain(&mut self) {
            self.bindings.clear();
            self.crew.drain();
        }
    }

    impl Family {
        type Worker = W;
        type Plan = P;
        type Child = W;
        type Role = R;
        type Source = S;
        type Diagnostic = PoolDiagnostic<R, W, P, S, K>;
        type Output = PoolOutput<Self>;
    }

    impl Pool {
        type Job = J;
        type Result = O;
        type Key = K;
        type BoundKey = K;
        type Reply = KeyedReply<K, R, J, O>;
        type BindingAnswer = Reply<BindingCommand<K, R>>;
    }

    impl Behavior {
        type Mail = KeyedCommand<K, R, J, O>;
        type Report = Never;

        family_behavior!(W);

        fn abandon_mail(mail: Self::Mail, fault: Fault) -> Parcel {
            match mail {
                KeyedCommand::Execute(call) => Parcel::new(call.refuse(fault)),
                KeyedCommand::Binding(call) => Parcel::new(call.refuse(fault)),
                mail => Parcel::new(mail),
            }
        }

        fn abandon_state(self) -> Vec<Parcel> {
            self.crew.into_parcels()
        }
    }
}
