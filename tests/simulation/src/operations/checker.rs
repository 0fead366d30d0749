use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use callboard::interact::{OperationId, Outcome};
use callboard_testkit::simulation::Entry;

/// The `dedupe` key of a call.
pub type Key = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    LiveQuorum,
    LiveAnycast,
    StoredQuorum,
    StoredAnycast,
}

impl Kind {
    pub const ALL: [Kind; 4] =
        [Kind::LiveQuorum, Kind::LiveAnycast, Kind::StoredQuorum, Kind::StoredAnycast];

    pub fn name(self) -> &'static str {
        ["liveQuorum", "liveAnycast", "storedQuorum", "storedAnycast"][self as usize]
    }

    pub fn is_durable(self) -> bool {
        matches!(self, Kind::StoredQuorum | Kind::StoredAnycast)
    }

    fn is_anycast(self) -> bool {
        matches!(self, Kind::LiveAnycast | Kind::StoredAnycast)
    }
}

#[derive(Clone, Debug)]
pub enum Event {
    Admitted {
        key: Key,
        kind: Kind,
        operation: OperationId,
    },
    /// A peer began a job, which it will answer with an amount that no other has.
    Worked {
        operation: OperationId,
        attempt: u32,
        amount: u64,
    },
    /// A caller or an observer was shown this.
    Closed(Outcome),
    /// A coordinator with no rival has shut down in good order.
    ShutDown,
}

pub fn check(history: &[Entry<Event>]) -> Result<()> {
    let (mut operations, mut kinds, mut outcomes) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    let (mut jobs, mut orderly) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for Entry { process, event, .. } in history {
        match event {
            Event::Admitted { key, kind, operation } => {
                let first = *operations.entry(key).or_insert(operation);
                ensure!(first == operation, "key {key} led to {first}, and then to {operation}");
                kinds.insert(operation, (*kind, process));
            }
            Event::ShutDown => _ = orderly.insert(process),
            Event::Worked { operation, attempt, amount } => {
                jobs.entry(operation).or_default().push((&*process.machine, *attempt, *amount));
            }
            Event::Closed(outcome) => {
                let first = *outcomes.entry(&outcome.operation).or_insert(outcome);
                ensure!(
                    first == outcome,
                    "an operation has two outcomes: {first:?} and {outcome:?}"
                );
            }
        }
    }
    for (operation, (kind, process)) in kinds {
        let Some(outcome) = outcomes.get(operation) else {
            ensure!(!kind.is_durable() && !orderly.contains(process), "{operation} was lost");
            continue;
        };
        // Its deadline is longer than any storm, and its peers never fail.
        ensure!(
            outcome.is_completed() || kind != Kind::StoredQuorum,
            "a result was lost: {outcome:?}"
        );
        if outcome.is_completed() {
            is_what_the_peers_answered(
                outcome,
                kind,
                jobs.get(operation).map_or(&[], Vec::as_slice),
            )?;
        }
    }
    Ok(())
}

fn is_what_the_peers_answered(
    outcome: &Outcome,
    kind: Kind,
    jobs: &[(&str, u32, u64)],
) -> Result<()> {
    let (mut voters, mut sum) = (BTreeSet::new(), 0);
    for branch in &outcome.branches {
        let Some(amount) = branch.result.as_ref().and_then(|it| it["amount"].as_u64()) else {
            continue;
        };
        let job =
            jobs.iter().find(|(peer, _, answered)| (*peer, *answered) == (&branch.peer, amount));
        ensure!(
            job.is_some() && voters.insert(&branch.peer),
            "{branch:?} is not one peer's one answer"
        );
        let is_stale =
            job.is_some_and(|(_, attempt, _)| jobs.iter().any(|(_, other, _)| other > attempt));
        ensure!(!(kind.is_anycast() && is_stale), "a stale attempt won: {outcome:?} of {jobs:?}");
        sum += amount;
    }
    ensure!(
        voters.len() == if kind.is_anycast() { 1 } else { 2 },
        "the wrong number counted: {outcome:?}"
    );
    ensure!(
        outcome.value.as_ref().and_then(|it| it.as_f64()) == Some(sum as f64),
        "the sum is not {sum}: {outcome:?}"
    );
    Ok(())
}
