//! One of several peers. The first is not there, so the work goes to the next.

use callboard::interact::{Interact, Outcome};
use serde_json::json;

use crate::{Demo, Result, order, peers};

pub async fn run() -> Result<Outcome> {
    let demo = Demo::new().await?;
    let _peers =
        [demo.quoting("ben", "anycast", 2).await?, demo.quoting("cho", "anycast", 3).await?];

    let outcome = demo.coordinator.run(Interact::new("anycast").payload(order("tea"))).await?;
    assert_eq!(peers(&outcome), ["ben"]);
    assert_eq!(outcome.value, Some(json!({ "amount": 2 })));
    Ok(outcome)
}
