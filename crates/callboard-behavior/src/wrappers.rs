//! Behaviours that add a time limit to another, and leave its mail and reports as they are.

use std::time::Duration;

use derive_where::derive_where;

use crate::host::{Frame, Host, Lift, Scope};
use crate::{
    Acted, Actions, Behavior, Effect, Event, Failure, Fault, Fired, Now, Parcel, Provides, Time,
};

/// Comes as `Fired<Idle>` to a behaviour inside a [`ReceiveTimeout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Idle;

/// Comes as `Fired<Expired>` to a behaviour inside a [`Deadline`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expired;

/// Acts when `B` has handled no mail for a while.
///
/// If `B` has a handler for `Fired<Idle>`, that runs, once for each quiet spell. Otherwise `B` is
/// asked to stop.
#[derive(Debug, PartialEq)]
pub struct ReceiveTimeout<B> {
    inner: B,
    limit: Duration,
    /// The start of the quiet spell, while a timer is set. Mail moves this and leaves the timer.
    quiet_since: Option<Time>,
}

impl<B> ReceiveTimeout<B> {
    /// Counts `limit` from the start of `inner`, and again from each message.
    pub fn new(inner: B, limit: Duration) -> Self {
        ReceiveTimeout { inner, limit, quiet_since: None }
    }
}

/// Acts once, a fixed time after `B` has started.
///
/// If `B` has a handler for `Fired<Expired>`, that runs. Otherwise `B` is asked to stop.
#[derive(Debug, PartialEq)]
pub struct Deadline<B> {
    inner: B,
    limit: Duration,
}

impl<B> Deadline<B> {
    /// Counts `limit` from the start of `inner`.
    pub fn new(inner: B, limit: Duration) -> Self {
        Deadline { inner, limit }
    }
}

/// A fact for a wrapper.
#[derive(Debug, PartialEq)]
pub enum WrapperFact<F> {
    /// One for the behaviour inside.
    Inner(F),
    /// The wrapper's timer has run out.
    Rang,
}

/// An effect of a wrapper around `B`.
#[derive_where(Debug, PartialEq; B::Effects)]
pub enum WrapperEffect<B: Behavior> {
    /// One of the behaviour inside.
    Inner(B::Effects),
    /// Set the wrapper's timer.
    SetTimer(Duration),
}

impl<Outer, B> Effect<Outer> for WrapperEffect<B>
where
    Outer: Behavior<Fact = WrapperFact<B::Fact>, Resources = B::Resources, Report = B::Report>,
    B: Behavior,
{
    #[inline]
    fn perform(self, scope: &mut impl Scope<Outer>) {
        match self {
            WrapperEffect::Inner(effect) => {
                effect.perform(&mut scope.nest::<B>(|resources| resources, WrapperFact::Inner));
            }
            WrapperEffect::SetTimer(delay) => {
                let fact = scope.lift()(WrapperFact::Rang);
                scope.host().set_timer(None, delay, fact);
            }
        }
    }
}

/// Which time limit has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lapse {
    /// That of a [`ReceiveTimeout`].
    Idle,
    /// That of a [`Deadline`].
    Expired,
}

impl Lapse {
    /// For a behaviour that holds others: recognises `Fired<Idle>` and `Fired<Expired>`.
    pub fn of<I: 'static>(input: I) -> Result<Lapse, I> {
        let idle = crate::cast::<I, Fired<Idle>>(input).map(|_| Lapse::Idle);
        idle.or_else(|other| crate::cast::<I, Fired<Expired>>(other).map(|_| Lapse::Expired))
    }

    /// Gives `inner` its turn if it has a handler for this, and otherwise asks it to stop.
    pub fn notify<B: Behavior>(self, inner: &mut B, now: &impl Now) -> Acted<B> {
        let event = match self {
            Lapse::Idle => B::optional(Fired(Idle)).ok(),
            Lapse::Expired => B::optional(Fired(Expired)).ok(),
        };
        inner.transition(event.unwrap_or(Event::StopRequested), now)
    }
}

/// The event for the behaviour inside, or `None` for the wrapper's own timer.
#[inline]
fn unwrap<M, F>(event: Event<M, WrapperFact<F>>) -> Option<Event<M, F>> {
    let inner = event.try_map_fact(|fact| match fact {
        WrapperFact::Inner(fact) => Ok(fact),
        WrapperFact::Rang => Err(()),
    });
    inner.ok()
}

/// The items of `Behavior` that pass straight through a wrapper.
macro_rules! transparent {
    () => {
        type Mail = B::Mail;
        type Fact = WrapperFact<B::Fact>;
        type Effects = WrapperEffect<B>;
        type Resources = B::Resources;
        type Report = B::Report;

        fn optional<I: 'static>(input: I) -> Result<Event<B::Mail, Self::Fact>, I> {
            B::optional(input).map(|event| event.map_fact(WrapperFact::Inner))
        }

        fn abandon_mail(mail: B::Mail, fault: Fault) -> Parcel {
            B::abandon_mail(mail, fault)
        }

        fn abandon_fact(fact: Self::Fact) -> Parcel {
            match fact {
                WrapperFact::Inner(fact) => B::abandon_fact(fact),
                WrapperFact::Rang => Parcel::new(fact),
            }
        }

        fn abandon_state(self) -> Vec<Parcel> {
            self.inner.abandon_state()
        }
    };
}

impl<B: Behavior> Behavior for ReceiveTimeout<B> {
    transparent!();

    fn transition(&mut self, event: Event<B::Mail, Self::Fact>, now: &impl Now) -> Acted<Self> {
        let Some(event) = unwrap(event) else {
            let quiet = self.quiet_since.map(|since| now.time().since(since));
            if let Some(quiet) = quiet.filter(|quiet| *quiet < self.limit) {
                return Ok(Actions::cont().with_send(WrapperEffect::SetTimer(self.limit - quiet)));
            }
            self.quiet_since = None;
            return Ok(Lapse::Idle.notify(&mut self.inner, now)?.map(WrapperEffect::Inner));
        };
        let arms = matches!(event, Event::Start(_) | Event::Mail(_))
            && self.quiet_since.replace(now.time()).is_none();
        let actions = self.inner.transition(event, now)?.map(WrapperEffect::Inner);
        Ok(actions.with_sends(arms.then_some(WrapperEffect::SetTimer(self.limit))))
    }
}

impl<B: Behavior> Behavior for Deadline<B> {
    transparent!();

    fn transition(&mut self, event: Event<B::Mail, Self::Fact>, now: &impl Now) -> Acted<Self> {
        let timer = matches!(event, Event::Start(_)).then_some(WrapperEffect::SetTimer(self.limit));
        let actions = match unwrap(event) {
            Some(event) => self.inner.transition(event, now),
            None => Lapse::Expired.notify(&mut self.inner, now),
        };
        Ok(actions?.map(WrapperEffect::Inner).with_sends(timer))
    }
}

/// For `#[one_of]`: a turn of the variant `B`. `own` picks out its facts, and any lapse.
#[doc(hidden)]
#[inline]
pub fn turn_of<Sum: Behavior, B: Behavior<Mail = Sum::Mail>>(
    inner: &mut B,
    event: Event<Sum::Mail, Sum::Fact>,
    now: &impl Now,
    own: impl FnOnce(Sum::Fact) -> Result<B::Fact, Option<Lapse>>,
) -> Acted<B> {
    match event.try_map_fact(own) {
        Ok(event) => inner.transition(event, now),
        Err(Some(lapse)) => lapse.notify(inner, now),
        Err(None) => Err(Failure::new("a fact came for another variant of this behaviour")),
    }
}

/// For `#[one_of]`: performs an effect of the variant `B`, with the resources that the sum lends.
#[doc(hidden)]
#[inline]
pub fn perform_as<Sum, B>(
    effect: B::Effects,
    scope: &mut impl Scope<Sum>,
    wrap: impl Lift<B::Fact, Sum::Fact>,
) where
    Sum: Behavior<Resources: Provides<B::Resources>>,
    B: Behavior<Report = Sum::Report>,
{
    let (outer, resources) = (scope.lift(), scope.provide());
    let lift = move |fact| outer(wrap(fact));
    effect.perform(&mut Frame { host: scope.host(), resources: &resources, lift });
}
