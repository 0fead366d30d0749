//! The results as Markdown tables.

use crate::Row;
use crate::peers::{BETWEEN_NODES, TO_CLIENTS};
use crate::scheduling::SCHEDULING;

/// The frameworks in a table, and then what one would otherwise write by hand.
pub type Rivals = (&'static [&'static str], &'static str);

const IN_ONE_PROCESS: Rivals = (&["actix", "ractor", "kameo"], "tokio");
const UNDER_LOAD: Rivals = (&[], "tokio");
const ACROSS_NODES: Rivals = (&["ractor_cluster"], "nats");
const OVER_WEBSOCKETS: Rivals = (&[], "axum");

pub fn rivals(row: &Row) -> Rivals {
    match row.workload {
        workload if BETWEEN_NODES.contains(&workload) => ACROSS_NODES,
        workload if TO_CLIENTS.contains(&workload) => OVER_WEBSOCKETS,
        workload if SCHEDULING.contains(&workload) => UNDER_LOAD,
        _ => IN_ONE_PROCESS,
    }
}

pub fn render(rows: &[Row]) -> String {
    let tables = rows.chunk_by(|a, b| rivals(a) == rivals(b));
    tables.map(|rows| table(rows, rivals(&rows[0]))).collect::<Vec<_>>().join("\n")
}

fn table(rows: &[Row], (frameworks, by_hand): Rivals) -> String {
    let peers = ["callboard"].iter().chain(frameworks).chain([&by_hand]).copied();
    let peers: Vec<_> = peers.filter(|name| rows.iter().any(|row| row.peer == *name)).collect();
    let ratios = ["vs frameworks", &format!("vs {by_hand}")];
    let header = ["workload", "threads"].iter().chain(&peers).chain(&ratios);
    let mut lines = vec![header.map(ToString::to_string).collect::<Vec<_>>()];

    for case in rows.chunk_by(|a, b| (a.workload, a.threads) == (b.workload, b.threads)) {
        let of = |peer: &str| case.iter().find(|row| row.peer == peer);
        let mut line = vec![case[0].workload.to_owned(), case[0].threads.to_string()];
        line.extend(peers.iter().map(|peer| of(peer).map_or("-".to_owned(), figure)));
        line.extend([frameworks, &[by_hand]].map(|rivals| {
            let lead = of("callboard").and_then(|ours| lead(ours, rivals, rows));
            lead.map_or("-".to_owned(), |lead| format!("{lead:.2}x"))
        }));
        lines.push(line);
    }

    let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
    lines.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
    let render_line = |line: &Vec<String>| {
        let cells = line.iter().zip(&widths).map(|(cell, width)| format!("| {cell:>width$} "));
        cells.collect::<String>() + "|\n"
    };
    lines.iter().map(render_line).collect()
}

/// How many times better than the best rival, in whichever variant of the workload suits it, such as
/// `tell` or `tell_bounded`.
pub fn lead(ours: &Row, rivals: &[&str], rows: &[Row]) -> Option<f64> {
    let family = |row: &Row| {
        (row.workload.trim_end_matches("_bounded").trim_end_matches("_asked"), row.threads)
    };
    let theirs =
        rows.iter().filter(|row| rivals.contains(&row.peer) && family(row) == family(ours));
    let ratios = theirs.map(|theirs| ours.median as f64 / theirs.median as f64);
    ratios.map(|ratio| if ours.unit == "ops/s" { ratio } else { ratio.recip() }).reduce(f64::min)
}

fn figure(row: &Row) -> String {
    match (row.unit, row.median) {
        ("ops/s", 1_000_000..) => format!("{:.1}M/s", row.median as f64 / 1e6),
        ("ops/s", _) => format!("{:.0}k/s", row.median as f64 / 1e3),
        ("ns at p99", _) => format!("{:.0} µs", row.median as f64 / 1e3),
        ("ns of CPU/s", _) => format!("{:.0} µs/s", row.median as f64 / 1e3),
        _ => format!("{} B", row.median),
    }
}
