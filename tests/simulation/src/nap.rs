use std::time::Duration;

use callboard::prelude::*;

/// A task that holds its actor's mail for this many milliseconds.
pub struct Nap(pub u64);

#[task]
impl Nap {
    async fn run(self) {
        tokio::time::sleep(Duration::from_millis(self.0)).await;
    }
}
