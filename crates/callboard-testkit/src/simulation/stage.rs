//! What all the processes of one run share: the clock, the dice and the trace.

use std::fmt::{self, Write as _};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use callboard_runtime::WallClock;
use parking_lot::Mutex;
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Level};

use super::{Dice, Entry};

/// The date at which every simulation begins: the first of January 2030.
const BEGINNING: Duration = Duration::from_secs(1_893_456_000);

/// One start of a machine's program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProcessId {
    /// The machine's name. The test itself runs on `test`.
    pub machine: Arc<str>,
    /// Which start it is, from 1.
    pub life: u32,
}

impl ProcessId {
    pub(super) fn of_test() -> Self {
        ProcessId { machine: "test".into(), life: 1 }
    }
}

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.machine, self.life)
    }
}

#[derive(Clone)]
pub(super) struct Stage {
    pub seed: u64,
    pub dice: Dice,
    state: Arc<Mutex<State>>,
}

struct State {
    now: Duration,
    /// Whose turn it is. Nobody's, while what is left of a crashed process is dropped.
    running: Option<ProcessId>,
    entries: u64,
    trace: Option<String>,
}

impl Stage {
    pub fn new(seed: u64, is_traced: bool) -> Self {
        let (running, trace) = (Some(ProcessId::of_test()), is_traced.then(String::new));
        let state = State { now: Duration::ZERO, running, entries: 0, trace };
        Stage { seed, dice: Dice::new(seed), state: Arc::new(Mutex::new(state)) }
    }

    pub fn now(&self) -> Duration {
        self.state.lock().now
    }

    pub fn advance(&self, step: Duration) -> Duration {
        let mut state = self.state.lock();
        state.now += step;
        state.now
    }

    pub fn hand_to(&self, process: Option<&ProcessId>) {
        self.state.lock().running = process.cloned();
    }

    pub fn has_runner(&self) -> bool {
        self.state.lock().running.is_some()
    }

    /// Gives an event its place among all others, unless its process has crashed.
    pub fn stamp<T>(&self, event: T) -> Option<Entry<T>> {
        let mut state = self.state.lock();
        state.entries += 1;
        Some(Entry { order: state.entries, at: state.now, process: state.running.clone()?, event })
    }

    pub fn note(&self, line: impl fmt::Display) {
        if self.state.lock().trace.is_none() {
            return;
        }
        // This runs the application's code, which may take the lock itself.
        let line = line.to_string();
        if let State { now, running: Some(process), trace: Some(trace), .. } =
            &mut *self.state.lock()
        {
            let (seconds, millis) = (now.as_secs(), now.subsec_millis());
            _ = writeln!(trace, "{seconds:4}.{millis:03} {:<14} {line}", process.to_string());
        }
    }

    pub fn take_trace(&self) -> String {
        self.state.lock().trace.take().unwrap_or_default()
    }

    /// Runs `work` with its `tracing` events going to the trace.
    pub fn logging<T>(&self, work: impl FnOnce() -> T) -> T {
        // With only one subscriber alive, `tracing` lets another thread switch an event off for good.
        let _second = Dispatch::new(NoSubscriber::new());
        let stage = self.clone();
        let log = tracing_subscriber::fmt().with_max_level(Level::INFO).with_target(false);
        let log = log.without_time().with_ansi(false).with_writer(move || stage.clone());
        tracing::subscriber::with_default(log.finish(), work)
    }
}

impl WallClock for Stage {
    fn unix(&self) -> Duration {
        BEGINNING + self.now()
    }
}

/// Takes one event at a time.
impl io::Write for Stage {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.note(String::from_utf8_lossy(event).trim());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
