//! A process of its own, because it counts every byte on the heap.

use std::time::Duration;

use callboard::prelude::*;
use delivery_dispatch::server::embedded::Embedded;
use delivery_dispatch::shared::configuration::{Dispatch, NodeName, RETENTION, ServerOptions};
use delivery_dispatch::shared::contracts::{Admission, AdmitDeliveryReq};
use delivery_dispatch::shared::markers::Log;
use peak_alloc::PeakAlloc;
use serde_json::json;
use tokio::time::{Instant, interval};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const DELIVERIES: usize = 300;

fn actors(server: &Embedded) -> usize {
    NodeName::ALL.map(|node| server.node(node).system().actors()).iter().sum()
}

/// Makes deliveries for customers never seen before, and waits until all are forgotten. Returns the
/// bytes in use then.
async fn wave(server: &Embedded, wave: usize) -> usize {
    let (at_rest, began) = (actors(server), Instant::now());
    for number in 0..DELIVERIES {
        let id = format!("{wave}-{number}");
        let order = json!({"deliveryId": id, "customerId": id, "pickupAddress": "a", "dropoffAddress": "b"});
        let request = AdmitDeliveryReq(serde_json::from_value(order).unwrap());
        let admission = server.node(NodeName::Dispatch).ask(&Dispatch::any(), request).await;
        assert_eq!(admission, Ok(Admission::Admitted));
    }
    let mut polls = interval(Duration::from_secs(10));
    while actors(server) != at_rest {
        assert!(polls.tick().await - began < 3 * RETENTION, "{} are left", actors(server));
    }
    HEAP.current_usage()
}

#[tokio::test(start_paused = true)]
async fn memory_stays_flat_once_deliveries_are_forgotten() {
    let server = Embedded::start(ServerOptions::on_free_ports(), Log::new(|_| ())).await.unwrap();
    let mut in_use = vec![HEAP.current_usage()];
    for number in 0..4 {
        in_use.push(wave(&server, number).await);
    }
    println!("bytes at the start and after each wave: {in_use:?}; peak {}", HEAP.peak_usage());
    // The first two waves grow the tables, which the later ones use again.
    let kept_of_each = in_use[4].saturating_sub(in_use[2]) / (2 * DELIVERIES);
    assert!(kept_of_each < 16, "{kept_of_each} bytes are kept of each delivery");
}
