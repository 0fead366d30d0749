//! What every store does.

use std::time::Duration;

use callboard::cluster::bus::NatsBus;
use callboard::cluster::store::Table::{Actors, Leases};
use callboard::cluster::store::{Change, JetStreamStore, MemoryStore, Record, RedisStore, Store};
use callboard_servers::poll;
use futures_util::future::join_all;
use tokio::time::Instant;

use crate::world::{Backend, World};

macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[tokio::test(start_paused = true)]
            async fn memory() {
                $test(MemoryStore::default()).await;
            }

            #[tokio::test]
            async fn redis() {
                let mut world = World::new(Backend::Redis).await;
                $test(RedisStore::connect(&world.redis().url()).await.unwrap()).await;
            }

            #[tokio::test]
            async fn jetstream() {
                let world = World::new(Backend::JetStream).await;
                let bus = NatsBus::connect(&world.nats.url()).await.unwrap();
                $test(JetStreamStore::open(&bus).await.unwrap()).await;
            }
        }
    )*};
}

on_every_store!(
    a_change_needs_the_current_version_and_versions_only_grow,
    of_racing_changes_one_wins,
    a_listing_has_all_of_its_prefix_and_table_and_nothing_else,
    a_lease_ends_a_term_after_its_renewal_and_cannot_be_revived,
);

const KEY: &str = "test.a-B_1.z";
const TERM: Duration = Duration::from_secs(15);

fn put(value: &[u8]) -> Change {
    Change::Put(value.to_vec().into())
}

async fn a_change_needs_the_current_version_and_versions_only_grow(store: impl Store) {
    let swap = async |expected, change| store.swap(Actors, KEY, expected, change).await.unwrap();
    let bytes = b"1 0 \x00\xff\r\n any bytes";
    assert_eq!(store.is_holding("test.").await, Ok(false));
    assert_eq!(store.read(Actors, KEY).await, Ok(None));
    assert_eq!(swap(Some(1), put(b"")).await, None);

    let first = swap(None, put(bytes)).await.unwrap();
    assert_eq!(swap(None, put(b"")).await, None);
    assert_eq!(
        store.read(Actors, KEY).await,
        Ok(Some(Record { version: first, value: bytes[..].into() }))
    );

    let second = swap(Some(first), put(b"")).await.unwrap();
    assert_eq!(
        store.read(Actors, KEY).await,
        Ok(Some(Record { version: second, value: "".into() }))
    );
    assert_eq!(swap(Some(first), Change::Delete).await, None);
    assert!(swap(Some(second), Change::Delete).await.is_some());
    assert_eq!(store.read(Actors, KEY).await, Ok(None));
    assert_eq!(swap(Some(second), put(b"")).await, None);

    let third = swap(None, put(b"")).await.unwrap();
    assert!(first < second && second < third);
}

async fn of_racing_changes_one_wins(store: impl Store) {
    let mut version = None;
    for round in 0..30 {
        let change = if round % 3 == 2 { Change::Delete } else { put(b"mine") };
        let racers = (0..20).map(|_| store.swap(Actors, KEY, version, change.clone()));
        let winners: Vec<_> =
            join_all(racers).await.into_iter().filter_map(Result::unwrap).collect();
        assert_eq!(winners.len(), 1, "round {round}");
        version = (change != Change::Delete).then_some(winners[0]);
    }
}

async fn a_listing_has_all_of_its_prefix_and_table_and_nothing_else(store: impl Store) {
    let mut expected = Vec::new();
    for number in 0..2500 {
        let key = format!("test.kind.{number:04}");
        let version = store.swap(Actors, &key, None, put(key.as_bytes())).await.unwrap().unwrap();
        if number % 100 == 0 {
            store.swap(Actors, &key, Some(version), Change::Delete).await.unwrap().unwrap();
        } else {
            expected.push((key.clone(), Record { version, value: key.into() }));
        }
    }
    store.swap(Actors, "test.kinder.1", None, put(b"")).await.unwrap().unwrap();
    store.swap(Leases, "test.kind.1", None, Change::Lease("".into(), TERM)).await.unwrap().unwrap();
    assert!(store.list(Actors, "test.kind.").await.unwrap() == expected);
    assert_eq!(store.list(Actors, "other.").await, Ok(Vec::new()));
}

async fn a_lease_ends_a_term_after_its_renewal_and_cannot_be_revived(store: impl Store) {
    let lease = async |key, version| {
        store.swap(Leases, key, version, Change::Lease("alive".into(), TERM)).await.unwrap()
    };
    let listed = async || store.list(Leases, "test.").await.unwrap();
    let (granted, lapsing) = (Instant::now(), lease("test.lapsing", None).await);
    let mut renewed = lease("test.renewed", None).await;
    let lapsed = poll(async || {
        renewed = Some(lease("test.renewed", renewed).await.unwrap());
        Ok((listed().await.len() == 1).then(Instant::now))
    });
    assert!(lapsed.await.unwrap() - granted >= TERM);

    assert_eq!(listed().await[0].0, "test.renewed");
    assert_eq!(store.read(Leases, "test.lapsing").await, Ok(None));
    assert_eq!(lease("test.lapsing", lapsing).await, None);
}
