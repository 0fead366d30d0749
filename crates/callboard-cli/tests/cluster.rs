//! `callboard cluster`, against nodes on real servers.

use std::process::{Command, Output};

use callboard::cluster::IdState;
use callboard::cluster::bus::NatsBus;
use callboard::cluster::store::{JetStreamStore, RedisStore};
use callboard::prelude::*;
use callboard_servers::{Program, Server, poll};
use serde_json::{Value, json};

#[kind(name = "room", accepts())]
struct Room;

struct Empty;

#[behavior]
impl Empty {}

fn callboard(store: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_callboard"));
    command.env_clear().arg("cluster").args(arguments).arg(store).output().unwrap()
}

fn column(output: &Output, field: &str) -> Value {
    let rows: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    rows.iter().map(|row| row[field].clone()).collect()
}

async fn shows_and_repairs(cluster: Cluster, store: &str) {
    let start = async |name| {
        let mut node = cluster.node(name);
        node.host(Room, |_| Ok(Empty));
        node.start().await.unwrap()
    };
    let doomed = start("doomed").await;
    for key in ["lost", "odd \u{1b}[31m\tkey\n"] {
        doomed.get_or_create(&Room::id(key), ()).await.unwrap();
    }
    doomed.fence();
    let survivor = start("survivor").await;
    survivor.get_or_create(&Room::id("live"), ()).await.unwrap();
    let is_lost =
        async || Ok((survivor.state_of(&Room::id("lost")).await? == IdState::Lost).then_some(()));
    poll(is_lost).await.unwrap();

    let nodes = callboard(store, &["nodes", "--json"]);
    assert_eq!(
        [column(&nodes, "name"), column(&nodes, "kinds")],
        [json!(["survivor"]), json!([["room"]])]
    );
    let actors = callboard(store, &["actors", "--format", "json"]);
    assert_eq!(column(&actors, "state"), json!(["Ready", "Lost", "Lost"]));
    assert_eq!(column(&actors, "node"), json!(["survivor", null, null]));
    let table = String::from_utf8(callboard(store, &["actors", "--lost"]).stdout).unwrap();
    assert!(table.starts_with("KIND  KEY  ") && table.lines().count() == 3, "{table}");
    assert!(table.contains(r#"room  "odd \u{1b}[31m\tkey\n"  Lost   -"#), "{table}");
    assert_eq!(column(&callboard(store, &["actors", "hall", "--json"]), "key"), json!([]));

    assert_eq!(callboard(store, &["release", "misspelt", "lost"]).status.code(), Some(1));
    assert_eq!(callboard(store, &["release", "room", "live"]).status.code(), Some(1));
    assert_eq!(
        column(&callboard(store, &["release", "room", "lost", "--json"]), "released"),
        json!([true])
    );
    assert_eq!(
        column(&callboard(store, &["release", "room", "lost", "--json"]), "was"),
        json!(["Missing"])
    );
    assert!(callboard(store, &["release", "--lost"]).status.success());
    assert_eq!(column(&callboard(store, &["actors", "--json"]), "key"), json!(["live"]));
    assert!(survivor.get_or_create(&Room::id("lost"), ()).await.unwrap().created);
}

#[tokio::test(flavor = "multi_thread")]
async fn shows_and_repairs_a_cluster_on_redis() {
    let [nats, redis] = [Program::Nats, Program::Redis].map(|it| Server::start(it).unwrap());
    RedisStore::connect(&redis.url()).await.unwrap().vouch_new("default").await.unwrap();
    let cluster = Cluster::connect("default", &nats.url(), Some(&redis.url())).await.unwrap();
    shows_and_repairs(cluster, &format!("--redis={}", redis.url())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn shows_and_repairs_a_cluster_on_jetstream() {
    let nats = Server::start(Program::Nats).unwrap();
    let store = format!("--nats={}", nats.url());
    let too_early = callboard(&store, &["nodes"]);
    assert_eq!(too_early.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&too_early.stderr).contains("it does not exist"));

    JetStreamStore::vouch_new(&NatsBus::connect(&nats.url()).await.unwrap()).await.unwrap();
    shows_and_repairs(Cluster::connect("default", &nats.url(), None).await.unwrap(), &store).await;
}
