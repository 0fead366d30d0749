//! Two interactions side by side, joined into one published report.

use callboard::interact::{Interact, Outcome};
use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::{Demo, Result, order};

pub async fn run() -> Result<Outcome> {
    let demo = Demo::new().await?;
    let _team = [demo.quoting("ana", "total", 5).await?, demo.quoting("ben", "total", 3).await?];
    let mut reports = demo.broker.bus().subscribe("demo.report.docs").await?;

    let batch = json!({ "items": [order("tea"), order("jam")] });
    let input = json!({ "team": "docs", "job": order("tea"), "batch": batch });
    let outcome = demo.coordinator.run(Interact::new("quote").payload(input)).await?;
    assert!(outcome.is_completed());
    let report = reports.next().await.ok_or("no report came")?;
    let report: Value = serde_json::from_slice(&report.payload)?;
    assert_eq!(report, json!({ "total": 8, "cheapest": 3 }));
    Ok(outcome)
}
