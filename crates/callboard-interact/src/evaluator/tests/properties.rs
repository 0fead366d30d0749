use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::world::World;
use super::*;
use crate::evaluator::{Action, Evaluator, Input};
use crate::{BranchState, OperationId, Outcome, Status};

fn settled(seed: u64) -> World {
    let mut world = World::new(seed);
    world.storm();
    world.settle();
    world
}

/// Each interaction's outcome, with its rules and the entry that closed it.
fn outcomes(world: &World) -> impl Iterator<Item = (usize, &Rules, &Outcome)> {
    world.actions().filter_map(|(entry, id, action)| match (action, &world.tasks[id.0 as usize]) {
        (Action::Closed(outcome), Task::Interaction { rules, .. }) => {
            Some((entry, &**rules, &**outcome))
        }
        _ => None,
    })
}

proptest! {
    #[test]
    fn each_operation_has_one_outcome_and_then_starts_nothing(seed: u64) {
        let (world, mut closed) = (settled(seed), BTreeSet::new());
        for (_, id, action) in world.actions() {
            let may_follow = matches!(action, Action::Late(_) | Action::Forgotten);
            prop_assert!(may_follow || !closed.contains(&id), "{action:?} came after the outcome");
            closed.extend(matches!(action, Action::Closed(_)).then_some(id));
        }
        prop_assert_eq!(closed.len(), world.tasks.len());
    }

    #[test]
    fn nothing_is_left_once_every_operation_is_forgotten(seed: u64) {
        let Evaluator { records, tickets, timers, keys, lanes, load, .. } = settled(seed).evaluator;
        prop_assert_eq!([records.len(), tickets.len(), timers.len(), keys.len(), lanes.len(), load], [0; 6]);
    }

    #[test]
    fn a_peer_counts_once_and_a_forgery_never(seed: u64) {
        for (_, rules, outcome) in outcomes(&settled(seed)) {
            let names: BTreeSet<_> = outcome.branches.iter().map(|it| &it.branch).collect();
            prop_assert_eq!(names.len(), outcome.branches.len());
            let mut results = outcome.branches.iter().filter_map(|it| it.result.as_ref());
            prop_assert!(results.all(|it| it["forged"] == false));

            let succeeded = outcome.branches.iter().filter(|it| it.state == BranchState::Succeeded);
            let voters = succeeded.clone().map(|it| if rules.counts_peers { &it.peer } else { &it.branch });
            if let Goal::Count(quorum) = rules.goal && outcome.status != Status::Cancelled {
                let votes = voters.collect::<BTreeSet<_>>().len();
                prop_assert_eq!(outcome.is_completed(), votes >= quorum);
                prop_assert!(votes <= quorum, "it stayed open after its quorum");
            }
            if let (Reduction::Sum(_), Some(sum)) = (&rules.reduction, &outcome.value) {
                prop_assert_eq!(sum, succeeded.count());
            }
        }
    }

    #[test]
    fn a_stale_attempt_never_wins(seed: u64) {
        let world = settled(seed);
        for (_, _, outcome) in outcomes(&world).filter(|it| it.1.anycast.is_some()) {
            let latest = world.actions().filter_map(|(_, id, action)| match action {
                Action::Send { attempt, .. } if id == outcome.operation => Some(*attempt),
                _ => None,
            });
            if let Some(result) = outcome.branches.first().and_then(|it| it.result.as_ref()) {
                prop_assert_eq!(&result["attempt"], latest.max().unwrap());
            }
        }
    }

    #[test]
    fn nothing_counts_after_the_deadline(seed: u64) {
        let world = settled(seed);
        for (entry, rules, outcome) in outcomes(&world) {
            let admitted = world.journal.iter().find(|it| it.id == outcome.operation).unwrap().at;
            let closing = &world.journal[entry];
            if closing.at >= admitted + TIMEOUT && rules.reduction != Reduction::Port {
                let changes = world.answers[entry].iter().filter_map(|(_, action)| match action {
                    Action::Changed(branch) => Some(outcome.branches[*branch].state),
                    _ => None,
                });
                prop_assert!(changes.into_iter().all(|it| it != BranchState::Succeeded));
            }
        }
    }

    #[test]
    fn a_stage_starts_once_and_runs_in_one_lane_never_overlap(seed: u64) {
        let (world, mut started, mut holder) = (settled(seed), BTreeMap::new(), None::<OperationId>);
        for (entry, id, action) in world.actions() {
            let Task::Pipeline { lane, flow, .. } = &world.tasks[id.0 as usize] else { continue };
            match action {
                Action::StartStage(stage) if world.journal[entry].input != Input::Resume
                    || world.journal[entry].id != id =>
                {
                    prop_assert!(flow.0[*stage].after.iter().all(|it| started.contains_key(&(id, *it))));
                    prop_assert_eq!(started.insert((id, *stage), entry), None);
                    prop_assert!(lane.is_none() || *holder.get_or_insert(id) == id);
                }
                Action::Closed(_) => holder = holder.filter(|it| *it != id),
                _ => {}
            }
        }
    }

    #[test]
    fn replaying_the_journal_gives_the_same_state(seed: u64) {
        let mut world = World::new(seed);
        world.storm();
        let mut replayed = Evaluator::default();
        for (entry, answer) in world.journal.iter().zip(&world.answers) {
            let (stored, mut actions) = (serde_json::to_vec(entry).unwrap(), Vec::new());
            replayed.apply(serde_json::from_slice(&stored).unwrap(), &mut actions);
            prop_assert_eq!(&actions, answer);
        }
        prop_assert_eq!(replayed, world.evaluator);
    }
}

#[test]
fn the_storms_reach_every_status_and_every_state() {
    let (mut statuses, mut states) = (BTreeSet::new(), BTreeSet::new());
    for world in (0..100).map(settled) {
        for (_, _, outcome) in outcomes(&world) {
            statuses.insert(outcome.status.to_string());
            states.extend(outcome.branches.iter().map(|it| it.state.to_string()));
        }
    }
    assert_eq!((statuses.len(), states.len()), (5, 8), "{statuses:?} {states:?}");
}
