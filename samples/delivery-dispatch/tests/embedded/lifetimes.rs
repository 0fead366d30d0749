//! Nodes that die, and what is forgotten.

use std::time::Duration;

use callboard::cluster::IdState;
use callboard::gateway::{Connector, ErrorCode};
use callboard::prelude::*;
use delivery_dispatch::shared::configuration::{
    Courier, Delivery, Dispatch, NodeName, RETENTION, Urls,
};
use delivery_dispatch::shared::contracts::DeliveryStatus::*;
use delivery_dispatch::shared::contracts::{Admission, AdmitDeliveryReq, BindCourierSessionReq};
use tokio::time::{self, Instant};

use crate::world::{A, B, Customer, PATIENCE, World, assignment, name, order, refusal, until};

/// Waits for a lease to run out, on a clock that jumps.
async fn until_lost<K: Kind>(observer: &Node, id: Id<K>) {
    time::pause();
    until(async || observer.state_of(&id).await == Ok(IdState::Lost)).await;
    time::resume();
}

#[tokio::test]
async fn a_courier_whose_node_dies_is_unavailable_and_is_not_moved() {
    let world = World::start().await;
    world.server.node(NodeName::CourierNode2).leave().await;
    let (a, customer) = (world.courier(A).await, world.follower("d").await);
    world.server.host().start(NodeName::CourierNode2, &mut Urls::default()).await.unwrap();
    world.server.node(NodeName::CourierNode1).fence();
    until_lost(world.server.node(NodeName::Dispatch), Courier::id(A)).await;
    assert_eq!(a.stream.closed(PATIENCE).await, Ok(4003));

    let again = Connector::connect(&world.server.urls().courier).await.unwrap();
    let bound = again.request(BindCourierSessionReq { courier_id: name(A) }).await;
    assert_eq!(refusal(bound), ErrorCode::Unavailable);

    let b = world.courier(B).await;
    world.create("d").await;
    b.answer_next(true).await;
    customer.expect("d", &[Assigned, Reassigned, Accepted, PickedUp, Delivered]).await;
    assert_eq!(world.outcomes("d"), ["offered", "unavailable", "offered", "accepted"]);
}

#[tokio::test]
async fn a_delivery_whose_owner_has_died_gets_503() {
    let (world, mut second) = (World::start().await, Urls::default());
    world.create("d").await;
    let survivor = world.server.host().start(NodeName::Dispatch, &mut second).await.unwrap();
    until(async || world.logged("failed delivery=d") == 1).await;
    world.server.node(NodeName::Dispatch).fence();
    until_lost(&survivor, Delivery::id("d")).await;
    let (status, error) = world.post_to(&second.http, order("d")).await;
    assert_eq!((status, error["code"].as_str()), (503, Some("Unavailable")));
    assert_eq!(world.post_to(&second.http, order("another")).await.0, 200);
}

#[tokio::test]
async fn a_status_waits_for_tracking_to_come_back() {
    let world = World::start().await;
    let customer = world.follower("d").await;
    world.server.node(NodeName::Tracking).leave().await;
    world.create("d").await;
    until(async || world.outcomes("d") == ["offered"]).await;
    world.server.host().start(NodeName::Tracking, &mut Urls::default()).await.unwrap();
    customer.expect("d", &[Assigned, Reassigned, Failed]).await;
}

#[tokio::test]
async fn everything_is_forgotten_after_its_time_and_the_id_is_free_again() {
    let world = World::start().await;
    let actors = || NodeName::ALL.map(|node| world.server.node(node).system().actors());
    let at_rest = actors();
    let (courier, began) = (world.courier(A).await, Instant::now());
    world.create("d").await;
    courier.answer_next(true).await;
    courier.stream.close().await;
    until(async || world.logged("tracking status=Delivered") == 1).await;
    assert_eq!(actors().iter().sum::<usize>(), at_rest.iter().sum::<usize>() + 3);

    time::pause();
    let mut polls = time::interval(Duration::from_secs(10));
    while actors() != at_rest {
        assert!(polls.tick().await - began < 3 * RETENTION, "{:?} are left", actors());
    }
    assert!(began.elapsed() >= RETENTION);
    time::resume();

    let mut reused = assignment("d");
    reused.pickup_address = "elsewhere".into();
    let dispatch = world.server.node(NodeName::Dispatch);
    let admission = dispatch.ask(&Dispatch::any(), AdmitDeliveryReq(reused)).await;
    assert_eq!(admission, Ok(Admission::Admitted));
    world.follower("d").await.expect("d", &[Assigned, Reassigned, Failed]).await;
}

#[tokio::test]
async fn a_status_waits_for_a_customer_gateway_that_is_away() {
    let world = World::start().await;
    world.server.node(NodeName::CustomerGateway).leave().await;
    world.create("d").await;
    until(async || !world.evidence("statuses.jsonl").is_empty()).await;
    time::pause();
    time::sleep(Duration::from_secs(100)).await;
    time::resume();

    let mut urls = Urls::default();
    world.server.host().start(NodeName::CustomerGateway, &mut urls).await.unwrap();
    let customer = Customer(Connector::connect(&urls.customer).await.unwrap());
    customer.subscribe("d").await;
    customer.expect("d", &[Assigned, Reassigned, Failed]).await;
    assert_eq!(world.evidence("statuses.jsonl").len(), 3);
}
