//! A system whose actors and custodian all write to one log.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use callboard::prelude::*;
use callboard::{Includes, Leftover, SystemBuilder};
use tokio::sync::Notify;

use crate::puppet::{Act, Do, Job, Note, Puppet};

pub const SECOND: Duration = Duration::from_secs(1);

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(20);

/// Waits until nothing can run: only then does a paused clock move.
pub async fn rest() {
    advance(Duration::from_millis(1)).await;
}

pub async fn advance(by: Duration) {
    tokio::time::sleep(by).await;
}

/// Turns a hang into a failure.
pub async fn soon<F: IntoFuture>(future: F) -> F::Output {
    tokio::time::timeout(PATIENCE, future).await.expect("it hangs")
}

pub fn threaded() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_time().build().unwrap()
}

pub fn panicked(message: &'static str) -> Exit {
    Exit::Panicked(Failure::new(message))
}

/// Panics when it is dropped.
pub struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        panic!("bomb");
    }
}

#[derive(Clone, Default)]
pub struct Log(Arc<(Mutex<Vec<String>>, Notify)>);

impl Log {
    pub fn record(&self, line: impl Into<String>) {
        self.0.0.lock().unwrap().push(line.into());
        self.0.1.notify_one();
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.0.lock().unwrap())
    }

    /// Waits for at least `count` lines, and takes all that there are.
    pub async fn lines(&self, count: usize) -> Vec<String> {
        while self.0.0.lock().unwrap().len() < count {
            soon(self.0.1.notified()).await;
        }
        self.take()
    }

    fn record_leftover(&self, Leftover { reason, parcel, .. }: Leftover) {
        let value = parcel
            .open::<Note>()
            .map(|Note(note)| format!("note {note}"))
            .or_else(|parcel| parcel.open::<u32>().map(|number| number.to_string()))
            .or_else(|parcel| parcel.open::<&str>().map(str::to_owned))
            .unwrap_or_else(|parcel| {
                let path = parcel.type_name().split('<').next().unwrap();
                path.rsplit("::").next().unwrap().to_owned()
            });
        self.record(format!("custody: {value} {reason:?}"));
    }
}

pub struct Stage {
    pub system: System,
    pub log: Log,
}

impl Stage {
    pub fn new() -> Stage {
        Stage::with(System::builder())
    }

    pub fn with(settings: SystemBuilder) -> Stage {
        let log = Log::default();
        let custodian = log.clone();
        Stage { system: settings.custodian(move |it| custodian.record_leftover(it)).build(), log }
    }

    pub fn puppet(&self, name: &'static str) -> Puppet {
        Puppet::new(name, self.log.clone())
    }

    pub fn spawn(&self, name: &'static str) -> Handle<Puppet> {
        self.system.spawn(self.puppet(name))
    }

    pub fn bounded(&self, name: &'static str, capacity: u32) -> Handle<Puppet> {
        self.system.declare_bounded(capacity).start(self.puppet(name))
    }

    /// A turn that logs `line`.
    pub fn mark(&self, line: &'static str) -> Do {
        let log = self.log.clone();
        Do::turn(move || {
            log.record(line);
            Ok(Actions::cont())
        })
    }

    /// A job that logs `line` when it starts.
    pub fn announced(&self, line: &'static str, job: Job) -> Job {
        let log = self.log.clone();
        Job::new(async move {
            log.record(line);
            job.run(callboard::NoResources).await
        })
    }

    /// What has happened since the last look, once the system is at rest.
    pub async fn seen(&self) -> Vec<String> {
        rest().await;
        self.log.take()
    }

    /// Checks [`Stage::seen`].
    #[track_caller]
    pub fn expect(&self, lines: &[&str]) -> impl Future<Output = ()> {
        let caller = std::panic::Location::caller();
        async move { assert_eq!(self.seen().await, lines, "at {caller}") }
    }

    /// The same, for lines whose order is not promised.
    #[track_caller]
    pub fn expect_unordered(&self, lines: &[&str]) -> impl Future<Output = ()> {
        let caller = std::panic::Location::caller();
        async move {
            let (mut seen, mut lines) = (self.seen().await, lines.to_vec());
            seen.sort();
            lines.sort_unstable();
            assert_eq!(seen, lines, "at {caller}");
        }
    }
}

/// Ways to put mail in a mailbox that is known to have room.
pub trait Strings {
    fn play(&self, turn: Do);
    fn note(&self, note: u32);

    fn act<E>(&self, effect: E)
    where
        Act: Includes<E>,
    {
        self.play(Do::one(effect));
    }

    /// Holds the puppet's mail until the closure is called. That logs "hold gave 0".
    fn hold(&self) -> Box<dyn FnOnce() + Send> {
        let (job, gate) = Job::gated();
        self.act(job.named("hold"));
        Box::new(|| gate.send(0).expect("the job is still running"))
    }
}

impl Strings for Handle<Puppet> {
    fn play(&self, turn: Do) {
        self.try_tell(turn).unwrap();
    }

    fn note(&self, note: u32) {
        self.try_tell(Note(note)).unwrap();
    }
}

impl Strings for Addr<Mail<Puppet>> {
    fn play(&self, turn: Do) {
        self.try_tell(turn).unwrap();
    }

    fn note(&self, note: u32) {
        self.try_tell(Note(note)).unwrap();
    }
}

/// The effect that sends a note.
pub fn note(to: &Handle<Puppet>, note: u32) -> Tell<Note> {
    to.addr::<Note>().tell(Note(note))
}
