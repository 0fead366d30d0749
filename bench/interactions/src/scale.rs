//! What one branch and one open operation cost, at different sizes, on the embedded broker.

use std::time::Instant;

use callboard::cluster::bus::BusMessage;
use callboard::interact::{Broker, Interact};

use crate::with_callboard::{ask, contract, peers};

fn resident() -> usize {
    memory_stats::memory_stats().unwrap().physical_mem
}

fn report(workload: &str, size: usize, started: Instant, bytes: usize) {
    let each = started.elapsed() / size as u32;
    println!("| {workload} | {size} | {each:.1?} | {} B |", bytes / size);
}

pub async fn branches(size: usize) {
    let broker = Broker::embedded();
    let _peers = peers(&broker, "split").await;
    let coordinator = broker.coordinator(&contract()).only(["split"]).start().await.unwrap();
    let (before, started) = (resident(), Instant::now());
    let outcome = coordinator.run(Interact::new("split").payload(vec![ask(); size])).await.unwrap();
    assert_eq!(outcome.value, Some(size.into()));
    report("Branches of one operation", size, started, resident() - before);
}

/// All are opened, with three branches each, before the first is answered.
pub async fn open(size: usize) {
    let broker = Broker::embedded();
    let coordinator = broker.coordinator(&contract()).only(["gather"]).start().await.unwrap();
    let (before, started, mut operations) = (resident(), Instant::now(), Vec::new());
    for _ in 0..size {
        operations.push(coordinator.start(Interact::new("gather")).await.unwrap());
    }
    let bytes = resident() - before;
    for operation in operations {
        for reply in operation.reply_subjects() {
            broker.bus().publish(BusMessage::new(&reply.subject, r#"{"score":1}"#)).await.unwrap();
        }
        assert_eq!(operation.await.unwrap().value, Some(3.into()));
    }
    report("Open operations", size, started, bytes);
}
