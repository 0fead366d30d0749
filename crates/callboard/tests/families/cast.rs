//! Workers that do as they are told, and a system whose custody a test can read.
//!
//! The tests that use them pause Tokio's clock, so seconds pass at once and in a fixed order.

use std::sync::mpsc;
use std::time::Duration;

use callboard::atomic::*;
use callboard::prelude::*;
use callboard::{Leftover, SystemBuilder};
use callboard_testkit::{Probe, addr};

pub const WAIT: ActorDrainPolicy = ActorDrainPolicy::WaitForActorGraph;

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn slots(limit: usize) -> ActivationPolicy {
    ActivationPolicy::new(limit).unwrap()
}

pub fn roles(count: u8) -> OrderedRoles<u8> {
    OrderedRoles::new(0..count).unwrap()
}

/// Returns when every actor is idle, because only then does a paused clock move.
pub async fn rest() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

pub struct Stage {
    pub system: System,
    custody: mpsc::Receiver<Leftover>,
}

impl Stage {
    pub fn new() -> Self {
        Self::with(System::builder())
    }

    pub fn with(builder: SystemBuilder) -> Self {
        let (custodian, custody) = mpsc::channel();
        Stage { system: builder.custodian(move |it| drop(custodian.send(it))).build(), custody }
    }

    pub fn probe<M: Send + 'static>(&self) -> Probe<M> {
        Probe::new(&self.system)
    }

    /// Empties custody, and keeps what is a `T`.
    pub fn custody<T: 'static>(&self) -> Vec<T> {
        self.custody.try_iter().filter_map(|it| it.parcel.open().ok()).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    /// Gives the number back.
    Echo(u64),
    /// The same, after that many seconds.
    Slow(u64),
    /// The same, and then stops.
    Last(u64),
    /// Panics after that many seconds.
    Poison(u64),
    Crash,
}

#[task]
impl Job {
    async fn run(self) -> u64 {
        let (Job::Slow(seconds) | Job::Poison(seconds)) = self else { unreachable!() };
        tokio::time::sleep(secs(seconds)).await;
        assert!(self == Job::Slow(seconds), "poison");
        seconds
    }
}

/// How a worker's first turn goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Birth {
    Fine,
    Fails,
    Panics,
    Stops,
    Misdelivers,
}

impl Birth {
    fn act<F: callboard::Includes<Tell<()>>>(self) -> Result<Actions<F>, Failure> {
        match self {
            Birth::Fine => Ok(Actions::cont()),
            Birth::Fails => Err(Failure::new("stillborn")),
            Birth::Panics => panic!("stillborn"),
            Birth::Stops => Ok(Actions::stop()),
            Birth::Misdelivers => send(addr(1).tell(())),
        }
    }
}

/// A worker for a pool.
#[derive(Debug, PartialEq)]
pub struct Hand(pub Birth);

#[effects]
pub enum HandEffect {
    Greet(Tell<()>),
    Now(Completion<u64>),
    Later(CompleteAfter<Job>),
}

#[pool_worker(result = u64, effects = HandEffect)]
impl Hand {
    #[on_start]
    fn start(&mut self) -> WorkerActed<Self> {
        self.0.act()
    }

    pub fn transition(&mut self, assignment: Assignment<Job>) -> WorkerActed<Self> {
        match *assignment.payload() {
            Job::Echo(number) => send(assignment.complete(number)),
            Job::Last(number) => Ok(Actions::stop().with_send(assignment.complete(number))),
            Job::Slow(_) | Job::Poison(_) => send(assignment.complete_after(|job| job)),
            Job::Crash => Err(Failure::new("crashed")),
        }
    }
}

pub fn hand(_: &u8) -> WorkerSubmission<Hand> {
    WorkerSubmission::immediate(Hand(Birth::Fine))
}

#[request(u64)]
#[derive(Debug, PartialEq)]
pub struct Do(pub Job);

/// A worker for a supervisor.
#[derive(Debug, PartialEq)]
pub struct Clerk(pub Birth);

#[effects]
pub enum ClerkEffect {
    Greet(Tell<()>),
    Now(Reply<Do>),
    Later(ReplyAfter<Job>),
}

#[behavior(effects = ClerkEffect)]
impl Clerk {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        self.0.act()
    }

    fn serve(&mut self, call: Call<Do>) -> Acted<Self> {
        match call.0 {
            Job::Echo(number) => send(call.reply(number)),
            Job::Last(number) => Ok(Actions::stop().with_send(call.reply(number))),
            job @ (Job::Slow(_) | Job::Poison(_)) => send(call.reply_after(job)),
            Job::Crash => Err(Failure::new("crashed")),
        }
    }
}

pub fn clerk(_: &u8) -> WorkerSubmission<Clerk> {
    WorkerSubmission::immediate(Clerk(Birth::Fine))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Warm {
    After(u64),
    Fails,
    Panics,
}

impl ActivationPlan for Warm {
    async fn activate(self) -> Result<(), Failure> {
        match self {
            Warm::After(seconds) => tokio::time::sleep(secs(seconds)).await,
            Warm::Fails => return Err(Failure::new("cold")),
            Warm::Panics => panic!("frozen"),
        }
        Ok(())
    }
}
