//! Subscriptions, and statuses that have to wait.

use callboard::gateway::{Connector, ErrorCode};
use callboard::prelude::*;
use delivery_dispatch::shared::configuration::{Customer, NodeName};
use delivery_dispatch::shared::contracts::DeliveryStatus::*;

use crate::world::{A, CUSTOMER, World, refusal, until, update};

#[tokio::test]
async fn a_late_subscriber_gets_every_status_in_order_and_once() {
    let world = World::start().await;
    let courier = world.courier(A).await;
    world.create("d").await;
    courier.answer_next(true).await;
    until(async || world.logged("tracking status=Delivered") == 1).await;
    let customer = world.customer("").await;
    customer.expect_nothing_more().await;
    customer.subscribe("d").await;
    customer.expect("d", &[Assigned, Accepted, PickedUp, Delivered]).await;
    customer.subscribe("d").await;
    customer.expect_nothing_more().await;
    assert_eq!(world.logged("bound customer=customer-1"), 1);
}

#[tokio::test]
async fn a_subscription_outlives_its_connection() {
    let world = World::start().await;
    let (courier, first) = (world.courier(A).await, world.follower("d").await);
    world.create("d").await;
    first.expect("d", &[Assigned]).await;
    first.0.close().await;
    courier.answer_next(true).await;
    until(async || world.logged("tracking status=Delivered") == 1).await;
    let second = world.follower("another").await;
    second.expect("d", &[Accepted, PickedUp, Delivered]).await;
    second.expect_nothing_more().await;
}

#[tokio::test]
async fn a_backlog_of_several_batches_all_reaches_a_customer_that_reconnects() {
    let world = World::start().await;
    let deliveries: Vec<_> = (0..250).map(|n| format!("d{n}")).collect();
    let first = world.customer("").await;
    for delivery in &deliveries {
        first.subscribe(delivery).await;
    }
    first.0.close().await;
    let node = world.server.node(NodeName::CustomerGateway);
    for delivery in &deliveries {
        node.tell(&Customer::id(CUSTOMER), update(delivery, Failed)).await.unwrap();
    }
    let second = world.follower("another").await;
    for delivery in &deliveries {
        second.expect(delivery, &[Failed]).await;
    }
}

#[tokio::test]
async fn a_customer_is_not_pushed_anothers_delivery() {
    let world = World::start().await;
    let (owner, other) = (world.follower("d").await, world.customer("?customerId=other").await);
    other.subscribe("d").await;
    world.create("d").await;
    owner.expect("d", &[Assigned, Reassigned, Failed]).await;
    other.expect_nothing_more().await;
}

#[tokio::test]
async fn a_customer_id_that_is_no_id_is_refused() {
    let world = World::start().await;
    for query in ["customerId=", "customerId=a%0Ab", "customerId=a&customerId=b"] {
        let url = format!("{}?{query}", world.server.urls().customer);
        assert_eq!(refusal(Connector::connect(&url).await), ErrorCode::Rejected);
    }
}
