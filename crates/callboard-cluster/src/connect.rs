//! What the back ends that reach a server share: their error, and their reading of the environment.

use std::fmt::Display;

/// Why a server could not be used. It never holds a password, a token or a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// A URL, an environment variable or a file that one names is not usable.
    #[error("{what} is not usable: {why}")]
    Setting {
        /// Which one.
        what: &'static str,
        /// What is wrong with it.
        why: String,
    },
    /// The server did not answer, or did not let this client in.
    #[error("could not use {server}: {why}")]
    Unreachable {
        /// The server's kind, host and port.
        server: String,
        /// What went wrong.
        why: String,
    },
    /// The store is set up in a way that could give an actor two owners.
    #[error("{problem}, which could give an actor two owners: {fix}")]
    Unsafe {
        /// The setting.
        problem: String,
        /// What to do about it.
        fix: String,
    },
}

impl ConnectError {
    pub(crate) fn setting(what: &'static str, why: impl Display) -> Self {
        ConnectError::Setting { what, why: why.to_string() }
    }

    pub(crate) fn unreachable(server: impl Display, why: impl Display) -> Self {
        ConnectError::Unreachable { server: server.to_string(), why: why.to_string() }
    }

    pub(crate) fn unsafe_store(problem: impl Display, fix: impl Display) -> Self {
        ConnectError::Unsafe { problem: problem.to_string(), fix: fix.to_string() }
    }
}

impl From<ConnectError> for crate::store::StoreError {
    fn from(error: ConnectError) -> Self {
        Self(error.to_string())
    }
}

/// A variable that is empty counts as unset, as deployment templates often leave them so.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Two variables that make sense only together.
pub(crate) fn variable_pair(
    names: [&'static str; 2],
) -> Result<Option<(String, String)>, ConnectError> {
    match names.map(variable) {
        [Some(first), Some(second)] => Ok(Some((first, second))),
        [None, None] => Ok(None),
        [Some(_), None] => {
            Err(ConnectError::setting(names[0], format_args!("{} is not set", names[1])))
        }
        [None, Some(_)] => {
            Err(ConnectError::setting(names[1], format_args!("{} is not set", names[0])))
        }
    }
}

/// The contents of the file that a variable names. The name is not shown, in case it is the secret.
pub(crate) fn file_in(name: &'static str) -> Result<Option<Vec<u8>>, ConnectError> {
    let read = variable(name).map(std::fs::read).transpose();
    read.map_err(|error| {
        ConnectError::setting(name, format_args!("its file cannot be read: {error}"))
    })
}

/// A URL that is unusable for the reason that most are, without quoting any of it.
pub(crate) fn bad_url(what: &'static str, example: &str) -> ConnectError {
    let why = format!("write it like {example}, and percent-encode any of `@:/?#,` in a password");
    ConnectError::Setting { what, why }
}

#[cfg(all(feature = "nats", feature = "redis"))]
impl crate::Cluster {
    /// A cluster on NATS. Its store is Redis if there is a URL for that, and otherwise JetStream.
    ///
    /// Credentials and TLS come from the URLs and the environment: see
    /// [`NatsBus::connect`](crate::bus::NatsBus::connect) and
    /// [`RedisStore::connect`](crate::store::RedisStore::connect).
    pub async fn connect(
        name: &str,
        nats: &str,
        redis: Option<&str>,
    ) -> Result<Self, ConnectError> {
        use crate::store::{JetStreamStore, RedisStore};
        let bus = crate::bus::NatsBus::connect(nats).await?;
        Ok(match redis {
            Some(redis) => Self::new(name, bus, RedisStore::connect(redis).await?),
            None => Self::new(name, bus.clone(), JetStreamStore::open(&bus).await?),
        })
    }
}
