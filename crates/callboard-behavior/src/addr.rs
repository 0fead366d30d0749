use std::{cmp::Ordering, fmt, hash, sync::Arc};

use crate::port::{Admission, Admitted, Narrowed, Port, Process};
use crate::{Bounced, Includes};

/// The identity of a local actor. It is never reused, and ids of one system sort by age.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActorId {
    serial: u64,
    system: usize,
}

impl ActorId {
    /// For a runtime: the `serial`th actor of the system with this key.
    #[doc(hidden)]
    pub fn new(system: usize, serial: u64) -> Self {
        ActorId { serial, system }
    }
}

impl fmt::Debug for ActorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.serial)
    }
}

/// The address of a local actor that takes `M`.
///
/// Its methods build effects, which a handler returns and async code awaits. An address does not
/// keep its actor running, and cannot be serialized: between nodes, use a global id.
pub struct Addr<M>(Arc<dyn Port<M>>);

impl<M> Addr<M> {
    /// The actor's identity. Addresses are equal when their ids are.
    pub fn id(&self) -> ActorId {
        self.process().id()
    }

    /// For a runtime: the actor behind the address.
    #[doc(hidden)]
    #[inline]
    pub fn process(&self) -> &dyn Process {
        &*self.0
    }
}

impl<M: Send + 'static> Addr<M> {
    /// Sends at once, or gives the message back because the mailbox is full or closed.
    pub fn try_tell<T>(&self, message: T) -> Result<(), Bounced<M>>
    where
        M: Includes<T>,
    {
        self.clone().admit(M::wrap(message), Admission::IfRoom).map(drop)
    }

    /// An address of the same actor that takes only `T`.
    pub fn narrow<T: Send + 'static>(&self) -> Addr<T>
    where
        M: Includes<T>,
    {
        Addr(Arc::new(Narrowed(self.clone())))
    }

    /// For a runtime: the address of a port.
    #[doc(hidden)]
    #[inline]
    pub fn from_port(port: Arc<dyn Port<M>>) -> Self {
        Addr(port)
    }

    /// For a runtime: see [`Port::admit`].
    #[doc(hidden)]
    #[inline]
    pub fn admit(self, message: M, admission: Admission) -> Admitted<M> {
        self.0.admit(message, admission)
    }

    /// For a runtime: see [`Port::request`].
    #[doc(hidden)]
    #[inline]
    pub fn request(self, message: &mut Option<M>) -> Self {
        self.0.request(message)
    }
}

impl<M> Clone for Addr<M> {
    #[inline]
    fn clone(&self) -> Self {
        Addr(Arc::clone(&self.0))
    }
}

impl<M> PartialEq for Addr<M> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl<M> Eq for Addr<M> {}

impl<M> PartialOrd for Addr<M> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<M> Ord for Addr<M> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id().cmp(&other.id())
    }
}

impl<M> hash::Hash for Addr<M> {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl<M> fmt::Debug for Addr<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.process().name(), self.id())
    }
}
