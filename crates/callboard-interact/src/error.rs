//! What goes wrong outside of any outcome.

use callboard_cluster::bus::BusError;
use callboard_contract::model::PortKind;

/// Why a coordinator or a peer did not start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The contract does not declare what was named.
    #[error("the contract has no {what} `{name}`")]
    Undeclared {
        /// What kind of thing was looked for.
        what: &'static str,
        /// Its name.
        name: String,
    },
    /// A port that is needed was not supplied.
    #[error("`{needed_by}` needs the {} `{port}`, which nothing supplies", kind.name())]
    MissingPort {
        /// The port.
        port: String,
        /// Its kind.
        kind: PortKind,
        /// An interaction that uses it.
        needed_by: String,
    },
    /// A port was supplied in another version than the contract declares.
    #[error("`{port}` is supplied in version {supplied}, and the contract needs {declared}")]
    PortVersion {
        /// The port.
        port: String,
        /// The version after the `@`.
        supplied: String,
        /// The contract's version.
        declared: String,
    },
    /// The name of the coordinator or the peer does not fit an address, or is needed and missing.
    #[error("{0}")]
    Name(String),
    /// A valid part of the contract cannot be executed, such as a schema in Avro.
    #[error("`{name}` cannot be run: {why}")]
    Unrunnable {
        /// The interaction or the pipeline.
        name: String,
        /// What is in the way.
        why: String,
    },
    /// The journal cannot be read, or has open operations that this coordinator does not run.
    #[error("the journal cannot be resumed: {0}")]
    Journal(String),
    /// The broker failed.
    #[error(transparent)]
    Broker(#[from] BrokerError),
}

/// Why the broker did not do something.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BrokerError {
    /// It did not answer, so it may have done it. Trying again may help.
    #[error("the broker is unavailable: {0}")]
    Unavailable(String),
    /// It did not do it, and trying again will not help.
    #[error("{0}")]
    Refused(String),
}

impl From<BusError> for BrokerError {
    fn from(error: BusError) -> Self {
        match error {
            BusError::Unavailable(why) => BrokerError::Unavailable(why),
            other => BrokerError::Refused(other.to_string()),
        }
    }
}

/// Why a coordinator gives no more outcomes. Its durable operations go on under its successor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halted {
    /// It was shut down, or its bus or its runtime was.
    #[error("the coordinator has stopped")]
    Stopped,
    /// The journal no longer ends where it left off: another process has taken its name.
    #[error("another process has taken over this coordinator's journal")]
    Superseded,
}

/// Why an operation was not cancelled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CancelError {
    /// Whoever asked may not.
    #[error("not allowed to cancel this operation")]
    Denied,
    /// The policy failed, or took too long.
    #[error("{0}")]
    Port(String),
    /// The coordinator has halted.
    #[error(transparent)]
    Halted(#[from] Halted),
}
