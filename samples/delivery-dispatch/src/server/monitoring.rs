//! Health, readiness and metrics of the nodes in this process.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use axum::Router;
use callboard::observe::{Monitor, Prometheus};
use tokio::net::TcpListener;

use crate::shared::markers::{Log, Marker};

/// `/healthz`, `/readyz` and `/metrics`.
pub fn routes(monitor: &Monitor) -> Result<Router> {
    let prometheus = Prometheus::install()?;
    Ok(monitor.health_routes().merge(monitor.metrics_route(move || prometheus.render())))
}

/// Serves them for the life of the process, and so also while its nodes start and leave.
pub async fn listen(monitor: &Monitor, address: SocketAddr, log: &Log) -> Result<()> {
    let socket =
        TcpListener::bind(address).await.with_context(|| format!("listening on {address}"))?;
    let url = format!("http://{}", socket.local_addr()?);
    tokio::spawn(axum::serve(socket, routes(monitor)?).into_future());
    log.write(&Marker::Listening { kind: "monitor", url });
    Ok(())
}
