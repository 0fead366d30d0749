use std::time::Duration;

use callboard::prelude::*;
use callboard_testkit::Fold;
use delivery_dispatch::server::courier_actor_node::infrastructure::{
    CourierActor, CourierEffect, ForgetOffer,
};
use delivery_dispatch::shared::configuration::Delivery;
use delivery_dispatch::shared::contracts::{
    CourierUnavailableMsg, OfferDeliveryMsg, OfferDeliveryNotify, OfferDeliveryResultMsg,
};

use super::{effects, fired};
use crate::world::{A, B, decision, name};

fn offer(courier: &str) -> OfferDeliveryMsg {
    let (delivery_id, courier_id) = (name("d"), name(courier));
    let (pickup_address, dropoff_address) = Default::default();
    OfferDeliveryMsg { delivery_id, courier_id, attempt: 2, pickup_address, dropoff_address }
}

fn unavailable() -> RemoteTell<Id<Delivery>, CourierUnavailableMsg> {
    Delivery::id("d").tell(CourierUnavailableMsg { delivery_id: name("d"), attempt: 2 })
}

/// A courier that holds one offer, with that offer's timer and push.
fn offered() -> (Fold<CourierActor>, Fired<ForgetOffer>, OfferDeliveryNotify) {
    let mut courier = Fold::new(CourierActor::new(name(A), Duration::from_secs(60)));
    match <[_; 2]>::try_from(effects(courier.mail(offer(A)))) {
        Ok([CourierEffect::Forget(timer), CourierEffect::Show(Push(shown))]) => {
            (courier, fired(timer), shown)
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_first_decision_goes_to_dispatch_with_its_attempt_and_the_second_nowhere() {
    let (mut courier, ..) = offered();
    let (delivery_id, courier_id) = (name("d"), name(A));
    let result = OfferDeliveryResultMsg {
        delivery_id,
        courier_id,
        attempt: 2,
        accepted: true,
        reason: None,
    };
    let expected =
        Actions::cont().with_send(Timer::Cancel(1)).with_send(Delivery::id("d").tell(result));
    assert_eq!(courier.mail(decision(A, "d", true)), Ok(expected));
    assert_eq!(courier.mail(decision(A, "d", false)), Ok(Actions::cont()));
}

#[test]
fn an_offer_that_cannot_be_shown_is_withdrawn() {
    let (mut courier, _, message) = offered();
    let withdrawn = courier.fact(Bounced { to: Client, fault: Fault::NotBound, message });
    assert_eq!(withdrawn, Ok(Actions::cont().with_send(Timer::Cancel(1)).with_send(unavailable())));
    assert_eq!(courier.mail(decision(A, "d", true)), Ok(Actions::cont()));
}

#[test]
fn an_offer_for_another_courier_is_refused() {
    assert_eq!(offered().0.mail(offer(B)), send(unavailable()));
}

#[test]
fn an_unanswered_offer_is_forgotten() {
    let (mut courier, forget, _) = offered();
    effects(courier.fact(forget));
    assert_eq!(courier.mail(decision(A, "d", true)), Ok(Actions::cont()));
}
