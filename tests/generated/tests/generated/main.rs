//! Generated calls, ports and peers at work.

mod rust;
mod typescript;

use std::time::Duration;

async fn in_time<T>(scenario: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(90), scenario).await.expect("the scenario hung")
}
