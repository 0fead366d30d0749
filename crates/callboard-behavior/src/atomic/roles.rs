//! A fixed set of roles, and the first worker of each.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::{self, Debug};

use derive_where::derive_where;

use super::{FactoryOutput, Name, WorkerSubmission};

/// At least one role, none twice, in the order in which their workers start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrderedRoles<R>(Vec<R>);

/// Why a list of roles was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidRoles<R: Debug> {
    /// The list is empty.
    #[error("at least one role is needed")]
    Empty,
    /// A role is there twice.
    #[error(transparent)]
    Duplicate(DuplicateRole<R>),
}

/// A list with a role in it twice.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the role {role:?} is declared twice")]
pub struct DuplicateRole<R: Debug> {
    /// The first role to repeat.
    pub role: R,
    /// The whole list.
    pub roles: Vec<R>,
}

impl<R: Name> OrderedRoles<R> {
    /// Checks a list of roles.
    pub fn new(roles: impl IntoIterator<Item = R>) -> Result<Self, InvalidRoles<R>> {
        let roles = Vec::from_iter(roles);
        let mut seen = BTreeSet::new();
        match roles.iter().find(|role| !seen.insert(*role)).cloned() {
            Some(role) => Err(InvalidRoles::Duplicate(DuplicateRole { role, roles })),
            None if roles.is_empty() => Err(InvalidRoles::Empty),
            None => Ok(OrderedRoles(roles)),
        }
    }

    /// Calls `factory` for each role in order, and builds an owner unless it refuses one.
    #[expect(clippy::type_complexity, reason = "each family has its own name for it")]
    pub(super) fn staff<F, Out, W, P, E, Policy, Built>(
        self,
        mut factory: F,
        policy: Policy,
        build: impl FnOnce(Roster<R, W, P>, Policy) -> Built,
    ) -> Result<Built, ConstructionRejected<InitialWorkerRejection<F, R, W, P, E>, Policy>>
    where
        F: FnMut(&R) -> Out,
        Out: FactoryOutput<W, P, E>,
    {
        let mut prepared = Vec::with_capacity(self.0.len());
        let mut roles = self.0.into_iter();
        while let Some(role) = roles.next() {
            match factory(&role).into_result() {
                Ok(submission) => prepared.push((role, submission)),
                Err(reason) => {
                    let remaining = roles.collect();
                    let workers =
                        InitialWorkerRejection { factory, prepared, role, reason, remaining };
                    return Err(ConstructionRejected { workers, policy });
                }
            }
        }
        Ok(build(prepared, policy))
    }
}

/// The position of each role.
pub(super) fn seats_of<R: Name, T>(roster: &[(R, T)]) -> BTreeMap<R, usize> {
    roster.iter().map(|(role, _)| role.clone()).zip(0..).collect()
}

/// Roles in order, each with a worker.
pub(super) type Roster<R, W, P> = Vec<(R, WorkerSubmission<W, P>)>;

/// The factory `F` refused a role's first worker. Nothing was started.
#[derive_where(Debug; R, E)]
pub struct InitialWorkerRejection<F, R, W, P, E> {
    /// The factory.
    #[derive_where(skip)]
    pub factory: F,
    /// The earlier roles, with their workers.
    pub prepared: Vec<(R, WorkerSubmission<W, P>)>,
    /// The role that was refused.
    pub role: R,
    /// What the factory said.
    pub reason: E,
    /// The later roles, for which it was not called.
    pub remaining: Vec<R>,
}

/// Every input of a construction that failed.
#[derive_where(Debug; Workers)]
pub struct ConstructionRejected<Workers, Policy> {
    /// The factory, the roles, and how far it got.
    pub workers: Workers,
    /// The other arguments.
    #[derive_where(skip)]
    pub policy: Policy,
}

impl<F, R: Debug, W, P, E: Debug, Policy> fmt::Display
    for ConstructionRejected<InitialWorkerRejection<F, R, W, P, E>, Policy>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no worker for the role {:?}: {:?}", self.workers.role, self.workers.reason)
    }
}

impl<F, R: Debug, W, P, E: Debug, Policy> Error
    for ConstructionRejected<InitialWorkerRejection<F, R, W, P, E>, Policy>
{
}
