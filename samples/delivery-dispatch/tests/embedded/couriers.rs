//! Offers and decisions.

use std::time::Duration;

use callboard::gateway::{Connector, ErrorCode};
use delivery_dispatch::shared::configuration::ServerOptions;
use delivery_dispatch::shared::contracts::DeliveryStatus::*;
use delivery_dispatch::shared::contracts::{BindCourierSessionReq, OfferDeliveryNotify};
use futures_util::future::join_all;
use serde_json::json;

use crate::world::{A, B, PATIENCE, World, decision, name, refusal, until};

#[tokio::test]
async fn only_the_bound_courier_may_decide() {
    let world = World::start().await;
    let (a, b, customer) =
        (world.courier(A).await, world.courier(B).await, world.follower("d").await);
    world.create("d").await;
    a.offer().await;
    let unbound = Connector::connect(&world.server.urls().courier).await.unwrap();
    for (stream, code) in [(&b.stream, ErrorCode::Forbidden), (&unbound, ErrorCode::NotBound)] {
        stream.send(decision(A, "d", false)).await.unwrap();
        assert_eq!(refusal(stream.wait_for::<OfferDeliveryNotify>(PATIENCE).await), code);
    }
    // In its own name, but on an offer that it does not hold.
    b.decide("d", true).await;
    b.stream.request(BindCourierSessionReq { courier_id: name(B) }).await.unwrap();
    a.decide("d", true).await;
    customer.expect("d", &[Assigned, Accepted]).await;
    assert_eq!(world.outcomes("d"), ["offered", "accepted"]);
    assert_eq!(world.logged("bound courier=courier-b"), 1);
}

#[tokio::test]
async fn a_courier_that_never_came_or_has_left_is_passed_over() {
    let world = World::start().await;
    let customer = world.follower("d").await;
    world.courier(B).await.stream.close().await;
    world.create("d").await;
    customer.expect("d", &[Assigned, Reassigned, Failed]).await;
    customer.expect_nothing_more().await;
    assert_eq!(world.outcomes("d"), ["offered", "unavailable", "offered", "unavailable"]);
    until(async || world.logged("failed delivery=d reason=candidates-exhausted") == 1).await;
}

#[tokio::test]
async fn offers_that_nobody_answers_run_out_and_a_late_answer_is_stale() {
    let offer_deadline = Duration::from_millis(50);
    let world =
        World::with(ServerOptions { offer_deadline, ..ServerOptions::on_free_ports() }).await;
    let (a, _b, customer) =
        (world.courier(A).await, world.courier(B).await, world.follower("d").await);
    world.create("d").await;
    customer.expect("d", &[Assigned, Reassigned, Failed]).await;
    a.answer_next(true).await;
    until(async || world.logged("ignored delivery=d courier=courier-a attempt=1") == 1).await;
    assert_eq!(world.outcomes("d"), ["offered", "expired", "offered", "expired", "stale"]);
    customer.expect_nothing_more().await;
}

#[tokio::test]
async fn a_second_decision_changes_nothing_and_the_evidence_has_each_step() {
    let world = World::start().await;
    let (a, b, customer) =
        (world.courier(A).await, world.courier(B).await, world.follower("d").await);
    world.create("d").await;
    a.answer_next(false).await;
    a.decide("d", true).await;
    b.answer_next(true).await;
    b.decide("d", false).await;
    let statuses = [(Assigned, A), (Reassigned, B), (Accepted, B), (PickedUp, B), (Delivered, B)];
    for (place, (status, courier)) in statuses.into_iter().enumerate() {
        customer.expect("d", &[status]).await;
        // It is there by the time of its push.
        let mut record = world.evidence("statuses.jsonl").swap_remove(place);
        assert!(record["occurredAtUnixMs"].take().as_i64().unwrap() > 1_700_000_000_000);
        let expected = json!({
            "deliveryId": "d",
            "customerId": "customer-1",
            "status": status,
            "courierId": courier,
            "occurredAtUnixMs": null,
        });
        assert_eq!(record, expected);
    }
    tokio::join!(a.stream.close(), b.stream.close(), customer.0.close());
    world.server.shut_down().await.unwrap();
    let attempts = [(1, A, "offered"), (1, A, "rejected"), (2, B, "offered"), (2, B, "accepted")];
    let attempts = attempts.map(|(attempt, courier, outcome)| {
        json!({"deliveryId": "d", "attempt": attempt, "courierId": courier, "outcome": outcome})
    });
    assert_eq!(world.evidence("attempts.jsonl"), attempts);
    assert_eq!(world.evidence("statuses.jsonl").len(), statuses.len());
}

#[tokio::test]
async fn a_courier_that_reconnects_can_answer_an_earlier_offer() {
    let world = World::start().await;
    let (old, customer) = (world.courier(A).await, world.follower("d").await);
    world.create("d").await;
    old.offer().await;
    let new = world.courier(A).await;
    assert_eq!(old.stream.closed(PATIENCE).await, Ok(4001));
    new.decide("d", true).await;
    customer.expect("d", &[Assigned, Accepted, PickedUp, Delivered]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_courier_holds_many_offers_at_once() {
    let world = World::start().await;
    let (courier, customer) = (world.courier(A).await, world.customer("").await);
    let deliveries: Vec<_> = (0..100).map(|n| format!("d{n}")).collect();
    join_all(deliveries.iter().map(|it| customer.subscribe(it))).await;
    join_all(deliveries.iter().map(|it| world.create(it))).await;
    let offers = join_all(deliveries.iter().map(|_| courier.offer())).await;
    for delivery in offers.iter().rev() {
        courier.decide(delivery, true).await;
    }
    for delivery in &deliveries {
        customer.expect(delivery, &[Assigned, Accepted, PickedUp, Delivered]).await;
    }
    customer.expect_nothing_more().await;
}
