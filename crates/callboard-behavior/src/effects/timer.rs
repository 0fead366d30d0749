use std::time::Duration;

use crate::host::{Host, Label, Scope};
use crate::{Effect, Handles};

/// The effect that sets or cancels a timer. Its value comes back as [`Fired`].
///
/// A timer goes ahead of queued mail, and fires while mail is held. Timers end with their actor.
#[derive(Debug, PartialEq)]
#[must_use]
pub enum Timer<T> {
    /// See [`Timer::after`].
    Set {
        /// How long until it fires.
        delay: Duration,
        /// What it brings.
        value: T,
        /// See [`Timer::labelled`].
        label: Option<u64>,
    },
    /// Cancels the timer with this label. It never fires afterwards, even if it is already due.
    Cancel(u64),
}

/// The value of a timer that has run out.
#[derive(Debug, PartialEq)]
pub struct Fired<T>(pub T);

impl<T> Timer<T> {
    /// Brings `value` back after `delay`. If the actor ends first, it goes to custody, unless it
    /// has no size.
    pub fn after(delay: Duration, value: T) -> Self {
        Timer::Set { delay, value, label: None }
    }

    /// The same, in place of any earlier `Timer<T>` with this label. The actor's end cancels it,
    /// which suits a timeout.
    pub fn labelled(label: u64, delay: Duration, value: T) -> Self {
        Timer::Set { delay, value, label: Some(label) }
    }
}

impl<B: Handles<Fired<T>>, T: Send + 'static> Effect<B> for Timer<T> {
    fn perform(self, scope: &mut impl Scope<B>) {
        match self {
            Timer::Set { delay, value, label } => {
                let fact = scope.lift()(B::fact(Fired(value)));
                match label.map(Label::of::<(B, Self)>) {
                    None if size_of::<T>() > 0 => scope.host().defer(delay, fact),
                    label => scope.host().set_timer(label, delay, fact),
                }
            }
            Timer::Cancel(label) => scope.host().cancel_timer(Label::of::<(B, Self)>(label)),
        }
    }
}
