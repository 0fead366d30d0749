//! A notice for everyone in a scope who is online, the sender too.

use callboard::interact::{Interact, Outcome};

use crate::{Demo, Result, order, peers};

pub async fn run() -> Result<Outcome> {
    let demo = Demo::new().await?;
    let (_ana, mut notices) = demo.listening("ana").await?;

    let call = Interact::new("broadcast").caller("ana").input("site", "lab");
    let outcome = demo.coordinator.run(call.payload(order("fire-drill"))).await?;
    assert!(outcome.is_completed());
    assert_eq!(peers(&outcome), ["ana", "ben"]);
    assert_eq!(notices.recv().await.as_deref(), Some("fire-drill"));
    Ok(outcome)
}
