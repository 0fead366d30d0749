//! Times each feature at two sizes: `cargo xtask timings [PREFIX]`.

mod actors;
mod cluster;
mod commands;
mod deliveries;
mod effects;
mod families;
mod patterns;

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};

const ROUNDS: usize = 3;
const IN_FLIGHT: usize = 64;

/// Its name, what its size counts, two sizes, and what gives the time for one of those.
type Case = (&'static str, &'static str, [usize; 2], fn(usize) -> BoxFuture<'static, Duration>);

#[rustfmt::skip]
const CASES: &[Case] = {
    use cluster::Store::*;
    &[
        ("tell, 16 types", "messages", [160_000, 16_000_000], |n| actors::many_types(n).boxed()),
        ("tell, 1 KiB inline", "messages", [10_000, 1_000_000], |n| actors::inline(n).boxed()),
        ("tell, from waiting tasks", "tasks", [10_000, 1_000_000], |n| actors::line(n).boxed()),
        ("spawn, ask, shut down", "actors", [10_000, 1_000_000], |n| actors::crowd(n).boxed()),
        ("ask, from an actor", "requests", [10_000, 1_000_000], |n| effects::asks(n).boxed()),
        ("tasks, 64 at a time", "tasks", [10_000, 1_000_000], |n| effects::tasks(n).boxed()),
        ("timers, of one actor", "timers", [10_000, 1_000_000], |n| effects::timers(1, n).boxed()),
        ("timers, one to an actor", "timers", [10_000, 1_000_000], |n| effects::timers(n, 1).boxed()),
        ("children", "children", [10_000, 1_000_000], |n| effects::children(n).boxed()),
        ("watchers", "watchers", [10_000, 1_000_000], |n| effects::watchers(n).boxed()),
        ("stream", "items", [10_000, 1_000_000], |n| effects::stream(n).boxed()),
        ("pool, all jobs at once", "jobs", [10_000, 1_000_000], |n| families::pool(4, n).boxed()),
        ("pool, start, a job each, stop", "workers", [1_000, 100_000], |n| families::pool(n, n).boxed()),
        ("keyed pool, skewed keys", "jobs", [10_000, 1_000_000], |n| families::skewed(n).boxed()),
        ("supervisor, start and stop", "workers", [1_000, 100_000], |n| families::entries(n).boxed()),
        ("get_or_create, embedded", "ids", [2_000, 200_000], |n| cluster::cold(Memory, n).boxed()),
        ("get_or_create, Redis", "ids", [2_000, 50_000], |n| cluster::cold(Redis, n).boxed()),
        ("get_or_create, JetStream", "ids", [2_000, 20_000], |n| cluster::cold(JetStream, n).boxed()),
        ("echo, embedded", "KiB", [1, 256], |n| cluster::echo(Memory, n).boxed()),
        ("echo, NATS", "KiB", [1, 256], |n| cluster::echo(Redis, n).boxed()),
        ("echo, WebSocket", "KiB", [1, 60], |n| cluster::echo_to_client(n).boxed()),
        ("pattern: unicast", "operations", [1_000, 50_000], |n| patterns::run("unicast", n).boxed()),
        ("pattern: multicast", "operations", [1_000, 50_000], |n| patterns::run("multicast", n).boxed()),
        ("pattern: broadcast", "operations", [1_000, 50_000], |n| patterns::run("broadcast", n).boxed()),
        ("pattern: durable fan-out", "operations", [1_000, 50_000], |n| patterns::run("fanOut", n).boxed()),
        ("pattern: anycast", "operations", [1_000, 50_000], |n| patterns::run("anycast", n).boxed()),
        ("pattern: scatter", "operations", [1_000, 50_000], |n| patterns::run("scatter", n).boxed()),
        ("pattern: gather", "operations", [1_000, 50_000], |n| patterns::run("gather", n).boxed()),
        ("pattern: scatter-gather", "operations", [1_000, 50_000], |n| patterns::run("total", n).boxed()),
        ("pattern: pipeline", "operations", [1_000, 50_000], |n| patterns::run("quote", n).boxed()),
        ("durable fan-out, a peer to a branch", "peers", [100, 10_000], |n| patterns::crowd(n).boxed()),
        ("deliveries, embedded", "deliveries", [1_000, 20_000], |n| unspawned(move || deliveries::embedded(n))),
        ("deliveries, six processes", "deliveries", [1_000, 20_000], |n| unspawned(move || deliveries::apart(n))),
        ("command: provision", "streams", [20, 400], |n| unspawned(move || commands::provision(n))),
        ("command: verify", "streams", [20, 400], |n| unspawned(move || commands::verify(n))),
        ("command: verify --watch", "messages", [1_000, 100_000], |n| unspawned(move || commands::watch(n))),
        ("command: mock, until ready", "interactions", [20, 2_000], |n| unspawned(move || commands::mock(n))),
        ("command: run", "branches", [100, 10_000], |n| unspawned(move || commands::run(n))),
        ("command: cluster nodes", "nodes", [5, 50], |n| unspawned(move || commands::nodes(n))),
        ("command: cluster actors, Redis", "ids", [1_000, 20_000], |n| unspawned(move || commands::actors(Redis, n))),
        ("command: cluster actors, JetStream", "ids", [1_000, 20_000], |n| unspawned(move || commands::actors(JetStream, n))),
        ("command: cluster release, Redis", "ids", [1_000, 20_000], |n| unspawned(move || commands::release(Redis, n))),
        ("command: cluster release, JetStream", "ids", [1_000, 20_000], |n| unspawned(move || commands::release(JetStream, n))),
    ]
};

/// For a case that blocks, or whose future cannot be sent to a task.
fn unspawned<F: Future<Output = Duration>>(
    case: impl FnOnce() -> F + Send + 'static,
) -> BoxFuture<'static, Duration> {
    let runtime = tokio::runtime::Handle::current();
    tokio::task::spawn_blocking(move || runtime.block_on(case())).map(Result::unwrap).boxed()
}

/// The time that `work` takes for each of `count` things.
async fn time_each(count: usize, work: impl Future<Output = ()>) -> Duration {
    let started = Instant::now();
    work.await;
    started.elapsed() / count as u32
}

/// Does `work` for each number below `count`, [`IN_FLIGHT`] at a time, and gives the time for each.
async fn time_in_lanes<F: Future<Output = ()>>(
    count: usize,
    work: impl Fn(usize) -> F,
) -> Duration {
    let work = &work;
    let lanes = (0..IN_FLIGHT).map(|lane| async move {
        for number in (lane..count).step_by(IN_FLIGHT) {
            work(number).await;
        }
    });
    time_each(count, join_all(lanes).map(drop)).await
}

/// Each measurement has a process to itself, so that none inherits another's heap.
fn median_apart(name: &str, size: usize) -> Result<Duration> {
    let mut nanos = Vec::new();
    for _ in 0..ROUNDS {
        let mut command = Command::new(std::env::current_exe()?);
        let output = command.args([name, &size.to_string()]).output()?;
        ensure!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        nanos.push(str::from_utf8(&output.stdout)?.trim().parse()?);
    }
    nanos.sort_unstable();
    Ok(Duration::from_nanos(nanos[ROUNDS / 2]))
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let prefix = arguments.next().unwrap_or_default();
    let cases: Vec<_> = CASES.iter().filter(|(name, ..)| name.starts_with(&prefix)).collect();
    let (.., first) = cases.first().with_context(|| format!("no case begins with `{prefix}`"))?;
    if let Some(size) = arguments.next() {
        println!("{}", tokio::spawn(first(size.parse()?)).await?.as_nanos());
        return Ok(());
    }

    println!("| Case | Of | Small | Each | Large | Each |\n|---|---|--:|--:|--:|--:|");
    for &(name, unit, [small, large], _) in cases {
        let (each_small, each_large) = (median_apart(name, small)?, median_apart(name, large)?);
        println!("| {name} | {unit} | {small} | {each_small:.1?} | {large} | {each_large:.1?} |");
    }
    Ok(())
}
