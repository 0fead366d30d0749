//! Nodes in processes, with couriers that accept everything and customers that keep ordering.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use callboard::cluster::Inspector;
use callboard::cluster::store::RedisStore;
use callboard::gateway::{Connector, ConnectorError};
use callboard_servers::{Process, Program, Server, poll};
use delivery_dispatch::shared::configuration::NodeName;
use delivery_dispatch::shared::contracts::{
    BindCourierSessionReq, CourierDecisionMsg, DeliveryStatus, DeliveryStatusChangedReq,
    DeliveryStatusNotify, OfferDeliveryNotify, SubscribeDeliveryReq,
};
use serde_json::json;
use tempfile::TempDir;
use tokio::task::JoinHandle;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Fleet {
    pub nodes: Vec<Running>,
    pub nats: Server,
    pub redis: Server,
    directory: TempDir,
    offer_deadline: &'static str,
    started: usize,
}

pub struct Running {
    pub name: NodeName,
    pub process: Process,
    url: Option<String>,
}

impl Fleet {
    pub async fn start(offer_deadline: &'static str) -> Fleet {
        let [nats, redis] = [Program::Nats, Program::Redis].map(|it| Server::start(it).unwrap());
        RedisStore::connect(&redis.url()).await.unwrap().vouch_new("default").await.unwrap();
        let directory = TempDir::new().unwrap();
        let mut fleet =
            Fleet { nodes: Vec::new(), nats, redis, directory, offer_deadline, started: 0 };
        for name in NodeName::ALL {
            fleet.add(name).await;
        }
        fleet
    }

    pub fn launch(&mut self, name: NodeName, address: &str) -> Process {
        let mut command = Command::new(env!("CARGO_BIN_EXE_delivery-dispatch"));
        command.env_clear().env("NATS_URL", self.nats.url()).env("REDIS_URL", self.redis.url());
        command.args(["node", &name.to_string(), "--offer-deadline", self.offer_deadline]);
        command.args(["http", "courier", "customer"].map(|kind| format!("--{kind}={address}")));
        if name == NodeName::Tracking {
            command.arg("--monitor=127.0.0.1:0");
        }
        command.arg("--evidence").arg(self.directory.path());
        self.started += 1;
        let label = format!("{name}-{}", self.started);
        Process::start(&label, &mut command, self.directory.path()).unwrap()
    }

    pub fn node(&mut self, name: NodeName) -> &mut Process {
        &mut self.nodes.iter_mut().find(|node| node.name == name).unwrap().process
    }

    pub async fn add(&mut self, name: NodeName) {
        let mut process = self.launch(name, "127.0.0.1:0");
        process.line_after("deliverydispatch-ready kind=route").await.unwrap();
        let url = process
            .lines()
            .unwrap()
            .iter()
            .find_map(|line| Some(line.split_once(" url=")?.1.into()));
        self.nodes.push(Running { name, process, url });
    }

    /// The URLs of every node with this name, oldest first.
    pub fn urls(&self, name: NodeName) -> Vec<String> {
        self.nodes
            .iter()
            .filter(|node| node.name == name)
            .filter_map(|node| node.url.clone())
            .collect()
    }

    pub fn url(&self, name: NodeName) -> String {
        self.urls(name).pop().unwrap()
    }

    pub async fn inspector(&self) -> Inspector {
        Inspector::new("default", RedisStore::connect(&self.redis.url()).await.unwrap()).unwrap()
    }

    pub fn recorded(&self) -> Vec<DeliveryStatusChangedReq> {
        let text = std::fs::read_to_string(self.directory.path().join("statuses.jsonl")).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub async fn customer(&self, id: &str) -> Customer {
        let url = format!("{}?customerId={id}", self.url(NodeName::CustomerGateway));
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let stream = Connector::connect(&url).await.unwrap();
        Customer { id: id.to_owned(), stream, http, dispatch: self.url(NodeName::Dispatch) }
    }

    pub async fn courier(&self, id: &str) -> Result<Connector, ConnectorError> {
        let stream = Connector::connect(&self.url(NodeName::CourierSession)).await?;
        stream.request(BindCourierSessionReq { courier_id: id.parse().unwrap() }).await?;
        Ok(stream)
    }

    /// A courier that accepts every offer until its connection ends, and then says how it ended.
    pub async fn willing_courier(&self, id: &str) -> JoinHandle<ConnectorError> {
        let stream = self.courier(id).await.unwrap();
        tokio::spawn(async move {
            loop {
                if let Err(end) = answer_next(&stream, true).await {
                    return end;
                }
            }
        })
    }
}

pub async fn answer_next(courier: &Connector, accepted: bool) -> Result<(), ConnectorError> {
    let OfferDeliveryNotify { delivery_id, courier_id, .. } = courier.wait_for(PATIENCE).await?;
    courier.send(CourierDecisionMsg { delivery_id, courier_id, accepted, reason: None }).await
}

pub struct Customer {
    id: String,
    pub stream: Connector,
    http: reqwest::Client,
    dispatch: String,
}

impl Customer {
    pub async fn post(&self, delivery: &str) {
        self.stream
            .request(SubscribeDeliveryReq { delivery_id: delivery.parse().unwrap() })
            .await
            .unwrap();
        let order = json!({ "deliveryId": delivery, "customerId": self.id, "pickupAddress": "", "dropoffAddress": "" });
        let response =
            self.http.post(format!("{}/deliveries", self.dispatch)).json(&order).send().await;
        assert_eq!(response.unwrap().status(), 200);
    }

    /// Every status that is pushed for a delivery, up to its terminal one.
    pub async fn statuses(&self, delivery: &str) -> Vec<DeliveryStatus> {
        let mut statuses = Vec::new();
        while !statuses.last().is_some_and(|last: &DeliveryStatus| last.is_terminal()) {
            let its = |push: &DeliveryStatusNotify| push.delivery_id.as_ref() == delivery;
            statuses.push(self.stream.wait_for_match(PATIENCE, its).await.unwrap().status);
        }
        statuses
    }

    pub async fn order(&self, delivery: &str) -> Vec<DeliveryStatus> {
        self.post(delivery).await;
        self.statuses(delivery).await
    }
}

type Outcome = (String, Vec<DeliveryStatus>);

/// Customers that each keep several deliveries under way.
#[derive(Default)]
pub struct Load {
    outcomes: Arc<Mutex<Vec<Outcome>>>,
    stopping: Arc<AtomicBool>,
    ordered: Arc<AtomicUsize>,
    lanes: Vec<JoinHandle<()>>,
}

impl Load {
    pub fn add(&mut self, customer: Customer) {
        let customer = Arc::new(customer);
        for _ in 0..4 {
            let (customer, outcomes) = (Arc::clone(&customer), Arc::clone(&self.outcomes));
            let (stopping, ordered) = (Arc::clone(&self.stopping), Arc::clone(&self.ordered));
            self.lanes.push(tokio::spawn(async move {
                while !stopping.load(SeqCst) {
                    let delivery = format!("load-{}", ordered.fetch_add(1, SeqCst));
                    let statuses = customer.order(&delivery).await;
                    outcomes.lock().unwrap().push((delivery, statuses));
                }
            }));
        }
    }

    /// Waits until this many more deliveries have ended.
    pub async fn go_on_for(&self, deliveries: usize) {
        let ended = || self.outcomes.lock().unwrap().len();
        let goal = ended() + deliveries;
        poll(async || Ok((ended() >= goal).then_some(()))).await.unwrap();
    }

    pub async fn finish(self) -> Vec<Outcome> {
        self.stopping.store(true, SeqCst);
        for lane in self.lanes {
            lane.await.unwrap();
        }
        std::mem::take(&mut self.outcomes.lock().unwrap())
    }
}
