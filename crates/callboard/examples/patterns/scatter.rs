//! Each part of one payload goes to its own peer.

use callboard::interact::{Interact, Outcome};
use serde_json::json;

use crate::{Demo, Result, order};

pub async fn run() -> Result<Outcome> {
    let demo = Demo::new().await?;
    let (_ana, mut flights) = demo.listening("ana").await?;
    let (_ben, mut hotels) = demo.listening("ben").await?;

    let trip = json!({ "flight": order("to-oslo"), "hotel": order("in-oslo") });
    let outcome = demo.coordinator.run(Interact::new("scatter").payload(trip)).await?;
    assert!(outcome.is_completed());
    assert_eq!(flights.recv().await.as_deref(), Some("to-oslo"));
    assert_eq!(hotels.recv().await.as_deref(), Some("in-oslo"));
    Ok(outcome)
}
