//! The sizes and times of a run.

use std::time::Duration;

use clap::value_parser;
use serde::{Deserialize, Serialize};

/// How long each job keeps a worker, which makes the service's capacity known.
pub const JOB_TIME: Duration = Duration::from_millis(100);
/// The least overload that counts.
pub const OVERLOAD: u32 = 10;
/// How long the service may take over anything that it owes.
pub const PATIENCE: Duration = Duration::from_secs(20);

#[derive(clap::Args, Clone, Copy, Serialize, Deserialize)]
pub struct Plan {
    /// How long the load lasts
    #[arg(long, default_value = "10m", value_parser = at_least_a_second)]
    pub duration: Duration,
    /// How many clients are connected
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u32).range(20..))]
    pub clients: u32,
    /// How many workers the service has, each good for ten jobs a second
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(1..=1000))]
    pub workers: u32,
    /// How many times the service's capacity the clients offer. Ten must be measured
    #[arg(long, default_value_t = 12, value_parser = value_parser!(u32).range(1..=1000))]
    pub overload: u32,
    /// How many MiB a node may gain between the run's second quarter and its last
    #[arg(long, default_value_t = 4, value_name = "MIB")]
    pub growth: u32,
    /// Plant bugs in the service, to see the checks fail
    #[arg(long)]
    pub sabotage: bool,
}

fn at_least_a_second(text: &str) -> anyhow::Result<Duration> {
    let duration = humantime::parse_duration(text)?;
    anyhow::ensure!(duration >= Duration::from_secs(1), "a run lasts a second or more");
    Ok(duration)
}

impl Plan {
    /// Jobs a second.
    pub fn capacity(&self) -> f64 {
        f64::from(self.workers) / JOB_TIME.as_secs_f64()
    }

    /// The time between two jobs of one client.
    pub fn job_interval(&self) -> Duration {
        let offered = self.capacity() * f64::from(self.overload);
        Duration::from_secs_f64(f64::from(self.clients) / offered)
    }

    /// How often each unruly client misbehaves. Even a short run has a few turns.
    pub fn cycle(&self) -> Duration {
        (self.duration / 4).min(Duration::from_secs(30))
    }

    /// How often the nodes say how they are.
    pub fn vitals_interval(&self) -> Duration {
        (self.duration / 50).min(Duration::from_secs(1))
    }

    /// The most that a node may ever take. Memory is flat too when every queue is full.
    pub fn most_bytes(&self) -> usize {
        (128 << 20) + self.clients as usize * (16 << 10)
    }

    /// A client that vanishes or reconnects may have two sockets.
    pub fn open_files(&self) -> u64 {
        u64::from(self.clients) * 3 / 2 + 100
    }
}
