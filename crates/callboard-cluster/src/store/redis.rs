use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ClientTlsConfig, ConnectionAddr, FromRedisValue, InfoDict,
    IntoConnectionInfo, Script, TlsCertificates, ToRedisArgs,
};
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::{Change, Record, Store, StoreError, Table};
use crate::ConnectError;
use crate::connect::{bad_url, file_in, variable, variable_pair};
use crate::limits::{LEASE, STORE_TIMEOUT};

static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("redis.lua")));

/// Just short of the node's own timeout, so that a dead connection is noticed here and replaced.
const TIMEOUT: Duration = STORE_TIMEOUT.saturating_sub(Duration::from_millis(200));

/// A store on one Redis primary. It reconnects for as long as it lives. Clones share it.
///
/// Each cluster has three hashes, `callboard:{NAME}:leases`, `:actors` and `:meta`.
#[derive(Clone)]
pub struct RedisStore(Arc<Shared>);

struct Shared {
    client: Client,
    /// Replaced when a call on it fails.
    connection: Mutex<Arc<OnceCell<Connection>>>,
    /// The clusters whose data this client has seen, and so would miss.
    seen: Mutex<BTreeSet<String>>,
}

struct Connection {
    redis: MultiplexedConnection,
    /// Changes with each start of the server.
    server: String,
    /// Until then, a cluster with no data may have had some less than a lease ago.
    doubtful_until: Instant,
}

impl RedisStore {
    /// Connects to a `redis://` or `rediss://` URL, and refuses a server that could evict keys.
    ///
    /// The URL may hold `user:password@` and a database. The environment may hold `REDIS_USERNAME`,
    /// `REDIS_PASSWORD` or `REDISCLI_AUTH`, and the paths `REDIS_CA`, `REDIS_CERT` and `REDIS_KEY`.
    pub async fn connect(url: &str) -> Result<Self, ConnectError> {
        Self::connect_with(client_from_environment(url)?).await
    }

    /// Connects with a client that is already set up.
    pub async fn connect_with(client: Client) -> Result<Self, ConnectError> {
        let connection = Mutex::new(Arc::new(OnceCell::from(Connection::open(&client).await?)));
        Ok(RedisStore(Arc::new(Shared { client, connection, seen: Mutex::default() })))
    }

    /// Says that `cluster` has never run on this server, so that its first nodes need not wait.
    ///
    /// A server that has just started and has no data looks like one that has just lost it, so nodes
    /// otherwise let one lease period pass. Call this only on a server that you have just made.
    pub async fn vouch_new(&self, cluster: &str) -> Result<(), StoreError> {
        let vouched =
            self.run(("held_for", Some(Duration::ZERO)), Table::Actors, cluster, NOTHING).await;
        vouched.map(|_: u64| ())
    }

    async fn call<T: FromRedisValue>(
        &self,
        call: &str,
        table: Table,
        key: &str,
        more: impl ToRedisArgs,
    ) -> Result<T, StoreError> {
        self.run((call, None), table, key, more).await
    }

    async fn run<T: FromRedisValue>(
        &self,
        (call, hold_if_empty): (&str, Option<Duration>),
        table: Table,
        key: &str,
        more: impl ToRedisArgs,
    ) -> Result<T, StoreError> {
        let current = Arc::clone(&self.0.connection.lock());
        let connection = current.get_or_try_init(|| Connection::open(&self.0.client)).await?;
        let cluster = key.split('.').next().unwrap_or(key);
        let was_seen = self.0.seen.lock().contains(cluster);
        let doubt = if was_seen { LEASE } else { connection.doubtful_until - Instant::now() };

        let table = if table == Table::Leases { "leases" } else { "actors" };
        let mut script = SCRIPT.prepare_invoke();
        script
            .key([table, "meta"].map(|name| format!("callboard:{{{cluster}}}:{name}")).as_slice());
        script.arg((
            call,
            &connection.server,
            micros(hold_if_empty.unwrap_or(doubt)),
            micros(LEASE),
            key,
        ));
        let answer = script.arg(more).invoke_async(&mut connection.redis.clone()).await;
        match &answer {
            Ok(_) if !was_seen => drop(self.0.seen.lock().insert(cluster.to_owned())),
            // Anything but the script's own refusal may mean that another server is the primary now.
            Err(error) if error.code() != Some("ERR") => {
                let mut latest = self.0.connection.lock();
                if Arc::ptr_eq(&latest, &current) {
                    *latest = Arc::default();
                }
            }
            _ => {}
        }
        answer.map_err(|error| ConnectError::unreachable(server(&self.0.client), error).into())
    }
}

#[async_trait]
impl Store for RedisStore {
    async fn read(&self, table: Table, key: &str) -> Result<Option<Record>, StoreError> {
        let entry: Option<(u64, Vec<u8>)> = self.call("read", table, key, NOTHING).await?;
        Ok(entry.map(|(version, value)| Record { version, value: value.into() }))
    }

    async fn list(&self, table: Table, prefix: &str) -> Result<Vec<(String, Record)>, StoreError> {
        let (mut records, mut cursor) = (BTreeMap::new(), 0_u64);
        loop {
            let page: Vec<(String, u64, Vec<u8>)>;
            (cursor, page) = self.call("list", table, prefix, cursor).await?;
            for (key, version, value) in page {
                records.insert(key, Record { version, value: value.into() });
            }
            if cursor == 0 {
                return Ok(records.into_iter().collect());
            }
        }
    }

    async fn swap(
        &self,
        table: Table,
        key: &str,
        expected: Option<u64>,
        change: Change,
    ) -> Result<Option<u64>, StoreError> {
        let expected = expected.map(|version| version.to_string()).unwrap_or_default();
        match change {
            Change::Put(value) => self.call("put", table, key, (expected, &*value)).await,
            Change::Lease(value, term) => {
                self.call("lease", table, key, (expected, &*value, micros(term))).await
            }
            Change::Delete => self.call("delete", table, key, expected).await,
        }
    }

    async fn is_holding(&self, prefix: &str) -> Result<bool, StoreError> {
        Ok(self.call::<u64>("held_for", Table::Actors, prefix, NOTHING).await? > 0)
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&server(&self.0.client))
    }
}

impl Connection {
    async fn open(client: &Client) -> Result<Self, ConnectError> {
        let unreachable = |error| ConnectError::unreachable(server(client), error);
        let patience = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        let mut redis = client
            .get_multiplexed_async_connection_with_config(&patience)
            .await
            .map_err(unreachable)?;
        let info: InfoDict =
            redis::cmd("INFO").arg("all").query_async(&mut redis).await.map_err(unreachable)?;
        let setting = |name| info.get::<String>(name).unwrap_or_default();

        let policy = setting("maxmemory_policy");
        if policy != "noeviction" {
            let problem = format_args!("Redis may evict keys (its maxmemory-policy is `{policy}`)");
            return Err(ConnectError::unsafe_store(problem, "set `maxmemory-policy noeviction`"));
        }
        if setting("role") != "master" {
            return Err(ConnectError::unsafe_store(
                "this Redis is a replica",
                "give the URL of its primary",
            ));
        }
        if setting("cluster_enabled") == "1" {
            return Err(ConnectError::unreachable(
                server(client),
                "it is in cluster mode; use one primary",
            ));
        }
        // The uptime is in whole seconds, and may be up to one too many.
        let uptime = Duration::from_secs(
            info.get::<u64>("uptime_in_seconds").unwrap_or(0).saturating_sub(1),
        );
        let was_flushed =
            ["cmdstat_flushall", "cmdstat_flushdb"].iter().any(|it| info.contains_key(it));
        let doubt = if was_flushed { LEASE } else { LEASE.saturating_sub(uptime) };
        Ok(Connection { redis, server: setting("run_id"), doubtful_until: Instant::now() + doubt })
    }
}

const NOTHING: &[u8; 0] = &[];

fn micros(time: Duration) -> u64 {
    time.as_micros().try_into().unwrap_or(u64::MAX)
}

fn server(client: &Client) -> String {
    format!("Redis at {}", client.get_connection_info().addr())
}

fn client_from_environment(url: &str) -> Result<Client, ConnectError> {
    let invalid = |_| bad_url("the Redis URL", "redis://user:password@host:6379/0");
    let info = url.trim().into_connection_info().map_err(invalid)?;
    let mut login = info.redis_settings().clone();
    if let Some(user) = variable("REDIS_USERNAME").filter(|_| login.username().is_none()) {
        login = login.set_username(user);
    }
    let password = variable("REDIS_PASSWORD").or_else(|| variable("REDISCLI_AUTH"));
    if let Some(password) = password.filter(|_| login.password().is_none()) {
        login = login.set_password(password);
    }
    let info = info.set_redis_settings(login);
    if !matches!(info.addr(), ConnectionAddr::TcpTls { .. }) {
        return Client::open(info).map_err(invalid);
    }

    variable_pair(["REDIS_CERT", "REDIS_KEY"])?;
    let identity = file_in("REDIS_CERT")?.zip(file_in("REDIS_KEY")?);
    let client_tls =
        identity.map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key });
    let certificates = TlsCertificates { client_tls, root_cert: file_in("REDIS_CA")? };
    Client::build_with_tls(info, certificates)
        .map_err(|error| ConnectError::setting("REDIS_CA, REDIS_CERT or REDIS_KEY", error))
}
