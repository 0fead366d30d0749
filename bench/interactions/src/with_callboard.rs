use callboard::cluster::bus::NatsBus;
use callboard::contract::Contract;
use callboard::interact::{Broker, Coordinator, Interact, Job, Serving};
use callboard::prelude::message;
use futures_util::future::join_all;

use crate::PEERS;

#[message]
pub struct Ask {
    document: String,
}

#[message]
struct Vote {
    score: u32,
}

pub fn ask() -> Ask {
    Ask { document: "rfc-7".to_owned() }
}

pub fn contract() -> Contract {
    Contract::parse("contract.yaml", include_str!("../contract.yaml")).unwrap()
}

pub async fn broker(url: &str) -> Broker {
    Broker::new(NatsBus::connect(url).await.unwrap())
}

pub async fn coordinator(url: &str, interaction: &str) -> Coordinator {
    let (broker, contract) = (broker(url).await, contract());
    broker.provision(&contract).await.unwrap();
    broker.coordinator(&contract).named("bench").only([interaction]).start().await.unwrap()
}

pub async fn peers(broker: &Broker, interaction: &str) -> Vec<Serving> {
    let (contract, vote) = (contract(), async |_: Job<Ask>| Ok(Vote { score: 1 }));
    let serve = async |peer| broker.peer(&contract, peer).serve(interaction, vote).await.unwrap();
    join_all(PEERS.map(serve)).await
}

pub async fn vote(coordinator: &Coordinator, interaction: &str) {
    let outcome = coordinator.run(Interact::new(interaction).payload(ask())).await.unwrap();
    assert_eq!(outcome.value, Some(2.into()));
}
