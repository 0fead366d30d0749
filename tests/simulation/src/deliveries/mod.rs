//! The sample's nodes, with couriers and a customer that connect again whenever they are cut off.

mod checker;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use callboard::gateway::{Connector, ConnectorError};
use callboard::observe::Monitor;
use callboard::prelude::*;
use callboard_testkit::simulation::{History, Machine, World};
use delivery_dispatch::server::embedded::LEAVING_ORDER;
use delivery_dispatch::server::program::Host;
use delivery_dispatch::server::{
    courier_actor_node, courier_session, customer_gateway, dispatch, tracking,
};
use delivery_dispatch::shared::configuration::{
    Courier, Customer, DEFAULT_CUSTOMER, Dispatch, NodeName, ServerOptions,
};
use delivery_dispatch::shared::contracts::*;
use delivery_dispatch::shared::evidence::{AttemptRecord, Evidence, STATUSES};
use delivery_dispatch::shared::markers::Log;
use futures_util::future::{join, join4};
use tokio::time::sleep;

use self::checker::Event;

const COURIERS: [&str; 2] = ["courier-a", "courier-b"];
const OFFER_DEADLINE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(500);

struct Town<'a> {
    world: &'a World,
    history: History<Event>,
    ordered: Cell<u32>,
    last_delivered: Cell<Option<u32>>,
}

pub async fn play(world: &World) -> Result<()> {
    let town =
        Town { world, history: world.history(), ordered: 0.into(), last_delivered: None.into() };
    let mut machines: Vec<_> = LEAVING_ORDER.iter().map(|role| (role.to_string(), *role)).collect();
    if world.dice().percent(50) {
        machines.insert(machines.len() - 1, ("tracking-2".to_owned(), NodeName::Tracking));
    }
    for (name, role) in &machines {
        let (role, history) = (*role, town.history.clone());
        world.machine(name, async move |machine| {
            let ended = machine
                .serve(&start(role, &machine, history.clone()).await.map_err(Failure::new)?)
                .await;
            history.record(Event::Ended(ended));
            Ok(())
        });
    }
    let clients =
        join4(town.drive(COURIERS[0]), town.drive(COURIERS[1]), town.follow(), town.repair());
    tokio::select! {
        biased;
        () = town.trade() => {}
        _ = clients => {}
    }
    for (name, _) in &machines {
        world.shut_down(name).await;
    }
    checker::check(&town.history.entries())
}

async fn start(role: NodeName, machine: &Machine, history: History<Event>) -> Result<Node> {
    let observe = move |file: &str, lines: &[u8]| {
        for line in lines.split_inclusive(|it| *it == b'\n') {
            history.record(if file == STATUSES {
                let status: DeliveryStatusChangedReq =
                    serde_json::from_slice(line).expect("a status");
                Event::Recorded(number(&status.delivery_id), status.status, status.courier_id)
            } else {
                let attempt: AttemptRecord = serde_json::from_slice(line).expect("an attempt");
                Event::Attempt(number(&attempt.delivery_id), attempt.courier_id, attempt.outcome)
            });
        }
    };
    let options =
        ServerOptions { offer_deadline: OFFER_DEADLINE, ..ServerOptions::on_free_ports() };
    let evidence = Evidence::Observer(Arc::new(observe));
    let (cluster, log, node) = (machine.cluster(), Log::new(|_| {}), machine.node());
    let host =
        &Host { cluster, options, evidence, log, monitor: Monitor::new(), page: <_>::default() };
    match role {
        NodeName::Tracking => tracking::infrastructure::start(node, host).await,
        NodeName::Dispatch => dispatch::infrastructure::start(node, host).await,
        NodeName::CourierNode1 | NodeName::CourierNode2 => {
            courier_actor_node::infrastructure::start(node, host).await
        }
        NodeName::CourierSession => {
            let (node, gateway) = courier_session::infrastructure::start(node, host).await?;
            machine.listen(&gateway);
            Ok(node)
        }
        NodeName::CustomerGateway => {
            let (node, gateway) = customer_gateway::infrastructure::start(node, host).await?;
            machine.listen(&gateway);
            Ok(node)
        }
    }
}

fn name(text: impl ToString) -> Name {
    text.to_string().parse().expect("a name")
}

fn number(delivery: &Name) -> u32 {
    delivery.as_ref().parse().expect("a number")
}

impl Town<'_> {
    /// Orders through a storm. Afterwards all must end, and a new delivery must arrive.
    async fn trade(&self) {
        let world = self.world;
        let end = world.dice().millis(4_000..=15_000);
        let ordering = async {
            while world.now() < end {
                join(self.order(), sleep(world.dice().millis(1..=1_200))).await;
            }
        };
        join(world.storm(sleep(end)), ordering).await;
        let first_in_calm = self.ordered.get();
        while self.last_delivered.get() < Some(first_in_calm) {
            join(self.order(), sleep(OFFER_DEADLINE)).await;
        }
        let all_have_ended =
            async || checker::all_have_ended(&self.history.entries(), &world.crashes());
        world.until(all_have_ended).await;
    }

    /// What `POST /deliveries` does.
    async fn order(&self) {
        let delivery = self.ordered.replace(self.ordered.get() + 1);
        let order = AssignDeliveryMsg {
            delivery_id: name(delivery),
            customer_id: name(DEFAULT_CUSTOMER),
            pickup_address: "here".parse().expect("an address"),
            dropoff_address: "there".parse().expect("an address"),
        };
        if self.world.node().await.ask(&Dispatch::any(), AdmitDeliveryReq(order)).await
            == Ok(Admission::Admitted)
        {
            self.history.record(Event::Admitted(delivery));
        }
    }

    async fn drive(&self, courier: &str) {
        let dice = self.world.dice();
        let shift = async |connection: &Connector| -> Result<(), ConnectorError> {
            connection.request(BindCourierSessionReq { courier_id: name(courier) }).await?;
            loop {
                let OfferDeliveryNotify { delivery_id, courier_id, .. } =
                    connection.wait_for(Duration::MAX).await?;
                sleep(dice.millis(dice.pick(&[0..=50, 0..=50, 0..=50, 1_500..=2_500]))).await;
                let accepted = dice.percent(60);
                self.history.record(Event::Decided(
                    number(&delivery_id),
                    courier_id.clone(),
                    accepted,
                ));
                connection
                    .send(CourierDecisionMsg { delivery_id, courier_id, accepted, reason: None })
                    .await?;
            }
        };
        self.stay_connected(NodeName::CourierSession, shift).await;
    }

    /// The customer subscribes to each delivery as it is ordered.
    async fn follow(&self) {
        let watch = async |connection: &Connector| -> Result<(), ConnectorError> {
            let mut unfollowed = 0;
            loop {
                if unfollowed < self.ordered.get() {
                    connection
                        .request(SubscribeDeliveryReq { delivery_id: name(unfollowed) })
                        .await?;
                    unfollowed += 1;
                    continue;
                }
                match connection.wait_for::<DeliveryStatusNotify>(PAUSE).await {
                    Ok(DeliveryStatusNotify { delivery_id, status, .. }) => {
                        self.history.record(Event::Pushed(number(&delivery_id), status));
                        let delivered =
                            (status == DeliveryStatus::Delivered).then(|| number(&delivery_id));
                        self.last_delivered.update(|last| last.max(delivered));
                    }
                    Err(ConnectorError::TimedOut { .. }) => {}
                    Err(error) => return Err(error),
                }
            }
        };
        self.stay_connected(NodeName::CustomerGateway, watch).await;
    }

    async fn stay_connected(
        &self,
        to: NodeName,
        converse: impl AsyncFn(&Connector) -> Result<(), ConnectorError>,
    ) {
        loop {
            if let Ok(connection) =
                self.world.connect(&to.to_string(), Connector::dial("ws://sample/")).await
            {
                _ = converse(&connection).await;
            }
            sleep(PAUSE).await;
        }
    }

    /// The sample has no failover, so an operator releases what is Lost.
    async fn repair(&self) {
        loop {
            sleep(Duration::from_secs(3)).await;
            let node = self.world.node().await;
            _ = node.release(&Customer::id(DEFAULT_CUSTOMER)).await;
            for courier in COURIERS {
                _ = node.release(&Courier::id(courier)).await;
            }
        }
    }
}
