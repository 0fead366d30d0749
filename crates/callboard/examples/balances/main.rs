//! Balances that outlive their nodes. It starts a NATS and a Redis of its own.

mod account;

use callboard::cluster::store::RedisStore;
use callboard::prelude::*;
use callboard_servers::{Program, Server};

use crate::account::{Account, Deposit};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    callboard_servers::install_missing()?;
    let (nats, redis) = (Server::start(Program::Nats)?, Server::start(Program::Redis)?);
    RedisStore::connect(&redis.url()).await?.vouch_new("bank").await?;
    let cluster = Cluster::connect("bank", &nats.url(), Some(&redis.url())).await?;
    let rows = redis::Client::open(redis.url())?.get_connection_manager().await?;

    let (teller, savings) = (cluster.node("teller").start().await?, Account::id("savings"));
    for (name, balance) in [("first", 10), ("second", 20)] {
        let mut node = cluster.node(name);
        account::host(&mut node, rows.clone());
        let node = node.start().await?;
        assert_eq!(teller.ask(&savings, Deposit(10)).await?, balance);
        println!("the {name} node has brought the balance to {balance}");
        node.leave().await;
    }
    teller.leave().await;
    Ok(())
}
