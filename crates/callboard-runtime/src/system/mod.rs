mod builder;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use callboard_behavior::host::Environment;
use callboard_behavior::{Behavior, Exit, NoResources, Parcel, Reason, Time};

pub use self::builder::SystemBuilder;
use crate::alarms::Alarms;
use crate::clock::Clock;
use crate::custody::Custody;
use crate::registry::{Registry, Stage};
use crate::scheduler::Scheduler;
use crate::telemetry::Telemetry;
use crate::{Beacon, Handle, Settlement, Slot};

/// A set of actors, and the workers that run them.
///
/// Clones share one system. Dropping the last clone starts its [shutdown](System::shutdown).
#[derive(Clone)]
pub struct System(Arc<Owner>);

struct Owner(Arc<Shared>);

/// What every actor of a system can reach.
pub(crate) struct Shared {
    /// Tells its actors' ids from those of any other system, alive or not. Zero is the testkit's.
    pub(crate) number: usize,
    pub(crate) scheduler: Scheduler,
    pub(crate) registry: Registry,
    pub(crate) alarms: Alarms,
    pub(crate) custody: Custody,
    pub(crate) telemetry: Telemetry,
    pub(crate) blocked_after: Duration,
    pub(crate) clock: Clock,
    pub(crate) tokio: tokio::runtime::Handle,
    gate: Option<Arc<dyn Gate>>,
    pub(crate) environment: Option<Environment>,
    pub(crate) mailbox_capacity: u32,
    pub(crate) shutdown_deadline: Duration,
    pub(crate) busy_slice: Duration,
    pub(crate) uses_threads: bool,
    pub(crate) forced: AtomicBool,
    pub(crate) ended: Beacon<bool>,
}

impl Shared {
    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        self.gate.as_ref().is_none_or(|gate| gate.is_open())
    }

    pub(crate) fn give_custody(&self, holder: &'static str, reason: Reason, parcel: Parcel) {
        self.telemetry.note_leftover(holder, reason, parcel.type_name());
        self.custody.take(holder, reason, parcel);
    }
}

/// A condition that is checked before every turn, such as a cluster node's lease.
pub trait Gate: Send + Sync + 'static {
    /// Whether turns may start. An actor that finds the gate shut is killed.
    fn is_open(&self) -> bool;
}

impl System {
    /// A system with the default settings.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    #[expect(clippy::new_without_default, reason = "it starts tasks, which `default` should not")]
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Starts an actor that needs no resources.
    ///
    /// It lives until it stops itself, is stopped, or the system shuts down. If the system is full
    /// or shutting down it never starts: its exit says so, and `behavior` goes to custody.
    pub fn spawn<B: Behavior<Resources: Unneeded>>(&self, behavior: B) -> Handle<B> {
        self.spawn_with(behavior, Unneeded::none())
    }

    /// Starts an actor with the resources that its tasks use. See [`System::spawn`].
    pub fn spawn_with<B: Behavior>(&self, behavior: B, resources: B::Resources) -> Handle<B> {
        self.declare().start_with(behavior, resources)
    }

    /// Makes an actor's address before the actor, so that two can hold each other's.
    ///
    /// Mail waits until the slot is started.
    pub fn declare<B: Behavior>(&self) -> Slot<B> {
        Slot::new(&self.0.0, None)
    }

    /// The same, with a mailbox of `capacity` messages, or of 1 if that is zero.
    pub fn declare_bounded<B: Behavior>(&self, capacity: u32) -> Slot<B> {
        Slot::new(&self.0.0, Some(capacity))
    }

    /// Waits for `root` to exit, then shuts down. Returns once nothing is left to settle.
    pub async fn run<B: Behavior>(&self, root: &Handle<B>) -> (Exit, Settlement) {
        (root.exited().await, self.shutdown().await)
    }

    /// Stops every actor, youngest first, and kills what is left at the system's deadline.
    ///
    /// Returns once nothing is left to settle, which includes tasks that cannot be cancelled. The
    /// shutdown goes on if this future is dropped.
    pub async fn shutdown(&self) -> Settlement {
        self.shutdown_within(self.0.0.shutdown_deadline).await
    }

    /// [`System::shutdown`] with another deadline. Of several, the earliest counts.
    pub async fn shutdown_within(&self, deadline: Duration) -> Settlement {
        self.0.0.begin_shutdown(deadline);
        self.0.0.settled().await
    }

    /// Kills every actor now: tasks are cancelled, and mail goes to custody.
    ///
    /// Await [`System::shutdown`] afterwards to know when that is over.
    pub fn kill(&self) {
        self.0.0.kill();
        self.0.0.begin_shutdown(Duration::ZERO);
    }

    /// How many actors are alive, children included.
    pub fn actors(&self) -> usize {
        self.0.0.registry.alive()
    }

    /// How many values have gone to custody.
    pub fn leftovers(&self) -> u64 {
        self.0.0.custody.count()
    }

    /// What its logs and metrics have as `node`.
    pub fn name(&self) -> &str {
        &self.0.0.telemetry.node
    }

    /// Whether its shutdown has begun.
    pub fn is_shutting_down(&self) -> bool {
        self.0.0.registry.stage() != Stage::Open
    }

    /// Whether its shutdown is over.
    pub fn has_ended(&self) -> bool {
        self.0.0.ended.get()
    }

    /// Brings its metrics in the `metrics` recorder up to date. Call it before each export.
    ///
    /// It visits every actor. From the first call on, the system also times a sample of its turns.
    pub fn record_metrics(&self) {
        self.0.0.telemetry.collect(&self.0.0.registry);
    }

    /// For the layers above: counts an actor of this type that they have replaced.
    #[doc(hidden)]
    pub fn note_restart(&self, actor: &'static str) {
        self.0.0.telemetry.note_restarts(actor, 1);
    }

    /// The time, as a handler would be given it.
    pub fn now(&self) -> Time {
        self.0.0.clock.time()
    }

    /// For the layers above: hands a value to custody on behalf of `holder`.
    #[doc(hidden)]
    pub fn give_custody(&self, holder: &'static str, reason: Reason, parcel: Parcel) {
        self.0.0.give_custody(holder, reason, parcel);
    }
}

/// Resources that need not be given.
#[diagnostic::on_unimplemented(
    message = "this behaviour needs the resources `{Self}`",
    note = "give them with `spawn_with` or `start_with`"
)]
pub trait Unneeded {
    /// The only value.
    fn none() -> Self;
}

impl Unneeded for NoResources {
    fn none() -> Self {
        NoResources
    }
}

impl fmt::Debug for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("System").field("actors", &self.actors()).finish_non_exhaustive()
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.begin_shutdown(self.0.shutdown_deadline);
    }
}
