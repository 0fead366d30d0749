//! Every interaction pattern of `contracts/patterns.yaml`, each in a file of its own.
//!
//! `cargo run -p callboard --features interact --example patterns [NAME]` runs one, or all.

mod anycast;
mod broadcast;
mod fan_out;
mod gather;
mod multicast;
mod pipeline;
mod scatter;
mod scatter_gather;
mod unicast;

use callboard::contract::Contract;
use callboard::interact::{Broker, Coordinator, Directory, Job, Outcome, Serving};
use callboard::prelude::message;
use futures_util::FutureExt;
use tokio::sync::mpsc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[message]
struct Order {
    id: String,
}

#[message]
struct Answer {
    amount: u32,
}

fn order(id: &str) -> Order {
    Order { id: id.to_owned() }
}

/// What each example starts from. With `Broker::new(NatsBus::connect(url).await?)` it runs on NATS.
struct Demo {
    contract: Contract,
    broker: Broker,
    coordinator: Coordinator,
}

impl Demo {
    async fn new() -> Result<Demo> {
        let contract =
            Contract::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../contracts/patterns.yaml"))?;
        let directory = Directory::default()
            .group("docs", ["ana", "ben", "cho"])
            .scope("lab", ["ana", "ben", "eli"])
            .offline("eli");
        let broker = Broker::embedded();
        let coordinator = broker.coordinator(&contract).directory(directory).start().await?;
        Ok(Demo { contract, broker, coordinator })
    }

    /// A peer that answers every order with the same amount.
    async fn quoting(&self, peer: &str, interaction: &str, amount: u32) -> Result<Serving> {
        let quote = move |_: Job<Order>| async move { Ok(Answer { amount }) };
        Ok(self.broker.peer(&self.contract, peer).serve(interaction, quote).await?)
    }

    /// A peer that passes on the id of each notice that it gets.
    async fn listening(&self, peer: &str) -> Result<(Serving, mpsc::Receiver<String>)> {
        let (notices, received) = mpsc::channel(16);
        let pass_on = move |notice: Job<Order>| {
            let notices = notices.clone();
            async move { Ok(notices.send(notice.payload.id).await?) }
        };
        Ok((self.broker.peer(&self.contract, peer).serve("multicast", pass_on).await?, received))
    }
}

fn peers(outcome: &Outcome) -> Vec<&str> {
    outcome.branches.iter().map(|branch| branch.peer.as_str()).collect()
}

#[tokio::main]
async fn main() -> Result<()> {
    let patterns = [
        ("unicast", unicast::run().boxed_local()),
        ("multicast", multicast::run().boxed_local()),
        ("broadcast", broadcast::run().boxed_local()),
        ("fan-out", fan_out::run().boxed_local()),
        ("anycast", anycast::run().boxed_local()),
        ("scatter", scatter::run().boxed_local()),
        ("gather", gather::run().boxed_local()),
        ("scatter-gather", scatter_gather::run().boxed_local()),
        ("pipeline", pipeline::run().boxed_local()),
    ];
    let (wanted, names) = (std::env::args().nth(1), patterns.each_ref().map(|(name, _)| *name));
    if wanted.as_ref().is_some_and(|wanted| !names.contains(&wanted.as_str())) {
        return Err(format!("the patterns are {}", names.join(", ")).into());
    }
    for (name, example) in patterns {
        if wanted.as_ref().is_none_or(|wanted| wanted == name) {
            println!("{name}: {}", serde_json::to_string(&example.await?)?);
        }
    }
    Ok(())
}
