use std::collections::VecDeque;
use std::time::Duration;

use callboard::prelude::*;
use callboard_testkit::{Fold, call};
use delivery_dispatch::server::dispatch::application::{
    Alarm, DispatchEffect, DispatchWorker, Publish, Then,
};
use delivery_dispatch::shared::configuration::{Courier, RETENTION};
use delivery_dispatch::shared::contracts::DeliveryStatus::*;
use delivery_dispatch::shared::contracts::{
    Admission, AdmitDeliveryReq, CourierUnavailableMsg, Name, OfferDeliveryMsg,
    OfferDeliveryResultMsg,
};
use delivery_dispatch::shared::evidence::Outcome;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::effects;
use crate::world::{assignment, name};

const DEADLINE: Duration = Duration::from_secs(30);

fn courier(attempt: i32) -> Name {
    name(&format!("courier-{attempt}"))
}

fn worker(candidates: i32) -> Fold<DispatchWorker> {
    Fold::new(DispatchWorker::new(
        assignment("d"),
        (1..=candidates).map(courier).collect(),
        DEADLINE,
    ))
}

fn offer(attempt: i32) -> OfferDeliveryMsg {
    let (pickup_address, dropoff_address) = ("depot".into(), "door".into());
    let (delivery_id, courier_id) = (name("d"), courier(attempt));
    OfferDeliveryMsg { delivery_id, courier_id, attempt, pickup_address, dropoff_address }
}

fn result(attempt: i32, courier_id: Name, accepted: bool) -> OfferDeliveryResultMsg {
    OfferDeliveryResultMsg { delivery_id: name("d"), courier_id, attempt, accepted, reason: None }
}

fn step(acted: Acted<DispatchWorker>) -> Option<Run<Publish, Then>> {
    effects(acted).into_iter().find_map(|effect| match effect {
        DispatchEffect::Publish(step) => Some(step),
        _ => None,
    })
}

#[test]
fn an_offer_and_its_deadline_wait_until_the_status_is_recorded() {
    let mut worker = worker(2);
    let [DispatchEffect::Publish(assigned)] = &mut effects(worker.start())[..] else { panic!() };
    assert_eq!(assigned.task.statuses[0].status, Assigned);
    assert_eq!(assigned.carry, Then::Offer(offer(1)));
    let expected = Actions::cont()
        .with_send(Timer::labelled(0, DEADLINE, Alarm::OfferExpires(1)))
        .with_send(Courier::id(&courier(1)).tell(offer(1)));
    assert_eq!(worker.fact(Done::<Publish, _>(Ok(()), Then::Offer(offer(1)))), Ok(expected));
}

#[test]
fn a_step_that_cannot_be_recorded_ends_the_worker_with_no_offer() {
    let failed = Done::<Publish, _>(Err(Fault::Unavailable.into()), Then::Offer(offer(1)));
    assert_eq!(worker(2).fact(failed), Err(Fault::Unavailable.into()));
}

#[test]
fn a_finished_delivery_knows_a_repeat_until_it_is_forgotten() {
    let mut worker = worker(1);
    effects(worker.start());
    let accepted = step(worker.mail(result(1, courier(1), true))).unwrap();
    let retired = worker.fact(Done::<Publish, _>(Ok(()), accepted.carry));
    assert_eq!(retired, send(Timer::labelled(0, RETENTION, Alarm::Forget)));
    for (delivery, admission) in [("d", Admission::Admitted), ("e", Admission::Conflict)] {
        let admit = || call(1, AdmitDeliveryReq(assignment(delivery)));
        assert_eq!(worker.mail(admit()), send(admit().reply(admission)));
    }
    assert_eq!(worker.fact(Fired(Alarm::Forget)), Ok(Actions::finish()));
}

#[derive(Clone, Copy, Debug)]
enum Input {
    Decides { accepted: bool },
    AnotherCourierAccepts,
    Expires,
    Bounces,
    NotShown,
    StepIsPublished,
}

fn inputs() -> impl Strategy<Value = Vec<(Input, i32)>> {
    let input = prop::sample::select(vec![
        Input::Decides { accepted: true },
        Input::Decides { accepted: false },
        Input::AnotherCourierAccepts,
        Input::Expires,
        Input::Bounces,
        Input::NotShown,
        Input::StepIsPublished,
    ]);
    prop::collection::vec((input, -1..6), 0..40)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1024, rng_seed: RngSeed::Fixed(1), ..<_>::default() })]

    #[test]
    fn any_order_of_inputs_gives_a_valid_sequence_with_one_end(candidates in 1..5, inputs in inputs()) {
        let mut worker = worker(candidates);
        let (mut steps, mut unpublished) = (Vec::new(), VecDeque::new());
        let mut take = |acted, unpublished: &mut VecDeque<_>| {
            if let Some(step) = step(acted) {
                steps.push(step.task);
                unpublished.push_back(step.carry);
            }
        };
        take(worker.start(), &mut unpublished);
        // In the end, every deadline passes.
        let deadlines = (1..=candidates).map(|attempt| (Input::Expires, attempt));
        let (mut open, mut taken) = (1, false);
        for (input, attempt) in inputs.into_iter().chain(deadlines) {
            let acted = match input {
                Input::Decides { accepted } => worker.mail(result(attempt, courier(attempt), accepted)),
                Input::AnotherCourierAccepts => worker.mail(result(attempt, courier(attempt + 1), true)),
                Input::Expires => worker.fact(Fired(Alarm::OfferExpires(attempt))),
                Input::Bounces => {
                    let to = Courier::id(&courier(attempt));
                    worker.fact(Bounced { to, fault: Fault::Unavailable, message: offer(attempt) })
                }
                Input::NotShown => worker.mail(CourierUnavailableMsg { delivery_id: name("d"), attempt }),
                Input::StepIsPublished => match unpublished.pop_front() {
                    Some(then) => worker.fact(Done::<Publish, _>(Ok(()), then)),
                    None => continue,
                },
            };
            take(acted, &mut unpublished);
            if attempt == open && open <= candidates && !taken {
                match input {
                    Input::Decides { accepted: true } => taken = true,
                    Input::AnotherCourierAccepts | Input::StepIsPublished => {}
                    _ => open += 1,
                }
            }
        }

        let offers = open.min(candidates);
        let mut expected = vec![(Assigned, Some(courier(1)))];
        expected.extend((2..=offers).map(|attempt| (Reassigned, Some(courier(attempt)))));
        match taken {
            true => expected.extend([Accepted, PickedUp, Delivered].map(|it| (it, Some(courier(open))))),
            false => expected.push((Failed, None)),
        }
        let statuses = steps.iter().flat_map(|step| &step.statuses);
        prop_assert_eq!(statuses.map(|it| (it.status, it.courier_id.clone())).collect::<Vec<_>>(), expected);

        // Each offer is recorded, and then ended once.
        let records = steps.iter().flat_map(|step| &step.attempts).filter(|it| it.outcome != Outcome::Stale);
        let records: Vec<_> = records.map(|it| (it.attempt, it.outcome == Outcome::Offered)).collect();
        prop_assert_eq!(records, (1..=offers).flat_map(|n| [(n, true), (n, false)]).collect::<Vec<_>>());
    }
}
