//! A node at each of its limits refuses at once, and recovers.

use std::time::Duration;

use super::*;
use crate::limits::{
    CREDIT_BUDGET, CREDIT_PER_TARGET, MAX_MESSAGE, MAX_OPEN_CALLS, MAX_ROUTES, MAX_WAITING_BYTES,
    SCARCE_CREDIT,
};

const ME: RunId = RunId(1);
/// Calls to it wait, because nobody serves it.
const UNSERVED: Destination = Destination::Channel("unserved", None);
const FULL: Option<Result<(), Fault>> = Some(Err(Fault::CapacityExceeded));

/// Makes a send, and says how it ended if it has.
fn send(router: &mut Router<()>, to: &Destination, bytes: usize) -> Option<Result<(), Fault>> {
    let letter = Letter::new(Verb::Mail, "", vec![0; bytes]);
    router.call(to, letter, Sent::OneWay, Instant::now() + Duration::from_secs(600), ());
    router.mesh.take_loopback();
    match router.actions.pop()? {
        Action::End((), result) => Some(result),
        _ => panic!("only an actor is looked up, and nothing was admitted that could be buried"),
    }
}

fn slot(slot: usize) -> Destination {
    Destination::Place(Place::new(ME, slot as SlotId))
}

#[test]
fn waiting_calls_are_limited_by_number_and_by_bytes() {
    for (calls, bytes) in [(MAX_OPEN_CALLS, 0), (MAX_WAITING_BYTES / MAX_MESSAGE, MAX_MESSAGE)] {
        let mut router = Router::new(ME);
        assert!((0..calls).all(|_| send(&mut router, &UNSERVED, bytes).is_none()));
        assert_eq!(send(&mut router, &UNSERVED, bytes), FULL);
        assert_eq!(router.cancel(1), Some(()));
        assert_eq!(send(&mut router, &UNSERVED, bytes), None);
    }
}

#[test]
fn stuck_targets_get_less_credit_from_half_the_budget_and_none_past_it() {
    let (mut router, large) = (Router::new(ME), MAX_MESSAGE - 32);
    let stuck = CREDIT_BUDGET / 2 / CREDIT_PER_TARGET;
    for target in (1..=stuck).flat_map(|target| [target; 2]) {
        assert_eq!(send(&mut router, &slot(target), large), Some(Ok(())));
    }
    let newcomer = slot(stuck + 1);
    assert_eq!(send(&mut router, &newcomer, SCARCE_CREDIT / 2), Some(Ok(())));
    assert_eq!(send(&mut router, &newcomer, SCARCE_CREDIT / 2), None);

    let mut others = (stuck + 2..).map(|target| send(&mut router, &slot(target), large));
    assert_eq!(others.position(|sent| sent == FULL), Some(CREDIT_BUDGET / 2 / MAX_MESSAGE - 1));
    router.credited(Place::new(ME, 1), CREDIT_PER_TARGET);
    assert_eq!(send(&mut router, &slot(usize::MAX), large), Some(Ok(())));
}

#[test]
fn a_full_cache_of_routes_forgets_one_for_each_that_it_learns() {
    let mut router = Router::<()>::new(ME);
    let actor = |number: usize| ActorKey {
        kind: "k",
        key: number.to_string().into(),
        on_demand: false,
        failover: false,
    };
    (0..=MAX_ROUTES).for_each(|it| router.set_route(actor(it), Place::new(ME, it as SlotId)));
    let is_known = [0, 1, MAX_ROUTES].map(|number| router.route(&actor(number)).is_some());
    assert_eq!(is_known, [false, true, true]);
}
