//! A batch is dealt round a team, and the answers are added up.

use callboard::interact::{Interact, Outcome};
use serde_json::json;

use crate::{Demo, Result, order, peers};

pub async fn run() -> Result<Outcome> {
    let demo = Demo::new().await?;
    let mut team = Vec::new();
    for (peer, amount) in [("ana", 1), ("ben", 10), ("cho", 100)] {
        team.push(demo.quoting(peer, "total", amount).await?);
    }

    let batch = json!({ "items": (["tea", "jam", "rye", "oat"].map(order)) });
    let call = Interact::new("total").input("team", "docs").payload(batch);
    let outcome = demo.coordinator.run(call).await?;
    assert_eq!(peers(&outcome), ["ana", "ben", "cho", "ana"]);
    assert_eq!(outcome.value, Some(json!(112)));
    Ok(outcome)
}
