//! Takes a delivery's step to the evidence store and to Tracking.

use callboard::cluster::NodeState;
use callboard::prelude::*;
use tokio::time::{Instant, sleep};

use crate::server::dispatch::application::Publish;
use crate::shared::configuration::{RETRY_FOR, RETRY_PAUSE, Tracking};
use crate::shared::contracts::DeliveryStatusChangedReq;
use crate::shared::evidence::EvidenceFile;
use crate::shared::markers::Log;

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
            let unreported = |fault| {
                Failure::new(format!(
                    "{:?} of {:?} did not reach Tracking: {fault}",
                    status.status,
                    status.delivery_id.as_ref()
                ))
            };
            report(&services.node, &status).await.map_err(unreported)?;
        }
        self.marker.inspect(|marker| services.log.write(marker));
        Ok(())
    }
}

/// The framework never sends a request twice. This does, which is safe because Tracking knows a repeat.
async fn report(node: &Node, status: &DeliveryStatusChangedReq) -> Result<(), Fault> {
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
