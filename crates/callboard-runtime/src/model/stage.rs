//! A system whose workers are loom's threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::puppet::{Hold, Log, Puppet, Script, note};
use super::threads::Threads;
use crate::cell::{AnyCell, recognise};
use crate::system::Shared;
use crate::{Handle, Slot, System, scheduler};

pub(super) struct Stage {
    pub(super) system: Arc<Shared>,
    pub(super) threads: Threads,
    pub(super) log: Log,
}

/// What was logged from the start of the race until all came to rest.
#[derive(Debug)]
pub(super) struct Seen(pub(super) Vec<String>);

pub(super) struct Model {
    pub(super) workers: usize,
    /// How often a thread may be interrupted in one run. `LOOM_MAX_PREEMPTIONS` replaces it.
    pub(super) preemptions: usize,
}

impl Model {
    /// Runs `play` in every interleaving from its call of [`Stage::race`] on, and has `judge` look at
    /// each.
    pub(super) fn check(self, play: fn(&Stage), judge: fn(&Seen)) {
        // It never runs. It gives a clock that stands still, so that loom can replay its paths.
        let mut tokio = tokio::runtime::Builder::new_current_thread();
        let tokio = tokio.enable_time().start_paused(true).build().unwrap();
        let _within = tokio.enter();

        let mut loom = loom::model::Builder::new();
        loom.preemption_bound.get_or_insert(self.preemptions);
        (loom.expect_explicit_explore, loom.max_branches) = (true, 10_000);
        let runs = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&runs);
        loom.check(move || {
            counted.fetch_add(1, Ordering::Relaxed);
            let stage = Stage::new(self.workers);
            play(&stage);
            judge(&stage.end());
        });
        let runs = runs.load(Ordering::Relaxed);
        println!("{runs} interleavings");
        assert!(runs > 1, "nothing raced");
    }
}

const RACE: &str = "the race begins";

impl Stage {
    fn new(workers: usize) -> Stage {
        let (threads, log) = (Threads::default(), Log::default());
        let custody = log.clone();
        let settings = System::builder().workers(workers).custodian(move |leftover| {
            let name = leftover.parcel.open::<&str>().unwrap_or("something");
            custody.record(format!("{name} in custody"));
        });
        let system = settings.assemble();
        for index in 0..workers {
            let system = Arc::clone(&system);
            threads.spawn(async move { scheduler::work(&system, index).await });
        }
        Stage { system, threads, log }
    }

    pub(super) fn actor(&self, capacity: u32) -> Handle<Puppet> {
        Slot::new(&self.system, Some(capacity)).start(Puppet(self.log.clone()))
    }

    /// Holds an actor's mail.
    pub(super) fn hold(&self, actor: &Handle<Puppet>) -> Hold {
        let hold = Hold::default();
        give(actor, note("hold").holding(&hold));
        self.threads.rest();
        hold
    }

    /// Gives an actor turns until it is known to be quick.
    pub(super) fn warm(&self, actor: &Handle<Puppet>) {
        for _ in 0..8 {
            give(actor, note("warming"));
            self.threads.rest();
        }
    }

    /// What came before this happens in one way only.
    pub(super) fn race(&self) {
        self.threads.rest();
        self.log.record(RACE);
        loom::explore();
    }

    /// Sends from a thread of its own, waiting for room. Logs "NAME sent" or "NAME came back".
    pub(super) fn sender<const N: usize>(&self, to: &Handle<Puppet>, scripts: [Script; N]) {
        let (to, log) = (to.clone(), self.log.clone());
        self.threads.spawn(async move {
            for script in scripts {
                let name = script.name;
                let end = if to.tell(script).await.is_ok() { "sent" } else { "came back" };
                log.record(format!("{name} {end}"));
            }
        });
    }

    fn end(self) -> Seen {
        self.threads.rest();
        loom::stop_exploring();
        let seen = self.log.lines().into_iter().skip_while(|line| line != RACE).skip(1).collect();
        self.system.end();
        self.threads.end();
        Seen(seen)
    }
}

/// Sends to a mailbox that is known to have room.
pub(super) fn give(to: &Handle<Puppet>, script: Script) {
    to.try_tell(script).unwrap();
}

pub(super) fn cell_of(actor: &Handle<Puppet>) -> Arc<dyn AnyCell> {
    recognise(actor.addr::<Script>().process()).unwrap()
}

impl Seen {
    pub(super) fn count(&self, line: &str) -> usize {
        self.0.iter().filter(|seen| *seen == line).count()
    }

    /// Each of `lines` was logged once, and in this order.
    #[track_caller]
    pub(super) fn has(&self, lines: &[&str]) {
        let found = self.0.iter().filter(|seen| lines.contains(&seen.as_str()));
        assert!(found.eq(lines), "expected {lines:?} in {:#?}", self.0);
    }

    /// The same in any order.
    #[track_caller]
    pub(super) fn has_each(&self, lines: &[&str]) {
        lines.iter().for_each(|line| self.has(&[line]));
    }
}
