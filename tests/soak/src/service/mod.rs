//! The service under test: a gateway on one node, and on another a desk for each client and a pool.

mod desk;
mod edge;
mod pool;

use std::convert::Infallible;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use callboard::cluster::NodeState;
use callboard::prelude::*;
use serde::{Deserialize, Serialize};

use crate::plan::Plan;

pub const CLUSTER: &str = "soak";
/// Begins the line on which a node says that it is serving. The edge's address follows.
pub const SERVING: &str = "serving ";

/// All that a node's process is told.
#[derive(Clone, Serialize, Deserialize)]
pub struct Role {
    pub part: Part,
    pub plan: Plan,
    pub nats: String,
    pub redis: String,
    /// Where the workers write the number of each job that they do.
    pub ledger: PathBuf,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Part {
    Edge,
    Host,
}

/// A line of a node's output.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Vitals {
    pub resident_bytes: usize,
    pub sessions: usize,
    pub open_calls: usize,
    /// Beyond those that it started with.
    pub actors: usize,
    pub bad_frames: u64,
}

/// Serves until the process is killed.
pub async fn run(role: Role) -> Result<Infallible> {
    // A result whose client has gone is a warning, and there are thousands.
    tracing_subscriber::fmt().with_env_filter("error").with_writer(std::io::stderr).init();
    let cluster = Cluster::connect(CLUSTER, &role.nats, Some(&role.redis)).await?;
    let (node, gateway, own_actors) = match role.part {
        Part::Edge => {
            let node = cluster.node("edge").start().await?;
            let gateway = edge::gateway(&node);
            println!("{SERVING}{}", gateway.listen(0).await?.address());
            (node, Some(gateway), 0)
        }
        Part::Host => {
            let mut node = cluster.node("host");
            let pool = pool::start(node.node().system(), &role.plan, &role.ledger)?;
            desk::host(&mut node, pool, &role.plan);
            let node = node.start().await?;
            println!("{SERVING}");
            (node, None, 1 + role.plan.workers as usize)
        }
    };

    let mut ticks = tokio::time::interval(role.plan.vitals_interval());
    loop {
        ticks.tick().await;
        ensure!(node.state() == NodeState::Serving, "the node is {:?}", node.state());
        let vitals = Vitals {
            resident_bytes: memory_stats::memory_stats().context("no memory figures")?.physical_mem,
            sessions: gateway.as_ref().map_or(0, |gateway| gateway.sessions()),
            open_calls: node.open_calls(),
            actors: node.system().actors().saturating_sub(own_actors),
            bad_frames: node.bad_frames(),
        };
        println!("{}", serde_json::to_string(&vitals)?);
    }
}
