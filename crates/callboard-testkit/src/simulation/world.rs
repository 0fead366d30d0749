//! What a test sees and does.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use callboard_behavior::Failure;
use callboard_cluster::{Node, NodeState};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::sync::Mutex;
use tokio::time::sleep;

use super::machine::Servers;
use super::mishap::Weather;
use super::{Dice, Entry, History, Machine, Mishap, ProcessId};

/// The pause between two looks at a condition.
const POLL: Duration = Duration::from_millis(100);
/// Some weather never lets a node start, so work that waits for one would not end without this.
const LONGEST_STORM: Duration = Duration::from_secs(5 * 60);
const FIRST_LULL_MILLIS: u64 = 1000;

/// The machines, the bus and the store of one run. Clones share it.
#[derive(Clone)]
pub struct World(pub(super) Rc<Inner>);

pub(super) struct Inner {
    /// The test's own, which never crashes or freezes.
    pub own: Machine,
    pub berths: RefCell<Vec<Berth>>,
    pub crashes: History<Mishap>,
    node: Mutex<Option<Node>>,
}

pub(super) type Program = Rc<dyn Fn(Machine) -> LocalBoxFuture<'static, Result<(), Failure>>>;

/// A machine, whether or not its program is running.
pub(super) struct Berth {
    pub name: String,
    pub program: Program,
    pub lives: u32,
    pub running: Option<Machine>,
    /// When it is next started. Never, once it has been shut down.
    pub starts_at: Option<Duration>,
    /// How its program last ended by itself.
    pub last_end: Option<String>,
}

impl Berth {
    /// Why a test may be waiting for it in vain.
    pub fn trouble(&self) -> Option<String> {
        let Berth { name, lives, .. } = self;
        if self.running.as_ref().is_some_and(Machine::is_stopping) {
            return Some(format!("`{name}` was asked to stop, and still runs: await `stopping()`"));
        }
        let end = self
            .last_end
            .as_ref()
            .filter(|_| self.running.is_none() && self.starts_at.is_some())?;
        Some(format!("`{name}` has been started {lives} times, and last {end}"))
    }
}

impl World {
    pub(super) fn new(servers: &Servers) -> Self {
        let (own, crashes) = (
            Machine::new(ProcessId::of_test(), servers),
            History::new(servers.network.stage.clone()),
        );
        World(Rc::new(Inner { own, berths: RefCell::default(), crashes, node: Mutex::default() }))
    }

    /// Adds a machine that runs `program`, and starts it again a second after it ends.
    ///
    /// # Panics
    /// If the name is taken.
    #[track_caller]
    pub fn machine(
        &self,
        name: &str,
        program: impl AsyncFn(Machine) -> Result<(), Failure> + 'static,
    ) {
        assert!(!self.names().iter().any(|it| it == name), "there already is a machine `{name}`");
        let program = Rc::new(program);
        let program: Program = Rc::new(move |machine| {
            let program = Rc::clone(&program);
            async move { program(machine).await }.boxed_local()
        });
        let (name, starts_at) = (name.to_owned(), Some(Duration::ZERO));
        self.0.berths.borrow_mut().push(Berth {
            name,
            program,
            lives: 0,
            running: None,
            starts_at,
            last_end: None,
        });
    }

    /// The machine `test`, on which the test runs. Its network fails, but it never crashes or freezes.
    pub fn own(&self) -> &Machine {
        &self.0.own
    }

    /// A node for the test's calls, which hosts nothing. If the last one was fenced, this waits for
    /// a new one, so ask again for each call.
    pub async fn node(&self) -> Node {
        let mut node = self.0.node.lock().await;
        loop {
            match &*node {
                Some(node) if node.state() == NodeState::Serving => return node.clone(),
                _ => *node = self.own().node().start().await.ok(),
            }
        }
    }

    /// The seed of this run.
    pub fn seed(&self) -> u64 {
        self.servers().network.stage.seed
    }

    /// The seed's randomness.
    pub fn dice(&self) -> &Dice {
        self.own().dice()
    }

    /// The virtual time since the start.
    pub fn now(&self) -> Duration {
        self.servers().network.stage.now()
    }

    /// Writes a line to the trace.
    pub fn note(&self, line: impl fmt::Display) {
        self.servers().network.stage.note(line);
    }

    /// A new history, which programs, actors and the test can all write to.
    pub fn history<T: fmt::Debug>(&self) -> History<T> {
        History::new(self.servers().network.stage.clone())
    }

    /// The processes that have been killed so far, in order with the entries of any history.
    pub fn crashes(&self) -> Vec<Entry<Mishap>> {
        self.0.crashes.entries()
    }

    /// Begins a mishap, which ends by itself.
    ///
    /// # Panics
    /// If it names a machine that there is not.
    #[track_caller]
    pub fn inflict(&self, mishap: Mishap, lasting: Duration) {
        let names = self.names();
        for name in mishap.machines() {
            assert!(names.iter().any(|it| it == name), "there is no machine `{name}`");
        }
        assert!(
            !mishap.befalls_process_of("test"),
            "only the network of the test's machine can fail"
        );
        self.note(format_args!("{mishap:?} for {lasting:?}"));
        self.servers().store.suffer(&mishap, lasting);
        if let Mishap::Leave(name) = &mishap {
            self.running(name).inspect(|machine| machine.ask_to_stop());
        }
        // One that took no time would be over before any process met it.
        self.servers().network.begin(mishap, lasting.max(Duration::from_millis(1)));
    }

    /// Runs `work` under the mishaps that the seed picks, and then waits for [calm](World::calm).
    /// The first comes within a second, and none after five minutes.
    pub async fn storm<T>(&self, work: impl Future<Output = T>) -> T {
        self.storm_of(|_| true, work).await
    }

    /// [`World::storm`], with only the mishaps that are `allowed`.
    ///
    /// # Panics
    /// If none is.
    pub async fn storm_of<T>(
        &self,
        allowed: impl Fn(&Mishap) -> bool,
        work: impl Future<Output = T>,
    ) -> T {
        let (dice, mut weather) = (self.dice(), Weather::draw(self.dice()));
        let (mut work, ends) = (std::pin::pin!(work), self.now() + LONGEST_STORM);
        let mut lull = dice.millis(0..=FIRST_LULL_MILLIS);
        loop {
            if let Ok(done) = tokio::time::timeout(lull, &mut work).await {
                self.calm().await;
                return done;
            }
            if self.now() < ends {
                let (mishap, lasting) = weather.next(dice, &self.names(), &allowed);
                self.inflict(mishap, lasting);
            }
            lull = weather.lull(dice);
        }
    }

    /// Waits until every mishap is over, the store takes claims, and every machine's program runs.
    ///
    /// A node that has died may still have its lease, and a new one may still be starting.
    pub async fn calm(&self) {
        let Servers { network, store, .. } = self.servers();
        let is_up =
            |it: &Berth| it.running.as_ref().map_or(it.starts_at.is_none(), |it| !it.is_stopping());
        let are_up = || self.0.berths.borrow().iter().all(is_up);
        self.until(async || network.end_of(|_| true).is_none() && !store.is_holding() && are_up())
            .await;
        self.note("calm");
    }

    /// Looks every 100 ms until `holds`. The time limit fails a test that waits in vain.
    pub async fn until(&self, mut holds: impl AsyncFnMut() -> bool) {
        while !holds().await {
            sleep(POLL).await;
        }
    }

    /// Asks a machine's program to stop, waits until it has, and does not start it again.
    ///
    /// # Panics
    /// If there is no such machine.
    pub async fn shut_down(&self, machine: &str) {
        self.with_berth(machine, |berth| berth.starts_at = None);
        self.running(machine).inspect(|machine| machine.ask_to_stop());
        self.until(async || self.running(machine).is_none()).await;
    }

    pub(super) fn running(&self, machine: &str) -> Option<Machine> {
        self.with_berth(machine, |berth| berth.running.clone())
    }

    pub(super) fn with_berth<T>(&self, machine: &str, visit: impl FnOnce(&mut Berth) -> T) -> T {
        let visited =
            self.0.berths.borrow_mut().iter_mut().find(|it| it.name == machine).map(visit);
        visited.unwrap_or_else(|| panic!("there is no machine `{machine}`"))
    }

    pub(super) fn servers(&self) -> &Servers {
        &self.0.own.servers
    }

    fn names(&self) -> Vec<String> {
        let berths = self.0.berths.borrow();
        berths.iter().map(|it| it.name.clone()).chain(["test".to_owned()]).collect()
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("seed", &self.seed()).finish_non_exhaustive()
    }
}
