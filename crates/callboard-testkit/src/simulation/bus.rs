use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;
use callboard_cluster::bus::{Bus, BusError, BusMessage};
use futures_util::stream::BoxStream;

use super::network::{Arrive, Network, Port, Way};

/// One process's connection to the bus.
pub(super) struct SimulatedBus {
    pub network: Network,
    pub port: Arc<Port>,
}

#[async_trait]
impl Bus for SimulatedBus {
    fn max_payload(&self) -> usize {
        self.port.subscriptions.max_payload()
    }

    async fn publish(&self, message: BusMessage) -> Result<(), BusError> {
        message.check(self.max_payload())?;
        let from = Arc::clone(&self.port);
        let arrive: Arrive = Arc::new(move |network| route(network, &from, &message));
        if self.network.send(&self.port, Way::ToBus, Arc::clone(&arrive)) {
            self.network.maybe_repeat(&arrive);
        }
        Ok(())
    }

    async fn subscribe(&self, filter: &str) -> Result<BoxStream<'static, BusMessage>, BusError> {
        self.port.subscriptions.subscribe(filter).await
    }

    fn connection(&self) -> u64 {
        self.port.bus_connection.load(Ordering::Relaxed)
    }
}

fn route(network: &Network, from: &Port, message: &BusMessage) {
    // A process that has ended may not have written all that it published.
    if !from.is_open() && network.stage.dice.percent(50) {
        return;
    }
    let listeners = network.listeners_to(&from.machine);
    let deliver =
        |it: &BusMessage| listeners.iter().filter(|port| port.subscriptions.deliver(it)).count();
    if deliver(message) == 0
        && let Some(reply) = &message.reply
    {
        deliver(&BusMessage { no_responders: true, ..BusMessage::new(reply, "") });
    }
}
