use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use callboard_behavior::host::Environment;
use callboard_behavior::{Behavior, Exit, NoResources, Parcel, Reason, Time};
use futures_util::future::select;

use crate::alarms::Alarms;
use crate::clock::Clock;
use crate::custody::{Custodian, Custody};
use crate::registry::{Registry, Stage};
use crate::scheduler::{self, Scheduler};
use crate::telemetry::Telemetry;
use crate::{Beacon, Handle, Leftover, Settlement, Slot, SystemClock, WallClock, watchdog};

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

/// The settings of a [`System`].
#[must_use]
pub struct SystemBuilder {
    name: Arc<str>,
    workers: Option<usize>,
    mailbox_capacity: u32,
    max_actors: u32,
    shutdown_deadline: Duration,
    blocked_after: Duration,
    uses_threads: bool,
    wall_clock: Box<dyn WallClock>,
    custodian: Option<Custodian>,
    gate: Option<Arc<dyn Gate>>,
    environment: Option<Environment>,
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

    /// The default settings, to change.
    pub fn builder() -> SystemBuilder {
        SystemBuilder {
            name: "local".into(),
            workers: None,
            mailbox_capacity: 1024,
            max_actors: 1 << 24,
            shutdown_deadline: Duration::from_secs(30),
            blocked_after: Duration::from_secs(1),
            uses_threads: true,
            wall_clock: Box::new(SystemClock),
            custodian: None,
            gate: None,
            environment: None,
        }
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

impl SystemBuilder {
    /// What its logs and metrics have as `node`. The default is `local`. A node's system has the
    /// node's name.
    pub fn name(self, name: &str) -> Self {
        SystemBuilder { name: name.into(), ..self }
    }

    /// How many actors can run at once, at least 1. The default is one for each Tokio thread.
    pub fn workers(self, workers: usize) -> Self {
        SystemBuilder { workers: Some(workers.max(1)), ..self }
    }

    /// How many messages a mailbox holds, at least 1. The default is 1,024.
    pub fn mailbox_capacity(self, mailbox_capacity: u32) -> Self {
        SystemBuilder { mailbox_capacity, ..self }
    }

    /// How many actors can be alive. The default is 16,777,216.
    pub fn max_actors(self, max_actors: u32) -> Self {
        SystemBuilder { max_actors, ..self }
    }

    /// How long a shutdown waits before it kills. The default is 30 seconds.
    pub fn shutdown_deadline(self, shutdown_deadline: Duration) -> Self {
        SystemBuilder { shutdown_deadline, ..self }
    }

    /// How long a handler may keep its thread before a warning names it. The default is a second,
    /// and it is rounded up to 50 ms.
    pub fn warn_blocked_after(self, blocked_after: Duration) -> Self {
        SystemBuilder { blocked_after, ..self }
    }

    /// Replaces the operating system's wall clock.
    pub fn wall_clock(self, clock: impl WallClock) -> Self {
        SystemBuilder { wall_clock: Box::new(clock), ..self }
    }

    /// Receives each value that has nowhere to go, after it is counted and logged.
    ///
    /// It runs on whichever thread found the value, and must not block.
    pub fn custodian(self, custodian: impl Fn(Leftover) + Send + Sync + 'static) -> Self {
        SystemBuilder { custodian: Some(Box::new(custodian)), ..self }
    }

    /// For a simulation: runs blocking tasks as it runs the others.
    #[doc(hidden)]
    pub fn without_threads(self) -> Self {
        SystemBuilder { uses_threads: false, ..self }
    }

    /// For the layers above: the gate of every actor, and their environment unless they have one.
    #[doc(hidden)]
    pub fn within(self, gate: Arc<dyn Gate>, environment: Environment) -> Self {
        SystemBuilder { gate: Some(gate), environment: Some(environment), ..self }
    }

    /// Starts the system.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn build(self) -> System {
        let shared = self.assemble();
        watchdog::enrol(&shared);
        for index in 0..shared.scheduler.workers() {
            let system = EndsWithTask(Arc::clone(&shared));
            shared.tokio.spawn(async move { scheduler::work(&system.0, index).await });
        }
        let system = EndsWithTask(Arc::clone(&shared));
        shared.tokio.spawn(async move {
            select(pin!(system.0.alarms.ring()), pin!(system.0.settled())).await;
        });
        System(Arc::new(Owner(shared)))
    }

    /// The system, with nothing that runs it yet.
    pub(crate) fn assemble(self) -> Arc<Shared> {
        static NUMBERS: AtomicUsize = AtomicUsize::new(1);
        let tokio = tokio::runtime::Handle::current();
        let workers = self.workers.unwrap_or_else(|| tokio.metrics().num_workers());
        Arc::new(Shared {
            number: NUMBERS.fetch_add(1, Ordering::Relaxed),
            scheduler: Scheduler::new(workers),
            registry: Registry::new(self.max_actors),
            alarms: Alarms::default(),
            custody: Custody::new(self.custodian),
            telemetry: Telemetry::new(self.name),
            blocked_after: self.blocked_after,
            clock: Clock::new(self.wall_clock),
            tokio,
            gate: self.gate,
            environment: self.environment,
            mailbox_capacity: self.mailbox_capacity,
            shutdown_deadline: self.shutdown_deadline,
            uses_threads: self.uses_threads,
            forced: AtomicBool::new(false),
            ended: Beacon::new(false),
        })
    }
}

/// If Tokio drops one of the system's tasks, the actors are killed, so that their mail still reaches
/// custody and their state is still dropped.
struct EndsWithTask(Arc<Shared>);

impl Drop for EndsWithTask {
    fn drop(&mut self) {
        self.0.end();
    }
}
