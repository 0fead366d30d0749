//! Global actors on each store, and messages of each size.

use std::time::Duration;

use callboard::cluster::bus::NatsBus;
use callboard::cluster::store::{JetStreamStore, RedisStore};
use callboard::gateway::{Connector, Gateway};
use callboard::prelude::*;
use callboard_servers::{Program, Server};

use crate::time_in_lanes;

/// The text that an `echo` sends in all.
const ECHOED_KIB: usize = 100 * 1024;

pub enum Store {
    Memory,
    Redis,
    JetStream,
}

#[kind(name = "mirror", accepts(Call<Echo>))]
struct Mirrors;

#[message]
#[request(Echoed)]
struct Echo {
    text: String,
}

#[message]
struct Echoed {
    text: String,
}

struct Mirror;

#[behavior(effects = Reply<Echo>)]
impl Mirror {
    fn echo(&mut self, mut echo: Call<Echo>) -> Acted<Self> {
        let text = std::mem::take(&mut echo.body.text);
        send(echo.reply(Echoed { text }))
    }
}

/// A node that calls, one that hosts, and the servers that they need.
pub async fn two_nodes(store: Store) -> (Node, Node, Vec<Server>) {
    let start = |program| Server::start(program).unwrap();
    let (cluster, servers) = match store {
        Store::Memory => (Cluster::embedded(), Vec::new()),
        Store::Redis => {
            let (nats, redis) = (start(Program::Nats), start(Program::Redis));
            let store = RedisStore::connect(&redis.url()).await.unwrap();
            store.vouch_new("timings").await.unwrap();
            let bus = NatsBus::connect(&nats.url()).await.unwrap();
            (Cluster::new("timings", bus, store), vec![nats, redis])
        }
        Store::JetStream => {
            let nats = start(Program::Nats);
            let bus = NatsBus::connect(&nats.url()).await.unwrap();
            JetStreamStore::vouch_new(&bus).await.unwrap();
            let store = JetStreamStore::open(&bus).await.unwrap();
            (Cluster::new("timings", bus, store), vec![nats])
        }
    };
    let mut host = cluster.node("host");
    host.host(Mirrors, |_| Ok(Mirror));
    let host = host.start().await.unwrap();
    (cluster.node("caller").start().await.unwrap(), host, servers)
}

pub async fn cold(store: Store, ids: usize) -> Duration {
    let (caller, _host, _servers) = &two_nodes(store).await;
    create(caller, ids).await
}

/// Gives the time for each.
pub async fn create(caller: &Node, ids: usize) -> Duration {
    time_in_lanes(ids, |id| async move {
        assert!(caller.get_or_create(&Mirrors::id(id.to_string()), ()).await.unwrap().created);
    })
    .await
}

async fn time_echoes<F: Future<Output = Echoed>>(kib: usize, ask: impl Fn(Echo) -> F) -> Duration {
    let (text, ask) = (&"sixteen bytes.. ".repeat(64 * kib), &ask);
    let echo = |_| async move { assert_eq!(&ask(Echo { text: text.clone() }).await.text, text) };
    time_in_lanes(ECHOED_KIB / kib, echo).await / kib as u32
}

pub async fn echo(store: Store, kib: usize) -> Duration {
    let (caller, _host, _servers) = &two_nodes(store).await;
    let id = &Mirrors::id("only");
    caller.get_or_create(id, ()).await.unwrap();
    time_echoes(kib, |echo| async move { caller.ask(id, echo).await.unwrap() }).await
}

pub async fn echo_to_client(kib: usize) -> Duration {
    let node = Cluster::embedded().node("edge").start().await.unwrap();
    let echo = |_, Echo { text }| async { Ok(Echoed { text }) };
    let listener = Gateway::anonymous(&node).on_request(echo).build().listen(0).await.unwrap();
    let client = &Connector::connect(&listener.url()).await.unwrap();
    time_echoes(kib, |echo| async move { client.request(echo).await.unwrap() }).await
}
