//! Who takes part in an interaction.

use std::time::Duration;

use serde::Deserialize;

/// Who is asked, and when that is settled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Audience {
    /// Who they are.
    pub members: Members,
    /// Whether the caller is asked, if it is one of them.
    pub sender: Inclusion,
    /// Whether those who are offline are asked.
    pub offline: Inclusion,
    /// When they are listed.
    pub membership: Membership,
    /// What happens to the branch of a peer that loses its membership or its rights.
    pub on_revoke: OnRevoke,
    /// What happens if they are too few for the completion rule.
    pub undersized: Undersized,
}

/// Who is in an audience.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Members {
    /// These peers.
    Peers(Vec<String>),
    /// The peer that this input names.
    Peer(String),
    /// The members of a group.
    Group {
        /// The input that names it.
        input: String,
        /// The port that lists it.
        resolver: String,
    },
    /// Everyone in a scope.
    Scope {
        /// The input that names it.
        input: String,
        /// The port that lists it.
        resolver: String,
    },
}

impl Members {
    /// How many they are, if the contract alone says so.
    pub(crate) fn fixed_size(&self) -> Option<usize> {
        match self {
            Members::Peers(peers) => Some(peers.len()),
            Members::Peer(_) => Some(1),
            Members::Group { .. } | Members::Scope { .. } => None,
        }
    }

    /// The port that lists them, if one does.
    pub fn resolver(&self) -> Option<&str> {
        match self {
            Members::Group { resolver, .. } | Members::Scope { resolver, .. } => Some(resolver),
            Members::Peers(_) | Members::Peer(_) => None,
        }
    }
}

/// When an audience is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    /// Once, as the operation is admitted.
    Admission,
    /// Once, as its requests are sent.
    Dispatch,
    /// Again and again: a late joiner gets a branch.
    Live {
        /// The time from admission after which nobody joins.
        close_after: Option<Duration>,
    },
}

/// Who says what is allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorize {
    /// The port that is asked.
    pub policy: String,
    /// When it is asked.
    pub at: Vec<Checkpoint>,
}

/// A stage of an operation at which a policy can be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Checkpoint {
    /// Before it starts.
    Admission,
    /// Before a request is sent.
    Dispatch,
    /// Before a result counts.
    Result,
    /// Before it is cancelled.
    Cancel,
}

/// Whether some peers are part of an audience.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Inclusion {
    /// They are not.
    #[default]
    Exclude,
    /// They are.
    Include,
}

/// What happens to a revoked peer's branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnRevoke {
    /// It ends.
    #[default]
    Cancel,
    /// It goes on.
    Keep,
}

/// What happens when an audience is too small. An empty one is always rejected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Undersized {
    /// Nothing is sent.
    #[default]
    Reject,
    /// The requests are sent all the same.
    Proceed,
}
