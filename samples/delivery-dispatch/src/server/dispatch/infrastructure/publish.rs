//! Takes a delivery's step to the evidence store and to Tracking.

use std::time::Duration;

use callboard::cluster::NodeState;
use callboard::prelude::*;
use tokio::time::{Instant, sleep};

use crate::server::dispatch::application::Publish;
use crate::shared::configuration::Tracking;
use crate::shared::contracts::DeliveryStatusChangedReq;
use crate::shared::evidence::EvidenceFile;
use crate::shared::markers::Log;

const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// After this long without Tracking, the delivery's owner fails, and its id can be posted again.
const RETRY_FOR: Duration = Duration::from_secs(5 * 60);

/// What a delivery's owner uses.
#[derive(Clone)]
pub struct Services {
    pub(super) node: Node,
    pub(super) attempts: EvidenceFile,
    pub(super) log: Log,
}

#[task]
impl Publish {
    async fn run(self, services: Services) -> Result<(), Failure> {
        services.attempts.append(&self.attempts).await?;
        for status in self.statuses {
            report(&services.node, status).await?;
        }
        self.marker.inspect(|marker| services.log.write(marker));
        Ok(())
    }
}

/// The framework never sends a request twice. This does, which is safe because Tracking knows a repeat.
async fn report(node: &Node, status: DeliveryStatusChangedReq) -> Result<(), Fault> {
    let (tracking, give_up) = (Tracking::keyed(&status.delivery_id), Instant::now() + RETRY_FOR);
    loop {
        match node.ask(&tracking, status.clone()).await {
            Ok(_) => return Ok(()),
            Err(fault) if Instant::now() >= give_up || node.state() != NodeState::Serving => {
                return Err(fault);
            }
            Err(_) => sleep(RETRY_PAUSE).await,
        }
    }
}
