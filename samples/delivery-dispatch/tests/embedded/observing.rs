//! What operators see of the sample.

use std::time::Duration;

use delivery_dispatch::shared::configuration::{NodeName, ServerOptions};

use crate::world::*;

#[path = "../support/traced_delivery.rs"]
mod traced_delivery;

#[tokio::test]
async fn a_traceparent_follows_its_delivery_to_every_push_and_no_other() {
    let offer_deadline = Duration::from_secs(2);
    let world =
        World::with(ServerOptions { offer_deadline, ..ServerOptions::on_free_ports() }).await;
    traced_delivery::check(world.server.urls()).await;
}

#[tokio::test]
async fn dispatch_serves_the_health_and_the_metrics_of_every_node_in_its_process() {
    let world = World::start().await;
    let get = async |path| {
        let url = format!("{}{path}", world.server.urls().http);
        let response = world.http.get(url).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    };
    for path in ["/healthz", "/readyz"] {
        assert_eq!(get(path).await, (200, "ok\n".to_owned()));
    }
    let (status, metrics) = get("/metrics").await;
    assert_eq!(status, 200);
    for node in NodeName::ALL {
        assert!(
            metrics.contains(&format!("callboard_node_serving{{node=\"{node}\"}}")),
            "{metrics}"
        );
    }

    world.server.node(NodeName::Tracking).fence();
    for path in ["/healthz", "/readyz"] {
        assert_eq!(get(path).await, (503, "\"tracking\" is Fenced\n".to_owned()));
    }
}
