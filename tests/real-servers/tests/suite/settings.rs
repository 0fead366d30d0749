//! Servers that are refused at the start, and what is left behind on one that is not.

use callboard::cluster::bus::{NatsBus, async_nats};
use callboard::cluster::store::{Change, JetStreamStore, RedisStore, Store, Table};
use callboard::cluster::{ConnectError, StartError};
use callboard::prelude::*;
use callboard_servers::{Program, Server, free_port, poll};
use serde_json::{Value, json};

use crate::world::{Backend, World};

fn fix_in<T>(connected: Result<T, ConnectError>) -> String {
    match connected.err() {
        Some(ConnectError::Unsafe { fix, .. }) => fix,
        other => panic!("not refused as unsafe: {other:?}"),
    }
}

async fn api(client: &async_nats::Client, call: &str, body: &Value) -> Value {
    let reply = client.request(format!("$JS.API.STREAM.{call}"), body.to_string().into()).await;
    reply.map_or(json!({ "error": "no answer" }), |reply| {
        serde_json::from_slice(&reply.payload).unwrap()
    })
}

/// Makes a bucket as an operator might, retrying while a NATS cluster has no leader.
async fn make_bucket(bus: &NatsBus, name: &str, mut config: Value) {
    config["name"] = json!(format!("KV_{name}"));
    config["subjects"] = json!([format!("$KV.{name}.>")]);
    config["max_msgs_per_subject"] = json!(1);
    let create = async || api(bus.client(), &format!("CREATE.KV_{name}"), &config).await;
    poll(async || Ok(create().await["error"].is_null().then_some(()))).await.unwrap();
}

#[tokio::test]
async fn a_redis_that_may_evict_keys_or_is_a_replica_is_refused() {
    for policy in ["allkeys-lru", "volatile-ttl"] {
        let redis = Server::start_with(Program::Redis, &["--maxmemory-policy", policy]).unwrap();
        assert_eq!(
            fix_in(RedisStore::connect(&redis.url()).await),
            "set `maxmemory-policy noeviction`"
        );
    }
    let primary = Server::start(Program::Redis).unwrap();
    let of_primary = ["--replicaof", "127.0.0.1", &primary.port().to_string()];
    let replica = Server::start_with(Program::Redis, &of_primary).unwrap();
    assert_eq!(fix_in(RedisStore::connect(&replica.url()).await), "give the URL of its primary");
}

#[tokio::test]
async fn a_bucket_that_drops_keys_early_is_refused() {
    let cases = [
        (
            "callboard_leases",
            json!({ "max_age": 5_000_000_000_u64 }),
            "set its TTL (max_age) to 15s",
        ),
        (
            "callboard_actors",
            json!({ "max_age": 5_000_000_000_u64 }),
            "set its TTL (max_age) to 0s",
        ),
        ("callboard_actors", json!({ "max_msgs": 9, "discard": "old" }), "discard policy to `new`"),
    ];
    for (bucket, config, fix) in cases {
        let nats = Server::start(Program::Nats).unwrap();
        let bus = NatsBus::connect(&nats.url()).await.unwrap();
        make_bucket(&bus, bucket, config).await;
        assert!(fix_in(JetStreamStore::open(&bus).await).contains(fix));
    }
}

#[tokio::test]
async fn a_replicated_bucket_needs_a_server_on_which_only_one_racing_update_wins() {
    let routes = [(); 3].map(|()| format!("nats://127.0.0.1:{}", free_port().unwrap()));
    let servers = routes.each_ref().map(|route| {
        let all = routes.join(",");
        let settings =
            ["-n", "n{port}", "--cluster_name", "c", "--cluster", route, "--routes", &all];
        Server::start_with(Program::Nats, &settings).unwrap()
    });
    let bus = NatsBus::connect(&servers.each_ref().map(Server::url).join(",")).await.unwrap();
    make_bucket(
        &bus,
        "callboard_leases",
        json!({ "max_age": 15_000_000_000_u64, "num_replicas": 3 }),
    )
    .await;

    let answered = |opened: &Result<_, _>| !matches!(opened, Err(ConnectError::Unreachable { .. }));
    let opened =
        poll(async || Ok(Some(JetStreamStore::open(&bus).await).filter(answered))).await.unwrap();
    if bus.client().is_server_compatible(2, 11, 0) {
        opened.unwrap();
    } else {
        assert!(fix_in(opened).contains("upgrade NATS to 2.11"));
    }
}

#[tokio::test]
async fn a_nats_with_no_jetstream_or_too_small_a_payload_is_refused() {
    let settings = tempfile::NamedTempFile::new().unwrap();
    let accounts = "accounts { plain { users [{user: u, password: p}] } }\nno_auth_user: u";
    std::fs::write(&settings, format!("max_payload: 65536\n{accounts}")).unwrap();
    let nats =
        Server::start_with(Program::Nats, &["-c", settings.path().to_str().unwrap()]).unwrap();
    let bus = NatsBus::connect(&nats.url()).await.unwrap();

    let no_store = JetStreamStore::open(&bus).await.unwrap_err().to_string();
    assert!(no_store.to_lowercase().contains("jetstream"), "{no_store}");
    let cluster = Cluster::new("test", bus, callboard::cluster::store::MemoryStore::default());
    assert_eq!(cluster.node("n").start().await.err(), Some(StartError::BusTooSmall(65536)));
}

#[tokio::test]
async fn deleted_ids_leave_nothing_in_jetstream() {
    let world = World::new(Backend::JetStream).await;
    let bus = NatsBus::connect(&world.nats.url()).await.unwrap();
    let store = JetStreamStore::open(&bus).await.unwrap();
    let stored = async || {
        api(bus.client(), "INFO.KV_callboard_actors", &json!({})).await["state"]["messages"]
            .as_u64()
    };
    let before = stored().await.unwrap();
    for key in (0..100).map(|number| format!("test.kind.{number}")) {
        let version = store.swap(Table::Actors, &key, None, Change::Put("x".into())).await.unwrap();
        store.swap(Table::Actors, &key, version, Change::Delete).await.unwrap().unwrap();
    }
    assert_eq!(stored().await, Some(before));
}
