//! Times callboard and its peers on the same workloads. Run it with `cargo xtask bench`.

mod chart;
mod peers;
mod scheduling;
mod table;
mod workload;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use serde::Serialize;

use crate::peers::{PEERS, Peer, Run};

const ROUNDS: usize = 5;
const THREADS: [usize; 2] = [1, 2];

/// Times callboard and its peers, and prints a table of ratios.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// Run only the workloads whose names start with this
    workload: Option<String>,
    /// Run only this contender
    #[arg(long, value_parser = PossibleValuesParser::new(BTreeSet::from(PEERS.map(|peer| peer.name))))]
    peer: Option<String>,
    /// Print one JSON object for each contender, workload and number of threads
    #[arg(long)]
    json: bool,
    /// Also draw the ratios, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Take one measurement in this process, on this many threads
    #[arg(long, hide = true, requires_all = ["workload", "peer"])]
    once: Option<usize>,
}

#[derive(Serialize)]
struct Row {
    peer: &'static str,
    workload: &'static str,
    threads: usize,
    unit: &'static str,
    median: u64,
    min: u64,
    max: u64,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let prefix = options.workload.as_deref().unwrap_or_default();
    let chosen = |peer: &&Peer| options.peer.as_ref().is_none_or(|name| name == peer.name);
    let peers: Vec<_> = PEERS.iter().filter(chosen).collect();
    let able = peers.iter().find(|peer| peer.workloads().any(|name| name == prefix));
    if let (Some(threads), Some(Run::Here(run))) = (options.once, able.map(|peer| peer.run)) {
        println!("{}", measure_here(run, prefix, threads));
        return Ok(());
    }

    let mut known = Vec::new();
    for workload in peers.iter().flat_map(|peer| peer.workloads()) {
        if !known.contains(&workload) {
            known.push(workload);
        }
    }
    let workloads: Vec<_> = known.iter().filter(|name| name.starts_with(prefix)).collect();
    ensure!(!workloads.is_empty(), "no workload `{prefix}`: try one of {}", known.join(", "));

    let mut rows = Vec::new();
    for workload in workloads {
        for threads in THREADS {
            eprintln!("timing {workload} on {threads} thread(s)");
            for row in compare(&peers, workload, threads)? {
                if options.json {
                    println!("{}", serde_json::to_string(&row)?);
                }
                rows.push(row);
            }
        }
    }
    if !options.json {
        print!("{}", table::render(&rows));
    }
    options.chart.map_or(Ok(()), |file| chart::draw(&rows, &file))
}

/// The contenders take turns, so that a noisy moment falls on them all.
fn compare(peers: &[&Peer], workload: &'static str, threads: usize) -> Result<Vec<Row>> {
    let able = peers.iter().filter(|peer| peer.workloads().any(|name| name == workload));
    let mut figures: Vec<_> = able.map(|peer| (*peer, Vec::new())).collect();
    for _ in 0..ROUNDS {
        for (peer, figures) in &mut figures {
            figures.push(measure_apart(peer, workload, threads)?);
        }
    }
    let unit = match workload {
        "idle" => "bytes/actor",
        "push_idle" => "bytes/client",
        "quiet" | "quiet_ring" => "ns at p99",
        "rest" => "ns of CPU/s",
        _ => "ops/s",
    };
    let rows = figures.into_iter().map(|(peer, mut figures)| {
        figures.sort_unstable();
        let (median, min, max) = (figures[ROUNDS / 2], figures[0], figures[ROUNDS - 1]);
        Row { peer: peer.name, workload, threads, unit, median, min, max }
    });
    Ok(rows.collect())
}

/// Each measurement has a process to itself, so that none inherits another's heap.
fn measure_apart(peer: &Peer, workload: &str, threads: usize) -> Result<u64> {
    let (name, threads) = (peer.name, &threads.to_string());
    let output = match peer.run {
        Run::Here(_) => Command::new(std::env::current_exe()?)
            .args([workload, "--peer", name, "--once", threads])
            .output()?,
        Run::Package(package) => Command::new(env!("CARGO"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["run", "--release", "--locked", "--package", package, name, workload, threads])
            .output()?,
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{name} failed {workload}: {errors}");
    str::from_utf8(&output.stdout)?.trim().parse().context("reading a measurement")
}

fn measure_here(run: fn(&str, usize) -> f64, workload: &str, threads: usize) -> u64 {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.payload_as_str() != Some(workload::PLANNED) {
            report(panic);
        }
    }));
    // Speed is measured warm. Memory is measured cold, before the heap has room to spare.
    if workload != "idle" {
        run(workload, threads);
    }
    run(workload, threads).round() as u64
}
