//! What the clients saw.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

/// What a job's client was told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Told {
    /// Nothing, so it may have been done.
    Nothing,
    Accepted,
    Refused,
}

/// A way in which the service let a client down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grievance {
    /// A job got no answer, or one that does not say whether it was taken.
    Unclear,
    /// A push was skipped, repeated or never sent.
    Push,
    /// A connection could not be made, or did not end as it should.
    Connection,
}

/// How a connection ended as it was meant to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Parting {
    Reset,
    FellSilent,
    Reconnected,
    Superseded,
    TooSlow,
}

#[derive(Default)]
pub struct Tally {
    /// By the job's number.
    pub jobs: Vec<Told>,
    /// How long each answer took, for the clients that read promptly.
    pub answer_times: Vec<Duration>,
    /// How long each client of a storm took to be bound again.
    pub rejoin_times: Vec<Duration>,
    pub pushes: u64,
    pub partings: BTreeMap<Parting, usize>,
    /// How many of each, and the first.
    pub grievances: BTreeMap<Grievance, (usize, String)>,
}

impl Tally {
    pub fn new_job(&mut self) -> u64 {
        self.jobs.push(Told::Nothing);
        self.jobs.len() as u64 - 1
    }

    pub fn parted(&mut self, parting: Parting) {
        *self.partings.entry(parting).or_default() += 1;
    }

    pub fn complain(&mut self, grievance: Grievance, what: impl Display) {
        self.grievances.entry(grievance).or_insert_with(|| (0, format!("{what:#}"))).0 += 1;
    }
}
