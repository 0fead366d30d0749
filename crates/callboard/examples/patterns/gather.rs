//! Results for work that was handed out some other way.

use callboard::cluster::bus::BusMessage;
use callboard::interact::{Interact, Outcome};
use serde_json::json;

use crate::{Demo, Result};

pub async fn run() -> Result<Outcome> {
    let Demo { broker, coordinator, .. } = Demo::new().await?;
    let call = Interact::new("gather").input("team", "docs");
    let operation = coordinator.start(call.branch("north", "ana").branch("south", "ben")).await?;

    for (amount, reply) in operation.reply_subjects().iter().enumerate() {
        let result = json!({ "amount": amount }).to_string();
        broker.bus().publish(BusMessage::new(&reply.subject, result)).await?;
    }
    let outcome = operation.await?;
    assert_eq!(outcome.value, Some(json!({ "north": { "amount": 0 }, "south": { "amount": 1 } })));
    Ok(outcome)
}
