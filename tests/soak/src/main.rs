//! The soak test: `cargo xtask soak`.
//!
//! A crowd of clients offers a service over ten times the jobs that it can do. The service's two
//! nodes are further processes of this program.

mod crowd;
mod messages;
mod plan;
mod run;
mod service;
mod verdict;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::plan::Plan;
use crate::service::Role;

/// Overloads a service on real sockets and servers, and checks that it loses nothing.
#[derive(Parser)]
#[command(bin_name = "cargo xtask soak")]
struct Options {
    #[command(flatten)]
    plan: Plan,
    /// Be this node of the service, which is given as JSON
    #[arg(long, hide = true, value_parser = |json: &str| serde_json::from_str::<Role>(json))]
    role: Option<Role>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let Options { plan, role } = Options::parse();
    if let Some(role) = role {
        match service::run(role).await? {}
    }
    // The nodes inherit the limit.
    let (needed, allowed) = (plan.open_files(), rlimit::increase_nofile_limit(u64::MAX)?);
    ensure!(allowed >= needed, "{needed} open files are needed: raise `ulimit -Hn` from {allowed}");

    let checks = verdict::judge(&plan, &run::run(plan).await?);
    checks.iter().for_each(|check| println!("{check}"));
    Ok(if checks.iter().all(|check| check.holds) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
