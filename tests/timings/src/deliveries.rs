//! Whole deliveries through the sample's own binary: a subscription, a POST, an offer and four statuses.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use callboard::cluster::store::RedisStore;
use callboard::gateway::Connector;
use callboard_servers::{Process, Program, Server};
use delivery_dispatch::shared::configuration::NodeName;
use delivery_dispatch::shared::contracts::DeliveryStatus::{
    Accepted, Assigned, Delivered, PickedUp,
};
use delivery_dispatch::shared::contracts::{
    BindCourierSessionReq, CourierDecisionMsg, DeliveryStatusNotify, OfferDeliveryNotify,
    SubscribeDeliveryReq,
};
use futures_util::future::join_all;
use serde_json::json;

use crate::{IN_FLIGHT, time_in_lanes};

const PATIENCE: Duration = Duration::from_secs(60);
const STREAMS: [&str; 3] = ["http", "courier", "customer"];

fn launch(name: &str, words: &[&str], folder: &Path) -> Process {
    let binary = std::env::current_exe().unwrap().with_file_name("delivery-dispatch");
    let mut command = Command::new(binary);
    command.env_clear().args(words).arg("--evidence").arg(folder);
    command.args(STREAMS.map(|stream| format!("--{stream}=127.0.0.1:0")));
    Process::start(name, &mut command, folder).unwrap()
}

async fn url(process: &mut Process, stream: &str) -> String {
    process.line_after(&format!("deliverydispatch-listening kind={stream} url=")).await.unwrap()
}

pub async fn embedded(deliveries: usize) -> Duration {
    let folder = tempfile::tempdir().unwrap();
    let mut server = launch("serve", &["serve"], folder.path());
    let mut urls = Vec::new();
    for stream in STREAMS {
        urls.push(url(&mut server, stream).await);
    }
    deliver(&urls[0], &urls[1], &urls[2], deliveries).await
}

pub async fn apart(deliveries: usize) -> Duration {
    let [nats, redis] = [Program::Nats, Program::Redis].map(|it| Server::start(it).unwrap());
    RedisStore::connect(&redis.url()).await.unwrap().vouch_new("default").await.unwrap();
    let (folder, mut nodes) = (tempfile::tempdir().unwrap(), Vec::new());
    for name in NodeName::ALL.map(|name| name.to_string()) {
        let words = ["node", &name, "--nats", &nats.url(), "--redis", &redis.url()];
        let mut node = launch(&name, &words, folder.path());
        node.line_after("deliverydispatch-ready kind=route").await.unwrap();
        nodes.push(node);
    }
    let [_, customers, couriers, _, _, dispatch] = &mut nodes[..] else { unreachable!() };
    let (http, courier) = (url(dispatch, "http").await, url(couriers, "courier").await);
    deliver(&http, &courier, &url(customers, "customer").await, deliveries).await
}

/// One courier accepts every offer, and each lane is a customer.
async fn deliver(http: &str, courier: &str, customer: &str, deliveries: usize) -> Duration {
    let courier = Connector::connect(courier).await.unwrap();
    courier
        .request(BindCourierSessionReq { courier_id: "courier-a".parse().unwrap() })
        .await
        .unwrap();
    tokio::spawn(async move {
        while let Ok(OfferDeliveryNotify { delivery_id, courier_id, .. }) =
            courier.wait_for(PATIENCE).await
        {
            let decision =
                CourierDecisionMsg { delivery_id, courier_id, accepted: true, reason: None };
            courier.send(decision).await.unwrap();
        }
    });
    let connect = |lane| async move {
        Connector::connect(&format!("{customer}?customerId={lane}")).await.unwrap()
    };
    let customers = &join_all((0..IN_FLIGHT).map(connect)).await;
    let client = &reqwest::Client::builder().no_proxy().build().unwrap();

    time_in_lanes(deliveries, |number| async move {
        let (lane, id) = (number % IN_FLIGHT, number.to_string());
        let customer = &customers[lane];
        customer.request(SubscribeDeliveryReq { delivery_id: id.parse().unwrap() }).await.unwrap();
        let order = json!({
            "deliveryId": id,
            "customerId": lane.to_string(),
            "pickupAddress": "The depot",
            "dropoffAddress": "The door",
        });
        let response = client.post(format!("{http}/deliveries")).json(&order).send().await;
        assert_eq!(response.unwrap().status(), 200);
        for status in [Assigned, Accepted, PickedUp, Delivered] {
            let push: DeliveryStatusNotify = customer.wait_for(PATIENCE).await.unwrap();
            assert_eq!((push.delivery_id.as_ref(), push.status), (id.as_str(), status));
        }
    })
    .await
}
