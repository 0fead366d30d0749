//! The whole sample in one process: start the nodes, run the client, and count the evidence lines.

pub mod rows;

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::watch;

use crate::client::program::ClientOptions;
use crate::server::embedded::Embedded;
use crate::shared::configuration::ServerOptions;
use crate::shared::markers::Log;

/// Long enough for a courier that answers at once, and short enough to sit through.
pub const OFFER_DEADLINE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(30);

/// Fails unless the self-check passes and every row's line is written exactly once.
pub async fn run(output: Log) -> Result<()> {
    let (lines, mut written) = watch::channel(Vec::new());
    let log = Log::new(move |marker| {
        output.write(marker);
        lines.send_modify(|lines| lines.push(marker.to_string()));
    });
    let options =
        ServerOptions { offer_deadline: OFFER_DEADLINE, ..ServerOptions::on_free_ports() };
    let server = Embedded::start(options, log.clone()).await?;

    let checked = async {
        let ready =
            written.wait_for(|lines| rows::readiness().all(|row| lines.contains(&row.line)));
        drop(
            tokio::time::timeout(PATIENCE, ready)
                .await
                .context("the nodes did not get ready")??,
        );
        ClientOptions::for_server(server.urls(), server.evidence()).run(&log).await
    };
    let checked = checked.await;
    // Once the nodes have left, no line is still on its way, so the counts are final.
    let left = server.shut_down().await;
    checked.and(left)?;
    rows::check_counts(&written.borrow())
}
