//! Each way to log in, from a real process with its own environment and the most talkative log.

use std::time::UNIX_EPOCH;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use callboard::cluster::Cluster;
use callboard_servers::{Program, Server, poll};
use nkeys::KeyPair;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::world::{CLUSTER, launch, summon};

const SECRET: &str = "s3cr@t/pass:word";
const SECRET_IN_URL: &str = "s3cr%40t%2Fpass%3Aword";
/// What every spelling of the secret has, and so what no output may have.
const TELLTALE: &str = "s3cr";

struct Trial {
    files: TempDir,
    nats: Server,
    redis: Server,
}

impl Trial {
    fn new(files: TempDir, nats: &[&str], redis: &[&str]) -> Trial {
        let nats = Server::start_with(Program::Nats, nats).unwrap();
        Trial { files, nats, redis: Server::start_with(Program::Redis, redis).unwrap() }
    }

    fn urls(&self, nats_start: &str, redis_start: &str) -> [String; 2] {
        [(nats_start, &self.nats), (redis_start, &self.redis)]
            .map(|(start, server)| format!("{start}127.0.0.1:{}", server.port()))
    }

    /// Gives the node's last words if it could not use both servers.
    async fn log_in(&self, urls: [String; 2], environment: &[(&str, &str)]) -> Result<(), String> {
        let mut node =
            launch(&self.files, "node", &urls, &[environment, &[("LOG", "trace")]].concat());
        // A node that waits out a new store's hold has been let in by both.
        let outcome = poll(async || {
            let has_ended = node.check_running().is_err();
            let is_in = node.errors().contains("the store is new") || !node.lines()?.is_empty();
            Ok((is_in || has_ended).then_some(is_in))
        });
        let (is_in, log) = (outcome.await.unwrap(), node.errors());
        assert!(!log.contains(TELLTALE) && !log.contains("SUA"), "a secret is in the log:\n{log}");
        if is_in { Ok(()) } else { Err(log.lines().last().unwrap().to_owned()) }
    }
}

fn file(directory: &TempDir, name: &str, contents: &str) -> String {
    let path = directory.path().join(name);
    std::fs::write(&path, contents).unwrap();
    path.to_str().unwrap().to_owned()
}

#[tokio::test]
async fn passwords_come_from_the_url_or_the_environment() {
    let user = [
        "--user",
        "default",
        "off",
        "--user",
        "app",
        "on",
        &format!(">{SECRET}"),
        "~callboard:*",
        "+@all",
    ];
    let trial = Trial::new(TempDir::new().unwrap(), &["--user", "app", "--pass", SECRET], &user);
    let [nats, redis] = ["nats", "redis"].map(|scheme| format!("{scheme}://app:{SECRET_IN_URL}@"));
    assert_eq!(trial.log_in(trial.urls(&nats, &redis), &[]).await, Ok(()));

    let environment = [
        ("NATS_USER", "app"),
        ("NATS_PASSWORD", SECRET),
        ("REDIS_USERNAME", "app"),
        ("REDIS_PASSWORD", SECRET),
    ];
    assert_eq!(trial.log_in(trial.urls("", "redis://"), &environment).await, Ok(()));

    let refusals = [
        (trial.urls("nats://app:s3cr-wrong@", &redis), "could not use NATS at 127.0.0.1"),
        (trial.urls(&nats, "redis://app:s3cr-wrong@"), "could not use Redis at 127.0.0.1"),
        (trial.urls("nats://app:s3cr/t@", &redis), "the NATS URL is not usable"),
        (trial.urls(&nats, "redis://app:s3cr/t@"), "the Redis URL is not usable"),
    ];
    for (urls, cause) in refusals {
        let refusal = trial.log_in(urls, &[]).await.unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_token_and_a_lone_password_work_too() {
    let trial =
        Trial::new(TempDir::new().unwrap(), &["--auth", SECRET], &["--requirepass", SECRET]);
    let urls =
        trial.urls(&format!("nats://{SECRET_IN_URL}@"), &format!("redis://:{SECRET_IN_URL}@"));
    assert_eq!(trial.log_in(urls, &[]).await, Ok(()));
    let environment = [("NATS_TOKEN", SECRET), ("REDISCLI_AUTH", SECRET)];
    assert_eq!(trial.log_in(trial.urls("nats://", "redis://"), &environment).await, Ok(()));
}

#[tokio::test]
async fn both_servers_are_reached_over_mutual_tls() {
    let files = TempDir::new().unwrap();
    let key = || rcgen::KeyPair::generate().unwrap();
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "test authority");
    let authority = CertifiedIssuer::self_signed(authority, key()).unwrap();
    let (leaf_key, leaf) = (key(), CertificateParams::new(["127.0.0.1".to_owned()]).unwrap());
    let ca = &file(&files, "ca.pem", &authority.pem());
    let cert = &file(&files, "cert.pem", &leaf.signed_by(&leaf_key, &authority).unwrap().pem());
    let key = &file(&files, "key.pem", &leaf_key.serialize_pem());

    let nats = ["--tlsverify", "--tlscert", cert, "--tlskey", key, "--tlscacert", ca];
    let redis = [
        "--port",
        "0",
        "--tls-port",
        "{port}",
        "--tls-cert-file",
        cert,
        "--tls-key-file",
        key,
        "--tls-ca-cert-file",
        ca,
    ];
    let trial = Trial::new(files, &nats, &redis);
    let environment: [(&str, &str); 6] = [
        ("NATS_CA", ca),
        ("NATS_CERT", cert),
        ("NATS_KEY", key),
        ("REDIS_CA", ca),
        ("REDIS_CERT", cert),
        ("REDIS_KEY", key),
    ];
    let urls = || trial.urls("tls://", "rediss://");
    assert_eq!(trial.log_in(urls(), &environment).await, Ok(()));
    for (left_out, server) in
        [("NATS_CA", "NATS"), ("REDIS_CA", "Redis"), ("NATS_KEY", "NATS_KEY is not set")]
    {
        let rest: Vec<_> = environment.into_iter().filter(|(name, _)| *name != left_out).collect();
        let refusal = trial.log_in(urls(), &rest).await.unwrap_err();
        assert!(refusal.contains(server), "{refusal}");
    }
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, mut claims: Value) -> String {
    claims["version"] = json!(2);
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    let header = json!({ "typ": "JWT", "alg": "ed25519-nkey" });
    let body = json!({ "iss": issuer.public_key(), "sub": subject.public_key(), "iat": now, "nats": claims });
    let signed = [header, body].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[tokio::test]
async fn a_nats_credentials_file_works_however_it_was_saved() {
    let files = TempDir::new().unwrap();
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let [account, system] = [KeyPair::new_account(), KeyPair::new_account()];
    let limits = json!({ "subs": -1, "data": -1, "payload": -1, "conn": -1, "wildcards": true });
    let [account_entry, system_entry] = [&account, &system].map(|account| {
        let token = jwt(&operator, account, json!({ "type": "account", "limits": limits }));
        format!("{}: {token}", account.public_key())
    });
    let settings = format!(
        "operator: {}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload: {{\n{account_entry}\n{system_entry}\n}}",
        jwt(&operator, &operator, json!({ "type": "operator" })),
        system.public_key(),
    );
    let settings = file(&files, "nats.conf", &settings);
    let credentials = format!(
        "-----BEGIN NATS USER JWT-----\n{}\n------END NATS USER JWT------\n\n\
         -----BEGIN USER NKEY SEED-----\n{}\n------END USER NKEY SEED------\n",
        jwt(&account, &user, json!({ "type": "user", "subs": -1, "data": -1, "payload": -1 })),
        user.seed().unwrap(),
    );
    let trial = Trial::new(files, &["-c", &settings], &[]);
    let log_in_with = async |contents: &str| {
        let path = file(&trial.files, "user.creds", contents);
        trial.log_in(trial.urls("nats://", "redis://"), &[("NATS_CREDS", &path)]).await
    };

    assert_eq!(log_in_with(&credentials).await, Ok(()));
    assert_eq!(
        log_in_with(&format!("\u{feff}{}", credentials.replace('\n', "\r\n"))).await,
        Ok(())
    );
    assert!(
        log_in_with(&user.seed().unwrap()).await.unwrap_err().contains("NATS_CREDS is not usable")
    );
    assert!(trial.log_in(trial.urls("nats://", "redis://"), &[]).await.is_err());
}

#[tokio::test]
async fn the_permissions_in_the_manual_are_enough() {
    let manual = include_str!("../../../../docs/deployment.md").replace(".shop.", ".test.");
    let blocks = manual.split("```text").skip(1).map(|rest| rest.split("```").next().unwrap());
    let rules: Vec<_> = blocks.map(|block| block.split_once("subscribe:").unwrap()).collect();
    let subjects = |rule: &str| {
        rule.split('"').skip(1).step_by(2).map(|it| format!("{it:?},")).collect::<String>()
    };
    let publish: String = rules.iter().map(|(publish, _)| subjects(publish)).collect();
    let subscribe: String = rules.iter().map(|(_, subscribe)| subjects(subscribe)).collect();
    let files = TempDir::new().unwrap();
    let user = format!(
        "user: u, password: p, permissions: {{ publish: [{publish}], subscribe: [{subscribe}] }}"
    );
    let settings = file(&files, "nats.conf", &format!("authorization {{ users: [{{ {user} }}] }}"));
    let nats = Server::start_with(Program::Nats, &["-c", &settings]).unwrap();
    let rights = "~callboard:{test}:* +info +script|load +evalsha +time +@hash";
    let rights = format!("--user default off --user u on >p {rights}");
    let redis = Server::start_with(Program::Redis, &rights.split(' ').collect::<Vec<_>>()).unwrap();
    let [nats_url, redis_url] = [&nats, &redis].map(|server| server.url().replace("//", "//u:p@"));

    // Neither store is vouched for, so this also shows that a first start waits out the hold.
    let uses = async |name: &str, urls: Vec<String>| {
        let mut host = launch(&files, name, &urls, &[("LOG", "warn")]);
        host.line_after("serving").await.unwrap();
        let cluster = Cluster::connect(CLUSTER, &urls[0], urls.get(1).map(String::as_str)).await;
        let caller = cluster.unwrap().node("caller").start().await.unwrap();
        summon(&caller, name).await;
        host.stop().await.unwrap();
        assert!(host.errors().contains("the store is new") && !host.errors().contains("iolation"));
    };
    tokio::join!(
        uses("jetstream", vec![nats_url.clone()]),
        uses("redis", vec![nats_url, redis_url])
    );
}
