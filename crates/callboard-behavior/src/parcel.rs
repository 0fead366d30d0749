use std::{any::Any, fmt};

use crate::host::{Host, Scope};
use crate::{Behavior, Effect, Fault};

/// A value of any type on its way to custody.
pub struct Parcel {
    type_name: &'static str,
    value: Box<dyn Any + Send>,
}

impl Parcel {
    /// Packs a value.
    pub fn new<T: Send + 'static>(value: T) -> Self {
        Parcel { type_name: std::any::type_name::<T>(), value: Box::new(value) }
    }

    /// The name of the value's type.
    pub fn type_name(&self) -> &'static str {
        self.type_name
    }

    /// The value, if it is a `T`.
    pub fn open<T: 'static>(self) -> Result<T, Parcel> {
        let type_name = self.type_name;
        self.value.downcast().map(|value| *value).map_err(|value| Parcel { type_name, value })
    }
}

impl fmt::Debug for Parcel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Parcel<{}>", self.type_name)
    }
}

/// Why a value is in custody.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It was sent and refused, and its sender has no handler for the bounce.
    Undelivered(Fault),
    /// It was queued for, or held by, an actor that ended first.
    Unhandled,
    /// It is a reply or a report that nobody waits for any more.
    Unclaimed,
    /// It was carried by a task that panicked or was cancelled.
    Interrupted,
    /// A behaviour gave it up.
    Surrendered,
}

/// An effect that hands a value to custody.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Abandon<T>(pub T);

impl<B: Behavior, T: Send + 'static> Effect<B> for Abandon<T> {
    fn perform(self, scope: &mut impl Scope<B>) {
        scope.host().give_custody(Reason::Surrendered, Parcel::new(self.0));
    }
}
