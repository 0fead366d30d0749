//! A router against model actors that stop, lag and cannot be found, in any order.

use std::collections::VecDeque;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::limits::CREDIT_PER_TARGET;

const ME: RunId = RunId(1);
/// The first is an ordinary actor, and the others are entities.
const ACTORS: usize = 3;

#[derive(Clone, Debug)]
enum Step {
    Call { actor: usize, is_request: bool, is_large: bool },
    CancelLatest,
    Stop(usize),
    Deliver,
    Hear,
    Answer { is_found: bool },
    Wait,
}

fn step() -> impl Strategy<Value = Step> {
    let call = |(actor, is_request, is_large)| Step::Call { actor, is_request, is_large };
    prop_oneof![
        12 => (0..ACTORS, any::<bool>(), any::<bool>()).prop_map(call),
        1 => Just(Step::CancelLatest),
        2 => (0..ACTORS).prop_map(Step::Stop),
        8 => Just(Step::Deliver),
        10 => Just(Step::Hear),
        5 => prop::bool::weighted(0.85).prop_map(|is_found| Step::Answer { is_found }),
        1 => Just(Step::Wait),
    ]
}

/// What is on its way back to the router.
enum News {
    Credit(Place, usize),
    Returned(Place, Letter),
    Gone(Place),
    Answer(CallId, Result<(), Fault>),
}

#[derive(Debug, Default)]
struct Fate {
    actor: usize,
    is_request: bool,
    /// A call that is cancelled ends with `Stopped`.
    ends: Vec<Result<(), Fault>>,
    handled: usize,
    buried: usize,
}

struct Model {
    router: Router<usize>,
    now: Instant,
    lives: [usize; ACTORS],
    sent: VecDeque<(Place, Letter)>,
    news: VecDeque<News>,
    /// Each with where its actor was when it began.
    lookups: VecDeque<(ActorKey, Place)>,
    latest: Option<CallId>,
    fates: Vec<Fate>,
    handled: Vec<usize>,
}

impl Model {
    fn after(steps: Vec<Step>) -> Self {
        let mut model = Model {
            router: Router::new(ME),
            now: Instant::now(),
            lives: [0; ACTORS],
            sent: VecDeque::new(),
            news: VecDeque::new(),
            lookups: VecDeque::new(),
            latest: None,
            fates: Vec::new(),
            handled: Vec::new(),
        };
        steps.into_iter().for_each(|step| model.take(step));
        model
    }

    fn place(&self, actor: usize) -> Place {
        Place::new(ME, (1 + actor + ACTORS * self.lives[actor]) as SlotId)
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Call { actor, is_request, is_large } => self.call(actor, is_request, is_large),
            Step::CancelLatest => {
                if let Some(number) = self.latest.and_then(|id| self.router.cancel(id)) {
                    self.fates[number].ends.push(Err(Fault::Stopped));
                }
            }
            Step::Stop(actor) => {
                self.news.push_back(News::Gone(self.place(actor)));
                self.lives[actor] += 1;
            }
            Step::Deliver => self.deliver(),
            Step::Hear => self.hear(),
            Step::Answer { is_found } => {
                if let Some((actor, place)) = self.lookups.pop_front() {
                    self.router.found(actor, is_found.then_some(place).ok_or(Fault::NotFound));
                }
            }
            Step::Wait => {
                self.now += Duration::from_secs(11);
                self.router.tick(self.now);
            }
        }
        self.follow_router();
    }

    fn call(&mut self, actor: usize, is_request: bool, is_large: bool) {
        let key = actor.to_string().into();
        let to =
            Destination::Actor(ActorKey { kind: "k", key, on_demand: actor > 0, failover: false });
        let (number, body) = (self.fates.len(), vec![0; if is_large { 400_000 } else { 1 }]);
        self.fates.push(Fate { actor, is_request, ..Fate::default() });
        let letter = Letter::new(to.mail(), number.to_string(), body);
        let sent = if is_request { Sent::ForReply } else { Sent::OneWay };
        self.latest =
            Some(self.router.call(&to, letter, sent, self.now + Duration::from_secs(30), number));
    }

    fn deliver(&mut self) {
        let Some((place, letter)) = self.sent.pop_front() else { return };
        let number: usize = letter.name.parse().unwrap();
        let is_alive = place == self.place(self.fates[number].actor);
        if is_alive {
            self.fates[number].handled += 1;
            self.handled.push(number);
        } else if letter.verb == Verb::ReturnableMail {
            return self.news.push_back(News::Returned(place, letter));
        } else {
            self.fates[number].buried += usize::from(letter.request.is_none());
            self.news.push_back(News::Gone(place));
        }
        let answer = is_alive.then_some(()).ok_or(Fault::Unavailable);
        self.news.extend(letter.request.map(|id| News::Answer(id, answer)));
        self.news.push_back(News::Credit(place, letter.cost()));
    }

    fn hear(&mut self) {
        match self.news.pop_front() {
            Some(News::Credit(place, bytes)) => self.router.credited(place, bytes),
            Some(News::Returned(place, letter)) => self.router.returned(place, letter, self.now),
            Some(News::Gone(place)) => self.router.forget(place),
            Some(News::Answer(id, answer)) => {
                if let Some(number) = self.router.answered(id, ME) {
                    self.fates[number].ends.push(answer);
                }
            }
            None => {}
        }
    }

    fn follow_router(&mut self) {
        for action in mem::take(&mut self.router.actions) {
            match action {
                Action::End(number, result) => self.fates[number].ends.push(result),
                Action::Bury(letter, _) => {
                    self.fates[letter.name.parse::<usize>().unwrap()].buried += 1
                }
                Action::LookUp(actor) => {
                    let place = self.place(actor.key.parse().unwrap());
                    self.lookups.push_back((actor, place));
                }
            }
        }
        for frame in frames(&self.router.mesh.take_loopback()).flatten() {
            let place = Place::new(ME, frame.slot);
            self.sent.push_back((place, Letter::copy_of(&frame, frame.verb)));
            let in_flight = self.sent.iter().filter(|(to, _)| *to == place);
            assert!(in_flight.map(|(_, letter)| letter.cost()).sum::<usize>() <= CREDIT_PER_TARGET);
        }
    }

    /// No more faults, and no more time: whatever waits has to move by itself.
    fn calm_down(&mut self) {
        while self.sent.len() + self.news.len() + self.lookups.len() > 0 {
            for step in [Step::Deliver, Step::Hear, Step::Answer { is_found: true }] {
                self.take(step);
            }
        }
    }

    fn assert_nothing_is_kept(&self) {
        let Router { calls, deadlines, lines, starved, retired, waiting_bytes, .. } = &self.router;
        let kept = [calls.len(), deadlines.len(), lines.len(), starved.len(), retired.len()];
        assert_eq!((kept, *waiting_bytes), ([0; 5], 0));
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn each_call_ends_once_and_what_is_admitted_is_handled_in_order_or_buried(
        steps in prop::collection::vec(step(), 0..200),
    ) {
        let mut model = Model::after(steps);
        model.calm_down();
        model.assert_nothing_is_kept();
        for fate in &model.fates {
            let outcomes = match (fate.is_request, &fate.ends[..]) {
                (_, [Ok(())]) => 1..=1,
                (false, [Err(_)]) | (true, [Err(Fault::NotFound)]) => 0..=0,
                (true, [Err(_)]) => 0..=1,
                _ => panic!("{fate:?}"),
            };
            assert!(outcomes.contains(&(fate.handled + fate.buried)), "{fate:?}");
        }
        for actor in 0..ACTORS {
            assert!(model.handled.iter().filter(|it| model.fates[**it].actor == actor).is_sorted());
        }
    }

    #[test]
    fn a_close_ends_each_call_once_and_loses_no_send(steps in prop::collection::vec(step(), 0..100)) {
        let mut model = Model::after(steps);
        model.router.close(Fault::ShuttingDown, model.now);
        model.follow_router();
        model.assert_nothing_is_kept();
        model.calm_down();
        for fate in &model.fates {
            assert_eq!(fate.ends.len(), 1, "{fate:?}");
            if !fate.is_request {
                assert_eq!(fate.handled + fate.buried, usize::from(fate.ends[0].is_ok()), "{fate:?}");
            }
        }
    }
}
