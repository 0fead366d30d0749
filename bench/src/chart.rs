//! The ratios as a bar chart.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::table::{lead, rivals};
use crate::{Row, THREADS};

const COLOURS: [RGBColor; 2] = [RGBColor(0x1f, 0x5f, 0xa8), RGBColor(0xe8, 0x9c, 0x31)];
/// The axis, in doublings.
const WIDEST: f64 = 4.0;

/// A bar for each workload and number of threads: callboard against its best rival, of whatever kind.
pub fn draw(rows: &[Row], file: &Path) -> Result<()> {
    let ours: Vec<_> = rows.iter().filter(|row| row.peer == "callboard").collect();
    let workloads: Vec<_> = ours.chunk_by(|a, b| a.workload == b.workload).rev().collect();
    let height = workloads.len() as f64;
    let area = SVGBackend::new(file, (760, 110 + 26 * workloads.len() as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption("callboard against the best other contender", ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(24)
        .build_cartesian_2d(-WIDEST - 2.0..WIDEST, 0.0..height)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .disable_y_axis()
        .max_light_lines(0)
        .x_labels(11)
        .x_label_formatter(&|at| {
            if *at > -WIDEST { format!("{}x", at.exp2()) } else { String::new() }
        })
        .label_style(("sans-serif", 14))
        .draw()?;

    let font = TextStyle::from(("sans-serif", 15)).pos(Pos::new(HPos::Left, VPos::Center));
    chart.draw_series(workloads.iter().zip(0..).map(|(cases, line)| {
        Text::new(cases[0].workload, (-WIDEST - 1.95, f64::from(line) + 0.5), font.clone())
    }))?;
    for ((threads, colour), top) in THREADS.into_iter().zip(COLOURS).zip([0.85, 0.5]) {
        let bars = workloads.iter().zip(0..).filter_map(|(cases, line)| {
            let row = cases.iter().find(|row| row.threads == threads)?;
            let (frameworks, by_hand) = rivals(row);
            let ratio = lead(row, &[frameworks, &[by_hand]].concat(), rows)?;
            let (end, top) = (ratio.log2().clamp(-WIDEST, WIDEST), f64::from(line) + top);
            Some(Rectangle::new([(0.0, top), (end, top - 0.35)], colour.filled()))
        });
        let key = move |(x, y)| Rectangle::new([(x, y - 5), (x + 14, y + 5)], colour.filled());
        let label = if threads == 1 { "1 thread".to_owned() } else { format!("{threads} threads") };
        chart.draw_series(bars)?.label(label).legend(key);
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::LowerRight).label_font(("sans-serif", 14)).draw()?;
    Ok(area.present()?)
}
