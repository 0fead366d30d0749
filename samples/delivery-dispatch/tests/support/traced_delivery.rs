//! One delivery with a `traceparent`, as clients that know nothing of callboard see it.

use std::time::Duration;

use delivery_dispatch::shared::configuration::Urls;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

pub const TRACE: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
const OTHER_TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00";

struct Client(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Client {
    async fn connect(url: &str) -> Client {
        Client(connect_async(url).await.unwrap().0)
    }

    async fn send(&mut self, frame: Value) {
        self.0.send(Message::text(frame.to_string())).await.unwrap();
    }

    async fn ask(&mut self, name: &str, body: Value) {
        self.send(json!({"type": format!("{name}Req"), "id": 1, "body": body})).await;
        assert_eq!(self.frame().await["type"], format!("{name}Res"));
    }

    async fn frame(&mut self) -> Value {
        loop {
            let next = tokio::time::timeout(Duration::from_secs(60), self.0.next()).await;
            if let Message::Text(text) = next.expect("no frame came").unwrap().unwrap() {
                return serde_json::from_str(&text).unwrap();
            }
        }
    }
}

/// The first courier lets each offer run out, so the offer deadline has to be short. The second
/// accepts, and sends no `traceparent` of its own.
pub async fn check(urls: &Urls) {
    let mut customer = Client::connect(&urls.customer).await;
    let mut couriers = Vec::new();
    for id in ["courier-a", "courier-b"] {
        let courier = couriers.push_mut(Client::connect(&urls.courier).await);
        courier.ask("BindCourierSession", json!({"courierId": id})).await;
    }

    // They overlap, and share every actor but their owners.
    let deliveries = [
        ("traced", Some(TRACE), json!(TRACE)),
        ("plain", None, Value::Null),
        ("other", Some(OTHER_TRACE), json!(OTHER_TRACE)),
        ("garbled", Some("00-\"garbled\""), Value::Null),
    ];
    for (delivery, ..) in &deliveries {
        customer.ask("SubscribeDelivery", json!({"deliveryId": delivery})).await;
    }
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    for (delivery, header, _) in &deliveries {
        let order = json!({"deliveryId": delivery, "customerId": "customer-1", "pickupAddress": "", "dropoffAddress": ""});
        let post = http.post(format!("{}/deliveries", urls.http)).json(&order);
        let post = header.iter().fold(post, |post, header| post.header("traceparent", *header));
        assert_eq!(post.send().await.unwrap().status(), 200);
    }

    let mut pushes = Vec::new();
    for _ in &deliveries {
        pushes.push(couriers[0].frame().await);
        let offer = pushes.push_mut(couriers[1].frame().await);
        let decision = json!({"deliveryId": offer["body"]["deliveryId"], "courierId": "courier-b", "accepted": true});
        couriers[1].send(json!({"type": "CourierDecisionMsg", "body": decision})).await;
    }
    let statuses = ["Assigned", "Reassigned", "Accepted", "PickedUp", "Delivered"];
    for _ in 0..deliveries.len() * statuses.len() {
        let push = pushes.push_mut(customer.frame().await);
        assert_ne!(push["body"]["status"], "Failed");
    }
    for (delivery, _, trace) in deliveries {
        let its = pushes.iter().filter(|push| push["body"]["deliveryId"] == delivery);
        let traces: Vec<_> = its.map(|push| &push["traceparent"]).collect();
        assert_eq!(traces, vec![&trace; couriers.len() + statuses.len()], "{delivery}");
    }
}
