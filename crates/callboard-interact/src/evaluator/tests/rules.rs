//! Single rules, each at its edge.

use super::world::World;
use super::*;
use crate::evaluator::aggregate::aggregate;
use crate::evaluator::{Action, Input, Receipt, Signal};
use crate::limits::MAX_UNKEYED;
use crate::{OperationId, Why};

fn each(rules: Rules, peers: usize) -> (World, OperationId) {
    let mut world = World::new(0);
    let id = world.admit(interaction(rules, Work::Each(payload()), peers));
    (world, id)
}

fn reply(world: &mut World, id: OperationId, attempt: usize, ok: bool) {
    let input = world.answer(id, attempt, Signal::Result(json!({ "ok": ok }))).unwrap();
    world.feed(id, input);
}

fn ending(world: &World, id: OperationId) -> Option<(String, Option<Why>)> {
    let outcome = world.evaluator.record(id)?.outcome.as_ref()?;
    Some((outcome.status.to_string(), outcome.reason))
}

#[test]
fn a_rule_closes_as_soon_as_it_is_met_or_cannot_be() {
    let (yes, no) = (true, false);
    let cases: [(Goal, &[bool], &str); 9] = [
        (Goal::Count(1), &[no, no, yes], "completed"),
        (Goal::Count(4), &[no, yes, no], "failed"),
        (Goal::Majority, &[yes, no, yes, yes], "completed"),
        (Goal::Majority, &[no, no, yes, no], "failed"),
        (Goal::Fraction(2, 3), &[yes, yes, yes, no, yes], "completed"),
        (Goal::Fraction(2, 3), &[no, no], "failed"),
        (Goal::AllSuccessful, &[yes; 5], "completed"),
        (Goal::AllSuccessful, &[yes, no], "failed"),
        (Goal::AllTerminal, &[no; 5], "completed"),
    ];
    for (goal, replies, status) in cases {
        let (mut world, id) = each(Rules { goal, ..plain_rules() }, 5);
        for (attempt, ok) in replies.iter().enumerate() {
            assert_eq!(ending(&world, id), None, "{goal:?} closed early");
            reply(&mut world, id, attempt, *ok);
        }
        assert_eq!(ending(&world, id).unwrap().0, status, "{goal:?}");
    }
}

#[test]
fn pauses_grow_to_their_limit_and_any_attempt_may_answer() {
    let retry =
        Retry { attempts: 4, timeout: Some(100), first_pause: 50, factor: 2.0, longest_pause: 150 };
    let (mut world, id) = each(Rules { retry, ..plain_rules() }, 1);
    (0..65).for_each(|_| world.pass(10));
    let sends = world.actions().filter(|it| matches!(it.2, Action::Send { .. }));
    let times: Vec<_> = sends.map(|(entry, ..)| world.journal[entry].at).collect();
    assert_eq!(times, [0, 150, 350, 600]);
    reply(&mut world, id, 0, true);
    assert_eq!(ending(&world, id).unwrap().0, "completed");
}

#[test]
fn a_result_at_the_deadline_is_late_though_no_tick_came_first() {
    let (mut world, id) = each(plain_rules(), 1);
    world.now = TIMEOUT;
    reply(&mut world, id, 0, true);
    assert_eq!(ending(&world, id), Some(("failed".to_owned(), Some(Why::Deadline))));
}

#[test]
fn requests_that_cannot_be_sent_leave_it_partial_or_abort_it() {
    for (aborts_unsent, status) in [(false, "partial"), (true, "failed")] {
        let (mut world, id) = each(Rules { goal: Goal::Sent, aborts_unsent, ..plain_rules() }, 2);
        world.feed(id, Input::Dispatched { attempt: 0, receipt: Receipt::Failed("no".into()) });
        world.feed(id, Input::Dispatched { attempt: 1, receipt: Receipt::Confirmed });
        assert_eq!(ending(&world, id), Some((status.to_owned(), Some(Why::PartialDispatch))));
    }
}

#[test]
fn a_revoked_peer_leaves_the_count_but_its_share_of_a_split_is_missed() {
    let split = Work::Split(vec![payload(); 2]);
    for (work, status) in [(Work::Each(payload()), "completed"), (split, "failed")] {
        let mut world = World::new(0);
        let id = world.admit(interaction(plain_rules(), work, 2));
        reply(&mut world, id, 0, true);
        world.feed(id, Input::Revoke("p1".into()));
        assert_eq!(ending(&world, id).unwrap().0, status);
    }
}

#[test]
fn a_revoked_peer_that_is_kept_may_answer_what_it_has_but_is_sent_no_more() {
    let retry = Retry { attempts: 3, timeout: Some(100), ..plain_rules().retry };
    let (mut world, id) = each(Rules { keeps_revoked: true, retry, ..plain_rules() }, 1);
    world.feed(id, Input::Revoke("p0".into()));
    world.pass(100);
    world.feed(id, Input::Dispatched { attempt: 1, receipt: Receipt::Denied });
    reply(&mut world, id, 0, true);
    assert_eq!(ending(&world, id).unwrap().0, "completed");
}

#[test]
fn a_stored_request_expires_from_its_receipt_unless_its_peer_has_begun() {
    let rules =
        Rules { is_stored: true, expire: Some(100), goal: Goal::AllTerminal, ..plain_rules() };
    let (mut world, id) = each(rules, 2);
    world.pass(1000);
    for attempt in 0..2 {
        world.feed(id, Input::Dispatched { attempt, receipt: Receipt::Confirmed });
    }
    world.feed(id, world.answer(id, 1, Signal::Working).unwrap());
    world.pass(100);
    let operation = world.evaluator.record(id).unwrap().operation().unwrap();
    let states: Vec<_> = operation.reports().map(|it| it.state.to_string()).collect();
    assert_eq!(states, ["expired", "open"]);
}

#[test]
fn reducers_keep_integers_exact_and_skip_what_is_absent() {
    let big = (1_i64 << 53) + 1;
    let results = [json!({ "n": big }), json!({}), json!({ "n": big - 1 }), json!({ "n": big })];
    let of = |reduction: fn(String) -> Reduction, results: &[Value]| {
        aggregate(&reduction("/n".into()), results.iter().map(|it| ("", it)), None)
    };
    assert_eq!(of(Reduction::Sum, &results), Ok(json!(3 * big - 1)));
    assert_eq!(of(Reduction::Min, &results), Ok(json!(big - 1)));
    assert_eq!(of(Reduction::Max, &results[..3]), Ok(json!(big)));
    assert_eq!(of(Reduction::Mean, &[json!({ "n": 1 }), json!({ "n": 2 })]), Ok(json!(1.5)));
    assert_eq!(of(Reduction::Mean, &[]), Ok(Value::Null));
    assert_eq!(of(Reduction::Tally, &results).unwrap()[big.to_string()], 2);
    assert!(of(Reduction::Sum, &[json!({ "n": f64::MAX }), json!({ "n": f64::MAX })]).is_err());
}

#[test]
fn only_the_latest_closed_operations_are_kept_if_they_have_no_key() {
    let mut world = World::new(0);
    for _ in 0..MAX_UNKEYED + 10 {
        let id = world.admit(interaction(plain_rules(), Work::Each(payload()), 1));
        world.feed(id, Input::Cancel);
    }
    assert_eq!(world.evaluator.records.len(), MAX_UNKEYED);
    assert!(world.evaluator.record(OperationId(9)).is_none());
}
