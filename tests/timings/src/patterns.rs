//! The interactions of `contracts/patterns.yaml`, on the embedded broker, with three stand-in peers.

use std::time::Duration;

use callboard::cluster::bus::BusMessage;
use callboard::contract::Contract;
use callboard::interact::{Broker, Directory, Interact};
use serde_json::json;

use crate::{time_each, time_in_lanes};

const PEERS: [&str; 3] = ["ana", "ben", "cho"];

fn call(name: &str, number: usize) -> Interact {
    let (call, job) = (Interact::new(name), json!({ "id": number.to_string() }));
    let batch = json!({ "items": [job, job, job] });
    match name {
        "unicast" => call.input("to", "ana").payload(job),
        "multicast" => call.input("team", "docs").payload(job),
        "broadcast" | "fanOut" => call.input("site", "lab").payload(job),
        "anycast" => call.payload(job),
        "scatter" => call.payload(json!({ "flight": job, "hotel": job })),
        "gather" => call.input("team", "docs"),
        "total" => call.input("team", "docs").payload(batch),
        _ => call.payload(json!({ "team": "docs", "job": job, "batch": batch })),
    }
}

fn contract() -> Contract {
    Contract::parse("patterns.yaml", include_str!("../../../contracts/patterns.yaml")).unwrap()
}

/// The peers' start counts too.
pub async fn crowd(count: usize) -> Duration {
    let peers: Vec<_> = (0..count).map(|number| format!("p{number}")).collect();
    let (contract, broker) = (contract(), Broker::embedded());
    let directory = Directory::default().scope("lab", &peers);
    let coordinator = broker.coordinator(&contract).directory(directory).start().await.unwrap();
    let fan_out = async {
        let _peers = broker.stand_ins(&contract, &["fanOut".into()], &peers).await.unwrap();
        let outcome = coordinator.start(call("fanOut", 0)).await.unwrap().await.unwrap();
        assert!(outcome.is_completed() && outcome.branches.len() == count);
    };
    time_each(count, fan_out).await
}

pub async fn run(name: &'static str, operations: usize) -> Duration {
    let (contract, broker) = (contract(), &Broker::embedded());
    let directory = Directory::default().group("docs", PEERS).scope("lab", PEERS);
    let coordinator = &broker.coordinator(&contract).directory(directory).start().await.unwrap();
    let _peers =
        broker.stand_ins(&contract, &[name.into()], &PEERS.map(String::from)).await.unwrap();
    time_in_lanes(operations, |number| async move {
        let operation = coordinator.start(call(name, number)).await.unwrap();
        if name == "gather" {
            for reply in operation.reply_subjects() {
                let result = BusMessage::new(&reply.subject, r#"{"amount":1}"#);
                broker.bus().publish(result).await.unwrap();
            }
        }
        let outcome = operation.await.unwrap();
        assert!(outcome.is_completed(), "{outcome:?}");
    })
    .await
}
