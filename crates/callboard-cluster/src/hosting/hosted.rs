//! The wrapper around a hosted behaviour. It keeps the binding, which is why binds, relays and
//! disconnects take their turn in the mailbox, and it notices when the actor is idle.

use std::sync::Arc;
use std::time::Duration;

use callboard_behavior::host::{Host, Outcome, Scope};
use callboard_behavior::{
    Acted, Actions, Behavior, Effect, Event, Fault, Includes, Now, Parcel, Reason, ReplyTo, Verdict,
};
use tokio::sync::oneshot;

use super::presence::{Binding, Presence, Surroundings};
use super::{Bound, Disconnected};
use crate::frame::Verb;

pub(super) struct Hosted<B> {
    inner: B,
    binding: Option<Binding>,
    idle_after: Option<Duration>,
    /// How many envelopes from the node it has opened.
    opened: u64,
}

pub(super) enum Envelope<M> {
    /// From a local actor that was given this one's own address.
    Local(M),
    Mail(M),
    /// This and a bind are boxed, so that plain mail takes no more room than it needs.
    Relay(Box<(Binding, M)>),
    /// It is answered with whether the binding is new.
    Bind(Box<(Binding, ReplyTo<bool>)>),
    Unbind(Binding),
    /// The sender is dropped once nothing is left ahead of it.
    Stop(#[expect(dead_code, reason = "only its drop matters")] oneshot::Sender<()>),
}

impl<M> Includes<M> for Envelope<M> {
    fn wrap(mail: M) -> Self {
        Envelope::Local(mail)
    }

    fn extract(self) -> Option<M> {
        if let Envelope::Local(mail) = self { Some(mail) } else { None }
    }
}

pub(super) enum Fact<F> {
    Inner(F),
    MayBeIdle(Duration),
    Idle,
}

pub(super) enum Step<B: Behavior> {
    Inner(B::Effects),
    SetBinding(Option<Binding>),
    Answer(ReplyTo<bool>, bool),
    RefuseRelay(Box<(Binding, B::Mail)>),
    CheckIdleAfter(Duration),
    StopIfIdle { idle: Duration, opened: u64 },
    Close,
}

/// The wrapper's own resources. The runtime drops them as the behaviour ends, for whatever reason.
pub(super) struct Tenancy {
    pub(super) presence: Arc<Presence>,
    pub(super) on_end: Option<Box<dyn FnOnce() + Send>>,
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        if let Some(on_end) = self.on_end.take() {
            self.presence.close();
            on_end();
        }
    }
}

impl<B: Behavior> Hosted<B> {
    pub(super) fn new(inner: B, idle_after: Option<Duration>) -> Self {
        Hosted { inner, binding: None, idle_after, opened: 0 }
    }

    /// Gives the inner behaviour a turn.
    #[inline(always)]
    fn turn(&mut self, event: Event<B::Mail, B::Fact>, now: &impl Now) -> Acted<Self> {
        let actions = self.inner.transition(event, now)?.map(Step::Inner);
        if actions.verdict() == Verdict::Continue {
            return Ok(actions);
        }
        // First, so that a caller who hears the last reply cannot still find this life.
        Ok(Actions::cont().with_send(Step::Close).then(actions))
    }

    /// Gives the inner behaviour a turn for a hook that it is free not to have.
    fn hook(&mut self, hook: impl Send + 'static, now: &impl Now) -> Acted<Self> {
        B::optional(hook).map_or(Ok(Actions::cont()), |event| self.turn(event, now))
    }

    fn open(&mut self, envelope: Envelope<B::Mail>, now: &impl Now) -> Acted<Self> {
        let none = Actions::cont();
        self.opened += u64::from(!matches!(envelope, Envelope::Local(_)));
        let is_current = |binding| self.binding == Some(binding);
        match envelope {
            Envelope::Local(mail) | Envelope::Mail(mail) => self.turn(Event::Mail(mail), now),
            Envelope::Relay(relay) if is_current(relay.0) => self.turn(Event::Mail(relay.1), now),
            Envelope::Relay(relay) => Ok(none.with_send(Step::RefuseRelay(relay))),
            Envelope::Bind(bind) if is_current(bind.0) => {
                Ok(none.with_send(Step::Answer(bind.1, false)))
            }
            Envelope::Bind(bind) => {
                self.binding = Some(bind.0);
                let steps = [Step::SetBinding(self.binding), Step::Answer(bind.1, true)];
                Ok(none.with_sends(steps).then(self.hook(Bound, now)?))
            }
            Envelope::Unbind(binding) if is_current(binding) => {
                self.binding = None;
                Ok(none.with_send(Step::SetBinding(None)).then(self.hook(Disconnected, now)?))
            }
            Envelope::Unbind(_) => Ok(none),
            Envelope::Stop(_) => self.turn(Event::StopRequested, now),
        }
    }
}

impl<B: Behavior> Behavior for Hosted<B> {
    type Mail = Envelope<B::Mail>;
    type Fact = Fact<B::Fact>;
    type Effects = Step<B>;
    type Resources = (B::Resources, Tenancy);
    type Report = B::Report;

    fn type_name() -> &'static str {
        B::type_name()
    }

    #[inline(always)]
    fn transition(&mut self, event: Event<Self::Mail, Self::Fact>, now: &impl Now) -> Acted<Self> {
        let mut own = Actions::cont();
        let inner = match event {
            // The commonest case by far, apart from the rest so that it is inlined.
            Event::Mail(Envelope::Mail(mail)) => {
                self.opened += 1;
                return self.turn(Event::Mail(mail), now);
            }
            Event::Mail(envelope) => return self.open(envelope, now),
            Event::Start(me) => {
                own = own.with_sends(self.idle_after.map(Step::CheckIdleAfter));
                Event::Start(me.narrow())
            }
            Event::Fact(Fact::MayBeIdle(idle)) if self.binding.is_some() => {
                return Ok(own.with_send(Step::CheckIdleAfter(idle)));
            }
            Event::Fact(Fact::MayBeIdle(idle)) => {
                return Ok(own.with_send(Step::StopIfIdle { idle, opened: self.opened }));
            }
            Event::Fact(Fact::Inner(fact)) => Event::Fact(fact),
            Event::Fact(Fact::Idle) | Event::StopRequested => Event::StopRequested,
            Event::Stopping => Event::Stopping,
        };
        Ok(own.then(self.turn(inner, now)?))
    }

    fn abandon_mail(envelope: Self::Mail, fault: Fault) -> Parcel {
        match envelope {
            Envelope::Local(mail) | Envelope::Mail(mail) => B::abandon_mail(mail, fault),
            Envelope::Relay(relay) => B::abandon_mail(relay.1, fault),
            Envelope::Bind(bind) => {
                bind.1.fail(Fault::Unavailable);
                Parcel::new(Bound)
            }
            Envelope::Unbind(_) => Parcel::new(Disconnected),
            Envelope::Stop(_) => Parcel::new(Verdict::Finish),
        }
    }

    fn abandon_state(self) -> Vec<Parcel> {
        self.inner.abandon_state()
    }

    fn abandon_fact(fact: Self::Fact) -> Parcel {
        match fact {
            Fact::Inner(fact) => B::abandon_fact(fact),
            Fact::MayBeIdle(_) | Fact::Idle => Parcel::new(Verdict::Finish),
        }
    }
}

impl<B: Behavior> Effect<Hosted<B>> for Step<B> {
    #[inline]
    fn perform(self, scope: &mut impl Scope<Hosted<B>>) {
        let lift = scope.lift();
        let (host, (_, Tenancy { presence, on_end })) = scope.parts();
        match self {
            Step::Inner(effect) => effect.perform(&mut scope.nest(|all| &all.0, Fact::Inner)),
            Step::SetBinding(binding) => {
                let evicted = presence.bind(binding).filter(|_| binding.is_some());
                let node = Surroundings::of(host).and_then(|it| it.node.upgrade());
                if let Some((evicted, node)) = evicted.zip(node) {
                    evicted.tell_session(&node, Verb::Evicted);
                }
            }
            Step::Answer(caller, is_new) => drop(caller.send(is_new)),
            Step::RefuseRelay(relay) => {
                let parcel = B::abandon_mail(relay.1, Fault::NotBound);
                host.give_custody(Reason::Undelivered(Fault::NotBound), parcel);
            }
            Step::CheckIdleAfter(idle) => host.set_timer(None, idle, lift(Fact::MayBeIdle(idle))),
            Step::StopIfIdle { idle, opened } => {
                let left = if host.is_occupied() {
                    Some(idle)
                } else {
                    presence.close_if_idle(idle, opened)
                };
                match left {
                    Some(left) => host.set_timer(None, left, lift(Fact::MayBeIdle(idle))),
                    None => host.settle(Outcome::Fact(lift(Fact::Idle))),
                }
            }
            // A channel's server has no end to announce: the next call makes a new one.
            Step::Close if on_end.is_none() => {}
            Step::Close => drop(presence.close()),
        }
    }
}
