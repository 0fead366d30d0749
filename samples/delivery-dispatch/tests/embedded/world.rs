//! The six nodes on free ports, and the clients that a test plays.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use callboard::gateway::{Connector, ConnectorError, ErrorCode};
use delivery_dispatch::server::embedded::Embedded;
use delivery_dispatch::shared::configuration::ServerOptions;
use delivery_dispatch::shared::contracts::{
    AssignDeliveryMsg, BindCourierSessionReq, CourierDecisionMsg, DeliveryStatus,
    DeliveryStatusNotify, DeliveryStatusUpdatedMsg, Name, OfferDeliveryNotify,
    SubscribeDeliveryReq,
};
use delivery_dispatch::shared::markers::Log;
use serde_json::{Value, json};

/// The bound on every wait. Only a failing test sits through it.
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const A: &str = "courier-a";
pub const B: &str = "courier-b";
pub const CUSTOMER: &str = "customer-1";

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub fn assignment(delivery: &str) -> AssignDeliveryMsg {
    serde_json::from_value(order(delivery)).unwrap()
}

/// The body of a good `POST /deliveries`.
pub fn order(delivery: &str) -> Value {
    json!({
        "deliveryId": delivery,
        "customerId": CUSTOMER,
        "pickupAddress": "depot",
        "dropoffAddress": "door",
    })
}

pub fn decision(courier: &str, delivery: &str, accepted: bool) -> CourierDecisionMsg {
    CourierDecisionMsg {
        delivery_id: name(delivery),
        courier_id: name(courier),
        accepted,
        reason: None,
    }
}

pub fn update(delivery: &str, status: DeliveryStatus) -> DeliveryStatusUpdatedMsg {
    let (delivery_id, customer_id) = (name(delivery), name(CUSTOMER));
    DeliveryStatusUpdatedMsg {
        delivery_id,
        customer_id,
        status,
        courier_id: None,
        occurred_at_unix_ms: 1,
    }
}

pub fn refusal<T: std::fmt::Debug>(outcome: Result<T, ConnectorError>) -> ErrorCode {
    let Err(ConnectorError::Refused(error)) = outcome else { panic!("{outcome:?}") };
    error.code
}

pub async fn until(holds: impl AsyncFn() -> bool) {
    let mut polls = tokio::time::interval(Duration::from_millis(5));
    let held = async {
        while !holds().await {
            polls.tick().await;
        }
    };
    tokio::time::timeout(PATIENCE, held).await.expect("waited in vain");
}

pub struct World {
    pub server: Embedded,
    pub http: reqwest::Client,
    lines: Arc<Mutex<Vec<String>>>,
}

impl World {
    pub async fn start() -> World {
        World::with(ServerOptions::on_free_ports()).await
    }

    pub async fn with(options: ServerOptions) -> World {
        let lines = Arc::<Mutex<Vec<_>>>::default();
        let written = Arc::clone(&lines);
        let log = Log::new(move |marker| written.lock().unwrap().push(marker.to_string()));
        let server = Embedded::start(options, log).await.unwrap();
        World { server, http: reqwest::Client::builder().no_proxy().build().unwrap(), lines }
    }

    /// How many lines of the log contain `part`.
    pub fn logged(&self, part: &str) -> usize {
        self.lines.lock().unwrap().iter().filter(|line| line.contains(part)).count()
    }

    pub async fn post_to(&self, url: &str, body: impl ToString) -> (u16, Value) {
        let post = self.http.post(format!("{url}/deliveries")).body(body.to_string());
        let response = post.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub async fn post(&self, body: impl ToString) -> (u16, Value) {
        self.post_to(&self.server.urls().http, body).await
    }

    pub async fn create(&self, delivery: &str) {
        assert_eq!(self.post(order(delivery)).await, (200, json!({"deliveryId": delivery})));
    }

    pub async fn courier(&self, id: &str) -> Courier {
        let stream = Connector::connect(&self.server.urls().courier).await.unwrap();
        let bound = stream.request(BindCourierSessionReq { courier_id: name(id) }).await.unwrap();
        assert_eq!(bound.courier_id, name(id));
        Courier { id: id.to_owned(), stream }
    }

    /// `query` follows the URL of the customers' stream.
    pub async fn customer(&self, query: &str) -> Customer {
        let url = format!("{}{query}", self.server.urls().customer);
        Customer(Connector::connect(&url).await.unwrap())
    }

    /// The default customer, subscribed to one delivery.
    pub async fn follower(&self, delivery: &str) -> Customer {
        let customer = self.customer("").await;
        customer.subscribe(delivery).await;
        customer
    }

    /// The whole lines of an evidence file.
    pub fn evidence(&self, file: &str) -> Vec<Value> {
        let text = std::fs::read_to_string(self.server.evidence().join(file)).unwrap();
        let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn outcomes(&self, delivery: &str) -> Vec<Value> {
        let attempts = self.evidence("attempts.jsonl");
        let its = attempts.iter().filter(|attempt| attempt["deliveryId"] == delivery);
        its.map(|attempt| attempt["outcome"].clone()).collect()
    }
}

pub struct Courier {
    id: String,
    pub stream: Connector,
}

impl Courier {
    /// The id of the next delivery that it is offered.
    pub async fn offer(&self) -> String {
        let offer: OfferDeliveryNotify = self.stream.wait_for(PATIENCE).await.unwrap();
        assert_eq!(offer.courier_id, name(&self.id));
        offer.delivery_id.to_string()
    }

    pub async fn decide(&self, delivery: &str, accepted: bool) {
        self.stream.send(decision(&self.id, delivery, accepted)).await.unwrap();
    }

    pub async fn answer_next(&self, accepted: bool) {
        self.decide(&self.offer().await, accepted).await;
    }
}

pub struct Customer(pub Connector);

impl Customer {
    pub async fn subscribe(&self, delivery: &str) {
        let reply = self.0.request(SubscribeDeliveryReq { delivery_id: name(delivery) }).await;
        assert_eq!(reply.unwrap().delivery_id, name(delivery));
    }

    /// Takes the next pushes for one delivery.
    pub async fn expect(&self, delivery: &str, statuses: &[DeliveryStatus]) {
        for status in statuses {
            let its = |push: &DeliveryStatusNotify| push.delivery_id.as_ref() == delivery;
            assert_eq!(self.0.wait_for_match(PATIENCE, its).await.unwrap().status, *status);
        }
    }

    /// A reply comes after whatever the customer's actor has pushed.
    pub async fn expect_nothing_more(&self) {
        self.subscribe("nothing").await;
        assert_eq!(self.0.unread(), 0);
    }
}
