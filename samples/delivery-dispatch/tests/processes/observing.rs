//! What operators see of nodes in processes of their own.

use delivery_dispatch::shared::configuration::NodeName::{
    CourierSession, CustomerGateway, Dispatch, Tracking,
};
use delivery_dispatch::shared::configuration::Urls;

use crate::fleet::Fleet;

#[path = "../support/traced_delivery.rs"]
mod traced_delivery;

#[tokio::test]
async fn a_traceparent_crosses_processes_and_each_has_its_own_metrics() {
    let mut fleet = Fleet::start("2s").await;
    let [http, courier, customer] =
        [Dispatch, CourierSession, CustomerGateway].map(|it| fleet.url(it));
    traced_delivery::check(&Urls { http, courier, customer }).await;

    let monitor = fleet
        .node(Tracking)
        .line_after("deliverydispatch-listening kind=monitor url=")
        .await
        .unwrap();
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let get = async |path| {
        http.get(format!("{monitor}{path}")).send().await.unwrap().text().await.unwrap()
    };
    assert_eq!(get("/readyz").await, "ok\n");
    let metrics = get("/metrics").await;
    assert!(metrics.contains("callboard_node_serving{node=\"tracking\"} 1\n"), "{metrics}");
    assert!(!metrics.contains("node=\"dispatch\""), "{metrics}");
}
