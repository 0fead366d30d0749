//! A stored request for everyone, which waits for a peer that is offline.

use callboard::interact::{Interact, Outcome};

use crate::{Demo, Result, order, peers};

pub async fn run() -> Result<Outcome> {
    let demo = Demo::new().await?;
    let _online =
        [demo.quoting("ana", "fanOut", 1).await?, demo.quoting("ben", "fanOut", 2).await?];

    let call = Interact::new("fanOut").input("site", "lab").payload(order("stocktake"));
    let operation = demo.coordinator.start(call.clone()).await?;
    // The same key is the same operation, so a caller may safely ask again.
    assert_eq!(demo.coordinator.start(call).await?.id(), operation.id());

    let _returned = demo.quoting("eli", "fanOut", 3).await?;
    let outcome = operation.await?;
    assert!(outcome.is_completed());
    assert_eq!(peers(&outcome), ["ana", "ben", "eli"]);
    Ok(outcome)
}
