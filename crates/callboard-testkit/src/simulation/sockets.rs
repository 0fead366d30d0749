//! WebSocket connections from the test to the machines' gateways.

use std::sync::Arc;

use callboard_gateway::{Connector, ConnectorError, Dial, Gateway};
use tokio::io::{DuplexStream, duplex};
use tokio::sync::mpsc;

use super::{Machine, World};

/// The bytes that a connection holds in each direction.
const BUFFER: usize = 64 * 1024;

pub(super) type Doorway = Arc<parking_lot::Mutex<Option<mpsc::UnboundedSender<DuplexStream>>>>;

impl Machine {
    /// Has `gateway` take the clients that [`World::connect`] sends to this machine.
    pub fn listen<I: Send + Sync + 'static>(&self, gateway: &Gateway<I>) {
        let (doorway, mut clients) = mpsc::unbounded_channel();
        *self.doorway.lock() = Some(doorway);
        let gateway = gateway.clone();
        tokio::spawn(async move {
            while let Some(client) = clients.recv().await {
                gateway.accept(client);
            }
        });
    }
}

impl World {
    /// Connects a client to the gateway of a machine. The host in `dial`'s URL does not matter.
    ///
    /// The connection loses nothing by itself, and breaks when the process ends.
    ///
    /// # Panics
    /// If there is no such machine.
    pub async fn connect(&self, machine: &str, dial: Dial) -> Result<Connector, ConnectorError> {
        let (near, far) = duplex(BUFFER);
        let doorway = self.running(machine).and_then(|it| it.doorway.lock().clone());
        let refused = || ConnectorError::Connect(format!("nothing listens on {machine}"));
        doorway.and_then(|doorway| doorway.send(far).ok()).ok_or_else(refused)?;
        dial.connect_over(near).await
    }
}
