//! Names that are made from randomness: operations, their secrets and their tickets.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use siphasher::sip128::SipHasher;

/// The name of one operation, or of one run of a pipeline: 32 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct OperationId(pub(crate) u128);

impl fmt::Display for OperationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for OperationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for OperationId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(text, 16).map(OperationId)
    }
}

impl TryFrom<String> for OperationId {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<OperationId> for String {
    fn from(id: OperationId) -> String {
        id.to_string()
    }
}

/// Stands for one attempt of one branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Ticket(pub u128);

/// A key from which unguessable numbers follow, so that a replay finds the same ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Secret(pub u128);

impl Secret {
    pub fn derive(self, label: &[u8]) -> u128 {
        SipHasher::new_with_key(&self.0.to_le_bytes()).hash(label).as_u128()
    }

    /// The ticket of an operation's `serial`th attempt, cut to so many hex digits.
    pub fn ticket(self, serial: usize, digits: u32) -> Ticket {
        Ticket(self.derive(&(serial as u64).to_le_bytes()) >> (128 - 4 * digits))
    }
}

/// Random numbers that cost no system call.
#[derive(Debug)]
pub(crate) struct Random {
    seed: Secret,
    drawn: AtomicU64,
}

impl Random {
    pub fn new() -> Self {
        let mut seed = [0; 16];
        getrandom::fill(&mut seed).expect("the operating system has randomness");
        Random::seeded(u128::from_le_bytes(seed))
    }

    pub fn seeded(seed: u128) -> Self {
        Random { seed: Secret(seed), drawn: AtomicU64::new(0) }
    }

    pub fn next(&self) -> u128 {
        self.seed.derive(&self.drawn.fetch_add(1, Ordering::Relaxed).to_le_bytes())
    }
}
