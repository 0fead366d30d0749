//! The self-check must fail when the server is wrong.

use std::fs::OpenOptions;
use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use callboard::prelude::*;
use delivery_dispatch::client::program::ClientOptions;
use delivery_dispatch::shared::configuration::{Customer, NodeName, ServerOptions};
use delivery_dispatch::shared::contracts::DeliveryStatus;
use delivery_dispatch::shared::markers::{Log, Marker};

use crate::world::{A, B, CUSTOMER, World, name, update};

async fn world_of(couriers: &[&str]) -> World {
    let (couriers, offer_deadline) =
        (couriers.iter().copied().map(name).collect(), Duration::from_secs(2));
    World::with(ServerOptions { couriers, offer_deadline, ..ServerOptions::on_free_ports() }).await
}

/// Runs the check, calling `on_marker` as it goes, and returns why it failed.
async fn failure(world: &World, on_marker: impl Fn() + Send + Sync + 'static) -> String {
    let (write, written) = mpsc::channel();
    let log = Log::new(move |marker| {
        write.send(marker.clone()).unwrap();
        on_marker();
    });
    let client = ClientOptions::for_server(world.server.urls(), world.server.evidence());
    let error = client.run(&log).await.unwrap_err();
    assert!(written.try_iter().all(|marker| marker == Marker::ReassignmentCompleted));
    format!("{error:#}")
}

#[tokio::test]
async fn it_fails_on_a_status_out_of_order() {
    let world = world_of(&[A, B]).await;
    let (node, customer) = (world.server.node(NodeName::Tracking), Customer::id(CUSTOMER));
    node.get_or_create(&customer, ()).await.unwrap();
    node.tell(&customer, update("delivery-success", DeliveryStatus::PickedUp)).await.unwrap();
    let why = failure(&world, || ()).await;
    assert!(why.starts_with("delivery-success: expected Assigned"), "{why}");
}

#[tokio::test]
async fn it_fails_if_two_rejections_do_not_end_the_delivery() {
    let why = failure(&world_of(&[A, B, "courier-c"]).await, || ()).await;
    assert!(why.starts_with("delivery-exhausted: expected Failed"), "{why}");
}

#[tokio::test]
async fn it_fails_on_evidence_that_is_recorded_twice() {
    let world = world_of(&[A, B]).await;
    let path = world.server.evidence().join("statuses.jsonl");
    let double = move || {
        let mut file = OpenOptions::new().append(true).open(&path).unwrap();
        file.write_all(&std::fs::read(&path).unwrap()).unwrap();
    };
    let why = failure(&world, double).await;
    assert!(why.starts_with("checking the server's evidence: statuses.jsonl has"), "{why}");
}
