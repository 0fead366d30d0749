//! When an interaction ends, and with what.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

/// What makes a valid result a success.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Success {
    /// A JSON Pointer into the result.
    pub pointer: String,
    /// What must be there.
    pub equals: Value,
}

/// When an operation is complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Completion {
    /// Every request has its receipt.
    Sent,
    /// The only branch has succeeded.
    One,
    /// Any branch has succeeded.
    FirstSuccess,
    /// Every branch has ended, in any way.
    AllTerminal,
    /// Every branch has succeeded.
    AllSuccessful,
    /// Enough have succeeded.
    #[serde(skip)]
    Quorum(Quorum),
}

/// How many successes are enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quorum {
    /// This many.
    Count(usize),
    /// More than half.
    Majority,
    /// This numerator over this denominator, rounded up.
    Fraction(usize, usize),
}

impl Quorum {
    /// How many of `total` it takes.
    pub fn of(self, total: usize) -> usize {
        match self {
            Quorum::Count(count) => count,
            Quorum::Majority => total / 2 + 1,
            Quorum::Fraction(numerator, denominator) => (total * numerator).div_ceil(denominator),
        }
    }
}

/// The time from admission to the end. A fixed one has all three the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadline {
    /// What applies if the caller chooses none.
    pub default: Duration,
    /// The least that the caller may choose.
    pub min: Duration,
    /// The most that the caller may choose.
    pub max: Duration,
}

/// How an operation is cancelled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cancel {
    /// The operation that tells the peers.
    pub via: String,
    /// Who may ask for it.
    pub by: CancelBy,
    /// Whether the peers confirm.
    pub mode: CancelMode,
}

/// Who may cancel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CancelBy {
    /// Whoever started the operation.
    Caller,
    /// Whoever this port allows.
    Policy(String),
}

/// Whether peers confirm a cancellation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CancelMode {
    /// They do not.
    Advisory,
    /// They do.
    Acknowledged {
        /// How long they are waited for.
        timeout: Duration,
    },
}

/// How the successful results become one value. The text is a JSON Pointer into a result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aggregate {
    /// A map from each branch to its result.
    #[default]
    Collect,
    /// The first result.
    First,
    /// The sum of a number.
    Sum(String),
    /// The least of a number.
    Min(String),
    /// The greatest of a number.
    Max(String),
    /// The mean of a number.
    Mean(String),
    /// A map from each value to how often it came.
    Tally(String),
    /// What the port of this name makes of them.
    Reducer(String),
}

/// What a completion rule counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Count {
    /// Each peer once, on its first successful branch.
    Peers,
    /// Each branch.
    Branches,
}

/// The outcome at the deadline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnTimeout {
    /// `failed`.
    #[default]
    Fail,
    /// `partial`, with the results so far.
    Partial,
}

/// What happens to a result after closure. It never changes the outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LateResults {
    /// It is dropped.
    #[default]
    Discard,
    /// It is kept with the operation.
    Record,
}

/// What happens to open branches at closure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Remaining {
    /// They are left to run.
    #[default]
    Detach,
    /// They are cancelled.
    Cancel,
}
