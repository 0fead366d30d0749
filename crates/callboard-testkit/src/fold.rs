use std::fmt::Debug;
use std::time::Duration;

use callboard_behavior::{
    Acted, Actions, Behavior, Event, Failure, Handles, Includes, Time, Verdict,
};

use crate::addr;

/// Drives a behaviour through its events, with no runtime and a clock that only the test moves.
#[derive(Debug)]
pub struct Fold<B> {
    /// The behaviour.
    pub state: B,
    /// The time of the next turn. It starts at [`Time::ZERO`].
    pub now: Time,
}

impl<B: Behavior> Fold<B> {
    /// A behaviour that has had no turn yet.
    pub fn new(state: B) -> Self {
        Fold { state, now: Time::ZERO }
    }

    /// Moves the clock.
    pub fn advance(&mut self, by: Duration) {
        self.now = self.now + by;
    }

    /// Runs one turn.
    pub fn event(&mut self, event: Event<B::Mail, B::Fact>) -> Acted<B> {
        self.state.transition(event, &self.now)
    }

    /// Runs the first turn, with `addr(0)` as the actor's own address.
    pub fn start(&mut self) -> Acted<B> {
        self.event(Event::Start(addr(0)))
    }

    /// Runs a turn for a message or a call.
    pub fn mail<M>(&mut self, message: M) -> Acted<B>
    where
        B::Mail: Includes<M>,
    {
        self.event(Event::Mail(Includes::wrap(message)))
    }

    /// Runs a turn for the result of an effect.
    pub fn fact<F>(&mut self, fact: F) -> Acted<B>
    where
        B: Handles<F>,
    {
        self.event(Event::Fact(B::fact(fact)))
    }
}

/// All the effects of a turn that returned `verdict`, to match against a pattern of `N` of them.
///
/// # Panics
/// If the turn failed, gave another verdict, or has more or fewer effects.
#[track_caller]
pub fn expect_turn<F: Debug, const N: usize>(
    acted: Result<Actions<F>, Failure>,
    verdict: Verdict,
) -> [F; N] {
    let actions = acted.expect("the turn failed");
    assert_eq!((actions.verdict(), actions.effects().count()), (verdict, N), "in {actions:?}");
    Vec::from_iter(actions.into_effects()).try_into().expect("they were counted")
}

/// [`expect_turn`] for a turn that continues.
#[track_caller]
pub fn expect_effects<F: Debug, const N: usize>(acted: Result<Actions<F>, Failure>) -> [F; N] {
    expect_turn(acted, Verdict::Continue)
}
