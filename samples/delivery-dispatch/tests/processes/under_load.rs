//! Nodes and servers that join, leave and die while deliveries are under way.

use std::collections::BTreeMap;
use std::time::Duration;

use callboard::cluster::{IdState, Service};
use callboard::gateway::{ConnectorError, ErrorCode};
use callboard_servers::Signal;
use delivery_dispatch::shared::configuration::NodeName::{
    CourierSession, CustomerGateway, Dispatch, Tracking,
};
use delivery_dispatch::shared::configuration::{Courier, NodeName};
use delivery_dispatch::shared::contracts::DeliveryStatus::{self, *};
use delivery_dispatch::shared::contracts::OfferDeliveryNotify;

use crate::fleet::{Fleet, Load, answer_next};

const BY_FIRST: [DeliveryStatus; 4] = [Assigned, Accepted, PickedUp, Delivered];
const BY_SECOND: [DeliveryStatus; 5] = [Assigned, Reassigned, Accepted, PickedUp, Delivered];
const BY_NEITHER: [DeliveryStatus; 3] = [Assigned, Reassigned, Failed];

/// Each delivery went one of the `allowed` ways, and was recorded just as it was pushed.
async fn check(fleet: &Fleet, load: Load, allowed: &[&[DeliveryStatus]]) {
    let outcomes = load.finish().await;
    let mut recorded: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in fleet.recorded() {
        recorded.entry(record.delivery_id.to_string()).or_default().push(record.status);
    }
    for (delivery, pushed) in outcomes {
        assert!(allowed.contains(&&pushed[..]), "{delivery}: {pushed:?}");
        assert_eq!(recorded[&delivery], pushed, "{delivery}");
    }
}

#[tokio::test]
async fn two_of_each_role_keep_every_delivery_in_order_while_the_second_joins() {
    let (mut fleet, mut load) = (Fleet::start("60s").await, Load::default());
    let _courier = fleet.willing_courier("courier-a").await;
    load.add(fleet.customer("first").await);
    for (number, role) in
        [Tracking, Dispatch, CustomerGateway, CourierSession].into_iter().enumerate()
    {
        load.go_on_for(50).await;
        fleet.add(role).await;
        load.add(fleet.customer(&format!("later-{number}")).await);
    }
    load.go_on_for(200).await;
    check(&fleet, load, &[&BY_FIRST]).await;

    for node in fleet.nodes.iter().filter(|node| node.name == Tracking) {
        assert!(node.process.lines().unwrap().iter().any(|line| line.contains("status=Delivered")));
    }
    let actors = fleet.inspector().await.actors().await.unwrap();
    let mut owners: Vec<_> =
        actors.iter().filter(|it| it.key.starts_with("load")).map(|it| &it.run).collect();
    owners.sort();
    owners.dedup();
    assert_eq!(owners.len(), 2, "both Dispatch nodes own deliveries");
}

#[tokio::test]
async fn a_nats_restart_loses_repeats_and_reorders_no_status() {
    let (mut fleet, mut load) = (Fleet::start("60s").await, Load::default());
    fleet.add(Tracking).await;
    let _courier = fleet.willing_courier("courier-a").await;
    load.add(fleet.customer("first").await);
    for _ in 0..3 {
        load.go_on_for(50).await;
        fleet.nats.resume().unwrap();
    }
    load.go_on_for(50).await;
    check(&fleet, load, &[&BY_FIRST]).await;
}

#[tokio::test]
async fn deliveries_move_on_from_a_courier_whose_node_is_killed() {
    let (mut fleet, mut load) = (Fleet::start("3s").await, Load::default());
    let doomed = fleet.willing_courier("courier-a").await;
    let _other = fleet.willing_courier("courier-b").await;
    load.add(fleet.customer("first").await);
    load.go_on_for(50).await;

    let inspector = fleet.inspector().await;
    let courier_a = async || {
        inspector.actors().await.unwrap().into_iter().find(|it| it.key == "courier-a").unwrap()
    };
    let owner = courier_a().await.node.unwrap();
    let owner = fleet.nodes.iter_mut().find(|node| node.name.to_string() == owner).unwrap();
    owner.process.signal(Signal::KILL).unwrap();

    assert_eq!(doomed.await.unwrap(), ConnectorError::Closed(4003));
    check(&fleet, load, &[&BY_FIRST, &BY_SECOND, &BY_NEITHER]).await;
    let customer = fleet.customer("second").await;
    assert_eq!(customer.order("while-lost").await, BY_SECOND);
    let Err(ConnectorError::Refused(refusal)) = fleet.courier("courier-a").await else {
        panic!("bound")
    };
    assert_eq!((refusal.code, courier_a().await.state), (ErrorCode::Unavailable, IdState::Lost));

    assert_eq!(inspector.release(Courier::NAME, "courier-a").await, Ok(IdState::Lost));
    let _back = fleet.willing_courier("courier-a").await;
    assert_eq!(customer.order("after-release").await, BY_FIRST);
}

#[tokio::test]
async fn tracking_can_be_replaced_under_load() {
    let (mut fleet, mut load) = (Fleet::start("60s").await, Load::default());
    let _courier = fleet.willing_courier("courier-a").await;
    load.add(fleet.customer("first").await);
    for _ in 0..3 {
        load.go_on_for(50).await;
        fleet.add(Tracking).await;
        let oldest = fleet.nodes.iter().position(|node| node.name == Tracking).unwrap();
        fleet.nodes.remove(oldest).process.stop().await.unwrap();
    }
    check(&fleet, load, &[&BY_FIRST]).await;
}

#[tokio::test]
async fn a_rolling_restart_of_every_node_leaves_no_lost_id_and_no_open_delivery() {
    let mut fleet = Fleet::start("60s").await;
    for name in NodeName::ALL {
        let (silent, customer) =
            (fleet.courier("courier-a").await.unwrap(), fleet.customer("c").await);
        let delivery = format!("open-while-{name}-restarts");
        customer.post(&delivery).await;
        silent.wait_for::<OfferDeliveryNotify>(Duration::from_secs(30)).await.unwrap();

        fleet.add(name).await;
        fleet.nodes.remove(0).process.stop().await.unwrap();
        match name {
            Dispatch => assert_eq!(customer.statuses(&delivery).await, [Assigned, Failed]),
            CourierSession => assert_eq!(silent.closed(Duration::from_secs(30)).await, Ok(1001)),
            CustomerGateway => {
                assert_eq!(customer.stream.closed(Duration::from_secs(30)).await, Ok(1001))
            }
            _ => {}
        }
    }
    let inspector = fleet.inspector().await;
    assert_eq!(inspector.nodes().await.unwrap().len(), 6);
    assert!(inspector.actors().await.unwrap().iter().all(|actor| actor.state == IdState::Ready));
    let _courier = fleet.willing_courier("courier-a").await;
    assert_eq!(fleet.customer("c").await.order("afterwards").await, BY_FIRST);
}

#[tokio::test]
async fn an_acceptance_reaches_its_owner_although_another_dispatch_node_is_dead() {
    let mut fleet = Fleet::start("60s").await;
    let (courier, customer) =
        (fleet.courier("courier-a").await.unwrap(), fleet.customer("c").await);
    let deliveries: Vec<_> = (0..40).map(|number| format!("d{number}")).collect();
    for delivery in &deliveries {
        customer.post(delivery).await;
    }
    fleet.add(Dispatch).await;
    fleet.nodes.last_mut().unwrap().process.signal(Signal::KILL).unwrap();
    for _ in &deliveries {
        answer_next(&courier, true).await.unwrap();
    }
    for delivery in &deliveries {
        assert_eq!(customer.statuses(delivery).await, BY_FIRST);
    }
}

#[tokio::test]
async fn the_offers_of_a_courier_whose_node_leaves_move_on_at_once() {
    let mut fleet = Fleet::start("1h").await;
    let (courier, customer) =
        (fleet.courier("courier-a").await.unwrap(), fleet.customer("c").await);
    customer.post("open").await;
    courier.wait_for::<OfferDeliveryNotify>(Duration::from_secs(30)).await.unwrap();
    for name in [NodeName::CourierNode1, NodeName::CourierNode2] {
        fleet.node(name).stop().await.unwrap();
    }
    assert_eq!(customer.statuses("open").await, BY_NEITHER);
}

#[tokio::test]
async fn every_node_exits_with_one_when_the_store_comes_back_without_its_lease() {
    let mut fleet = Fleet::start("60s").await;
    fleet.redis.resume().unwrap();
    for node in &mut fleet.nodes {
        assert_eq!(node.process.ended().await.unwrap().code(), Some(1), "{}", node.name);
        assert!(node.process.errors().contains("fenced"), "{}", node.process.errors());
    }
}

#[tokio::test]
async fn a_second_session_node_serves_its_courier_under_load() {
    let (mut fleet, mut load) = (Fleet::start("60s").await, Load::default());
    let (declines, customer) =
        (fleet.courier("courier-a").await.unwrap(), fleet.customer("c").await);
    tokio::spawn(async move { while answer_next(&declines, false).await.is_ok() {} });
    load.add(customer);
    load.go_on_for(50).await;
    fleet.add(CourierSession).await;
    let _through_the_second = fleet.willing_courier("courier-b").await;
    load.go_on_for(50).await;
    assert_eq!(fleet.customer("d").await.order("by-both-nodes").await, BY_SECOND);
    check(&fleet, load, &[&BY_SECOND, &BY_NEITHER]).await;
}

#[tokio::test]
async fn a_node_whose_port_is_taken_says_so_and_leaves() {
    let mut fleet = Fleet::start("60s").await;
    let taken = fleet.url(Dispatch).replace("http://", "");
    let mut second = fleet.launch(Dispatch, &taken);
    assert!(!second.ended().await.unwrap().success());
    assert!(second.errors().contains(&format!("listening on {taken}")));
    assert_eq!(fleet.inspector().await.nodes().await.unwrap().len(), 6);
}
