//! A notice for each member of a group, except the one who sends it.

use callboard::interact::{Interact, Outcome};

use crate::{Demo, Result, order, peers};

pub async fn run() -> Result<Outcome> {
    let demo = Demo::new().await?;
    let (_ben, mut notices) = demo.listening("ben").await?;

    let call = Interact::new("multicast").caller("ana").input("team", "docs");
    let outcome = demo.coordinator.run(call.payload(order("lunch"))).await?;
    assert!(outcome.is_completed());
    assert_eq!(peers(&outcome), ["ben", "cho"]);
    assert_eq!(notices.recv().await.as_deref(), Some("lunch"));
    Ok(outcome)
}
