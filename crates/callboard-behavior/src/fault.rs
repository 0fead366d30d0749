use std::{any::Any, error::Error, fmt, sync::Arc};

/// Why a send or a request did not succeed.
///
/// Business errors are typed replies, never faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Fault {
    /// The local actor has stopped, or is stopping.
    #[error("the actor has stopped")]
    Stopped,
    /// The request would have closed a cycle of actors that each wait for the next.
    #[error("the request would deadlock")]
    Deadlock,
    /// No actor has this global id.
    #[error("no such actor")]
    NotFound,
    /// A mailbox, queue or table is at its limit.
    #[error("capacity exceeded")]
    CapacityExceeded,
    /// The encoded message is past the size limit.
    #[error("the message is too large")]
    TooLarge,
    /// The system or node is shutting down.
    #[error("shutting down")]
    ShuttingDown,
    /// The session and the actor are not bound to each other.
    #[error("not bound")]
    NotBound,
    /// The receiver does not know the message, or it cannot be encoded or decoded.
    #[error("unknown or undecodable message")]
    Protocol,
    /// The owner is dead, or the link or store that the call needs is down.
    #[error("unavailable")]
    Unavailable,
    /// The deadline passed.
    #[error("deadline exceeded")]
    DeadlineExceeded,
    /// The handler panicked, dropped the call, or gave a reply that cannot be used.
    #[error("the handler gave no usable reply")]
    Internal,
}

impl Fault {
    /// Whether the handler of a request that ended this way may have run.
    pub fn may_have_run(self) -> bool {
        matches!(self, Fault::Unavailable | Fault::DeadlineExceeded | Fault::Internal)
    }
}

/// The error that ends an actor. Any error converts into it, so `?` works in a handler.
///
/// Two failures are equal when they read the same.
#[derive(Clone)]
pub struct Failure(Arc<Box<dyn Error + Send + Sync>>);

impl Failure {
    /// A failure from a message or a boxed error.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Failure(Arc::new(cause.into()))
    }

    /// For a runtime: the message of a caught panic.
    #[doc(hidden)]
    pub fn from_panic(panic: Box<dyn Any + Send>) -> Self {
        match panic.downcast::<String>() {
            Ok(message) => Failure::new(*message),
            Err(panic) => Failure::new(panic.downcast_ref::<&str>().copied().unwrap_or("a panic")),
        }
    }

    /// The error that it was made from.
    pub fn cause(&self) -> &(dyn Error + Send + Sync + 'static) {
        &**self.0
    }
}

impl<E: Error + Send + Sync + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        Failure::new(error)
    }
}

impl PartialEq for Failure {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Eq for Failure {}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

/// How an actor ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It chose to stop, or obeyed a request to.
    Normal,
    /// A handler returned an error.
    Failed(Failure),
    /// A handler or one of its tasks panicked.
    Panicked(Failure),
    /// It was stopped by force.
    Killed,
    /// It never started: its system refused it, or its slot was dropped.
    Refused(Fault),
}

impl Exit {
    /// Whether this is [`Exit::Normal`].
    pub fn is_normal(&self) -> bool {
        matches!(self, Exit::Normal)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exit::Normal => f.write_str("stopped"),
            Exit::Failed(failure) => write!(f, "failed: {failure}"),
            Exit::Panicked(failure) => write!(f, "panicked: {failure}"),
            Exit::Killed => f.write_str("killed"),
            Exit::Refused(fault) => write!(f, "never started: {fault}"),
        }
    }
}
