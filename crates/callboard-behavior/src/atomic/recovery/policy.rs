//! When a stopped worker is replaced, how often, and how soon.

use std::time::Duration;

use super::NoSource;
use crate::Exit;

/// Which roles get new workers when one of them needs one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// That role alone.
    OneForOne,
    /// Every role.
    OneForAll,
    /// That role, and those declared after it.
    RestForOne,
}

/// How many workers an owner may replace within a window of time, over all its roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RestartLimit {
    pub(super) maximum: usize,
    pub(super) window: Duration,
}

impl RestartLimit {
    /// At most `maximum` replacements in any `window`. Zero denies them all.
    pub fn new(maximum: usize, window: Duration) -> Self {
        RestartLimit { maximum, window }
    }
}

/// How long a replacement waits before it starts.
///
/// A delay grows with the role's recoveries in a row. The count starts again once a worker has
/// stayed ready for the window of the [`RestartLimit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RestartRelease {
    initial: Duration,
    maximum: Duration,
    doubles: bool,
}

/// Why a [`RestartRelease`] was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidRelease {
    /// The delay is zero.
    #[error("a restart delay must be positive: use `RestartRelease::immediate()` for none")]
    ZeroDelay,
    /// The cap is below the first delay.
    #[error("the maximum restart delay is below the initial one")]
    MaximumBelowInitial,
}

impl RestartRelease {
    /// No delay.
    pub fn immediate() -> Self {
        RestartRelease { initial: Duration::ZERO, maximum: Duration::ZERO, doubles: false }
    }

    /// The same delay each time.
    pub fn constant(delay: Duration) -> Result<Self, InvalidRelease> {
        Self::linear(delay, delay)
    }

    /// `initial` × n for the n-th recovery, up to `maximum`.
    pub fn linear(initial: Duration, maximum: Duration) -> Result<Self, InvalidRelease> {
        if initial.is_zero() {
            Err(InvalidRelease::ZeroDelay)
        } else if maximum < initial {
            Err(InvalidRelease::MaximumBelowInitial)
        } else {
            Ok(RestartRelease { initial, maximum, doubles: false })
        }
    }

    /// `initial` × 2ⁿ⁻¹ for the n-th recovery, up to `maximum`.
    pub fn exponential(initial: Duration, maximum: Duration) -> Result<Self, InvalidRelease> {
        Self::linear(initial, maximum).map(|linear| RestartRelease { doubles: true, ..linear })
    }

    pub(super) fn grows(self) -> bool {
        self.maximum > self.initial
    }

    /// The delay of the `nth` recovery in a row, counted from 1.
    pub(super) fn delay(self, nth: u32) -> Duration {
        if !self.grows() {
            return self.initial;
        }
        let factor = if self.doubles { 1u128.checked_shl(nth - 1) } else { Some(nth.into()) };
        let nanos = factor.and_then(|factor| factor.checked_mul(self.initial.as_nanos()));
        let within = nanos.filter(|nanos| *nanos < self.maximum.as_nanos());
        within.map_or(self.maximum, Duration::from_nanos_u128)
    }
}

/// The terms of automatic recovery.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    after_normal_exit: bool,
    pub(super) limit: RestartLimit,
    pub(super) release: RestartRelease,
}

impl Terms {
    pub(super) fn cover(&self, exit: &Exit) -> bool {
        self.after_normal_exit || !exit.is_normal()
    }
}

/// Which exits a fixed supervisor recovers from, and how. Replacements come from the source `S`.
#[derive(Debug)]
pub struct Recovery<S> {
    /// `None` if nothing is restarted.
    pub(super) automatic: Option<(S, Terms)>,
    pub(in crate::atomic) strategy: Strategy,
}

impl<S> Recovery<S> {
    /// Replaces a worker after any exit.
    pub fn permanent(
        source: S,
        strategy: Strategy,
        limit: RestartLimit,
        release: RestartRelease,
    ) -> Self {
        let terms = Terms { after_normal_exit: true, limit, release };
        Recovery { automatic: Some((source, terms)), strategy }
    }

    /// Replaces a worker after an error or a panic.
    pub fn transient(
        source: S,
        strategy: Strategy,
        limit: RestartLimit,
        release: RestartRelease,
    ) -> Self {
        let terms = Terms { after_normal_exit: false, limit, release };
        Recovery { automatic: Some((source, terms)), strategy }
    }
}

impl Recovery<NoSource> {
    /// Replaces no worker.
    pub fn temporary() -> Self {
        Recovery { automatic: None, strategy: Strategy::OneForOne }
    }
}

/// What a pool does about a role that will get no new worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolFailureReaction {
    /// Carries on without that role, for good.
    RetireRole,
    /// Drains, and exits abnormally.
    StopPool,
}

/// Which exits a pool recovers from, and how. Replacements come from the source `S`.
#[derive(Debug)]
pub struct PoolRecovery<S> {
    pub(in crate::atomic) recovery: Recovery<S>,
    pub(in crate::atomic) reaction: PoolFailureReaction,
}

impl<S> PoolRecovery<S> {
    /// Replaces a worker after any exit.
    pub fn permanent(
        source: S,
        limit: RestartLimit,
        release: RestartRelease,
        reaction: PoolFailureReaction,
    ) -> Self {
        let recovery = Recovery::permanent(source, Strategy::OneForOne, limit, release);
        PoolRecovery { recovery, reaction }
    }

    /// Replaces a worker after an error or a panic.
    pub fn transient(
        source: S,
        limit: RestartLimit,
        release: RestartRelease,
        reaction: PoolFailureReaction,
    ) -> Self {
        let recovery = Recovery::transient(source, Strategy::OneForOne, limit, release);
        PoolRecovery { recovery, reaction }
    }
}

impl PoolRecovery<NoSource> {
    /// Replaces no worker.
    pub fn temporary(reaction: PoolFailureReaction) -> Self {
        PoolRecovery { recovery: Recovery::temporary(), reaction }
    }
}
