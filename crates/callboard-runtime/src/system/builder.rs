//! A system's settings, and its start.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use callboard_behavior::host::Environment;
use futures_util::future::select;

use super::{Gate, Owner, Shared, System};
use crate::alarms::Alarms;
use crate::clock::Clock;
use crate::custody::{Custodian, Custody};
use crate::registry::Registry;
use crate::scheduler::{self, Scheduler};
use crate::telemetry::Telemetry;
use crate::{Beacon, Leftover, SystemClock, WallClock, watchdog};

/// The settings of a [`System`].
#[must_use]
pub struct SystemBuilder {
    name: Arc<str>,
    workers: Option<usize>,
    mailbox_capacity: u32,
    max_actors: u32,
    shutdown_deadline: Duration,
    blocked_after: Duration,
    busy_slice: Duration,
    uses_threads: bool,
    wall_clock: Box<dyn WallClock>,
    custodian: Option<Custodian>,
    gate: Option<Arc<dyn Gate>>,
    environment: Option<Environment>,
}

impl System {
    /// The default settings, to change.
    pub fn builder() -> SystemBuilder {
        SystemBuilder {
            name: "local".into(),
            workers: None,
            mailbox_capacity: 1024,
            max_actors: 1 << 24,
            shutdown_deadline: Duration::from_secs(30),
            blocked_after: Duration::from_secs(1),
            busy_slice: scheduler::BUSY_SLICE,
            uses_threads: true,
            wall_clock: Box::new(SystemClock),
            custodian: None,
            gate: None,
            environment: None,
        }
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

    /// For a node: a saturated worker keeps its long slices, since each ends in a write to a socket.
    #[doc(hidden)]
    pub fn feeding_sockets(self) -> Self {
        SystemBuilder { busy_slice: scheduler::SLICE, ..self }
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
            busy_slice: self.busy_slice,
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
