//! Servers, host processes and a caller, with the diary that the hosts share.

use std::collections::BTreeMap;
use std::process::Command;

use callboard::cluster::bus::NatsBus;
use callboard::cluster::store::{JetStreamStore, RedisStore, redis_client};
use callboard::prelude::*;
use callboard_servers::{Process, Program, Server, poll};
use real_servers::{Who, Witness};
use tempfile::TempDir;

pub const CLUSTER: &str = "test";

#[derive(Clone, Copy, PartialEq)]
pub enum Backend {
    Redis,
    JetStream,
}

pub struct World {
    pub nats: Server,
    redis: Option<Server>,
    directory: TempDir,
    started: usize,
}

impl World {
    pub async fn new(backend: Backend) -> World {
        World::with_redis_settings(backend, &[]).await
    }

    pub async fn with_redis_settings(backend: Backend, settings: &[&str]) -> World {
        let nats = Server::start(Program::Nats).unwrap();
        let redis = (backend == Backend::Redis)
            .then(|| Server::start_with(Program::Redis, settings).unwrap());
        match &redis {
            Some(redis) => {
                RedisStore::connect(&redis.url()).await.unwrap().vouch_new(CLUSTER).await.unwrap()
            }
            None => JetStreamStore::vouch_new(&NatsBus::connect(&nats.url()).await.unwrap())
                .await
                .unwrap(),
        }
        World { nats, redis, directory: TempDir::new().unwrap(), started: 0 }
    }

    pub fn redis(&mut self) -> &mut Server {
        self.redis.as_mut().unwrap()
    }

    pub async fn cluster(&self, name: &str) -> Cluster {
        let redis = self.redis.as_ref().map(Server::url);
        Cluster::connect(name, &self.nats.url(), redis.as_deref()).await.unwrap()
    }

    /// A node in the test's own process, which hosts nothing.
    pub async fn caller(&self) -> Node {
        self.cluster(CLUSTER).await.node("caller").start().await.unwrap()
    }

    pub async fn host(&mut self) -> Process {
        let urls: Vec<_> = [&self.nats].into_iter().chain(&self.redis).map(Server::url).collect();
        let mut host = self.launch(&urls, &[("LOG", "warn"), ("ACCOUNTS", "yes")]);
        host.line_after("serving").await.unwrap();
        host
    }

    pub fn launch(&mut self, urls: &[String], environment: &[(&str, &str)]) -> Process {
        self.started += 1;
        launch(&self.directory, &format!("host-{}", self.started), urls, environment)
    }

    /// What each life of `key` has written, in the order of the file.
    pub fn diary(&self, key: &str) -> Vec<(u64, String)> {
        let text = std::fs::read_to_string(self.directory.path().join("diary")).unwrap();
        let lines = text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
        let entries =
            lines.filter_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.split_once(' '));
        entries.map(|(life, what)| (life.parse().unwrap(), what.to_owned())).collect()
    }

    pub fn notes(&self, key: &str) -> Vec<u64> {
        self.diary(key).into_iter().filter_map(|(_, what)| what.parse().ok()).collect()
    }

    /// Waits for a life of `key` to have had many turns. Returns how many lives it has had, and how
    /// many turns an earlier life had after a later one's first.
    pub async fn lives_and_overlap(&self, key: &str, latest: u64) -> (usize, usize) {
        let turns = |life| self.diary(key).iter().filter(|(of, _)| *of == life).count();
        let before = turns(latest);
        poll(async || Ok((turns(latest) >= before + 25).then_some(()))).await.unwrap();

        let (mut order, mut overlap) = (BTreeMap::new(), 0);
        for (life, _) in self.diary(key) {
            let newest = order.len();
            overlap += usize::from(*order.entry(life).or_insert(newest) + 1 < order.len());
        }
        (order.len(), overlap)
    }
}

pub fn launch(
    directory: &TempDir,
    name: &str,
    urls: &[String],
    environment: &[(&str, &str)],
) -> Process {
    let mut command = Command::new(env!("CARGO_BIN_EXE_real-servers"));
    command.env_clear().envs(environment.iter().copied());
    command.arg(CLUSTER).arg(directory.path().join("diary")).args(urls);
    Process::start(name, &mut command, directory.path()).unwrap()
}

/// Creates a witness if need be, and returns its id and incarnation.
pub async fn summon(caller: &Node, key: &str) -> (Id<Witness>, u64) {
    let id = Witness::id(key);
    let incarnation = caller.get_or_create(&id, ()).await.unwrap().actor.incarnation();
    assert_eq!(caller.ask(&id, Who).await.unwrap().1, incarnation);
    (id, incarnation)
}

pub async fn redis_command(server: &Server, words: &[&str]) {
    let client = redis_client::Client::open(server.url()).unwrap();
    let mut connection = client.get_multiplexed_async_connection().await.unwrap();
    redis_client::cmd(words[0]).arg(&words[1..]).exec_async(&mut connection).await.unwrap();
}

/// One test for each back end, in a module named after the function.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn redis() {
                super::$test(crate::world::Backend::Redis).await;
            }

            #[tokio::test]
            async fn jetstream() {
                super::$test(crate::world::Backend::JetStream).await;
            }
        }
    )*};
}
pub(crate) use on_both_stores;
