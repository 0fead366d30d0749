//! The tie between a child and its parent.

use std::any::TypeId;
use std::sync::Arc;

use callboard_behavior::port::Process;
use callboard_behavior::{ActorId, Addr, Behavior, ChildEvent, Exit};

use super::{Actor, Phase, Ties};
use crate::cell::{AnyCell, Cell};
use crate::scheduler::Weight;
use crate::signal::Signal;
use crate::trace::Traceparent;

/// A parent, to a child that does not know its type.
pub(crate) trait Parent<C: Behavior>: Send {
    /// Returns whether the parent is so far behind that the child has to pause.
    fn hear(&self, child: &Cell<C>, event: ChildEvent<C>) -> bool;

    fn hear_exit(&self, child: &Cell<C>, exit: Exit, weight: Weight);
}

struct Tie<P: Behavior, F> {
    parent: Arc<Cell<P>>,
    fact: F,
}

impl<P: Behavior, C: Behavior, F: Fn(ChildEvent<C>) -> P::Fact + Send> Parent<C> for Tie<P, F> {
    fn hear(&self, child: &Cell<C>, event: ChildEvent<C>) -> bool {
        let (signal, reporter) = match event {
            ChildEvent::Reported(_) => {
                (Signal::Fact((self.fact)(event)), Some(child as &dyn AnyCell))
            }
            _ => (Signal::News((self.fact)(event)), None),
        };
        self.parent.post_from(signal, reporter)
    }

    fn hear_exit(&self, child: &Cell<C>, exit: Exit, weight: Weight) {
        let fact = (self.fact)(ChildEvent::Exited(exit));
        self.parent.post(Signal::ChildExited(child.id(), weight, fact));
    }
}

/// A parent's youngest child, and what was learned of its speed if it has exited.
///
/// A successor of the same type starts from there. Otherwise a worker that is restarted again and
/// again would never live long enough to be found quick, and each start would wake another thread.
pub(super) struct Youngest {
    id: ActorId,
    kind: TypeId,
    weight: Weight,
}

impl Youngest {
    pub(super) fn note_exit(&mut self, child: ActorId, weight: Weight) {
        if self.id == child {
            self.weight = weight;
        }
    }
}

impl<B: Behavior> Ties<B> {
    pub(super) fn spawn<C: Behavior>(
        &mut self,
        me: &Arc<Cell<B>>,
        (child, resources): (C, C::Resources),
        capacity: Option<u32>,
        fact: impl Fn(ChildEvent<C>) -> B::Fact + Send + 'static,
    ) {
        let cell = Cell::<C>::new(&me.system, capacity);
        let (environment, ledger) = (self.environment.clone(), self.ledger());
        match me.system.registry.enrol(Arc::clone(&cell) as _, false) {
            Ok(key) => {
                let created = ChildEvent::Created(Addr::from_port(Arc::clone(&cell) as _));
                ledger.signals.push_back(Signal::News(fact(created)));
                if !C::HAS_FIRST_TURN {
                    let started = ChildEvent::Started { undelivered: false };
                    ledger.signals.push_back(Signal::News(fact(started)));
                }
                ledger.children.push(cell.id(), Arc::clone(&cell) as _);
                let tie = Box::new(Tie { parent: Arc::clone(me), fact });
                let mut actor = Actor::new(key, child, resources, Some(tie), environment);
                let (id, kind) = (cell.id(), TypeId::of::<C>());
                let elder = ledger.youngest.replace(Youngest { id, kind, weight: actor.weight });
                if let Some(predecessor) = elder.filter(|elder| elder.kind == kind) {
                    actor.weight = predecessor.weight.inherited();
                }
                if let Some(trace) = Traceparent::current() {
                    actor.begin_in(trace, false);
                }
                actor.launch(&cell);
            }
            Err(fault) => {
                ledger
                    .signals
                    .push_back(Signal::Fact(fact(ChildEvent::Rejected(Box::new(child), fault))));
            }
        }
    }
}

impl<B: Behavior> Actor<B> {
    /// Tells the parent once the first turn is over, with all the work that it held mail for.
    #[inline]
    pub(super) fn note_started(&mut self, cell: &Cell<B>) {
        let Ties { starting: Some(undelivered), parent: Some(parent), ledger, .. } = &self.ties
        else {
            return;
        };
        let settled =
            ledger.as_ref().is_none_or(|it| !it.work.has_holds() && it.signals.is_empty());
        if settled && self.phase == Phase::Running {
            parent.hear(cell, ChildEvent::Started { undelivered: *undelivered });
            self.ties.starting = None;
        }
    }
}
