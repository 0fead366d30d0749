//! The `callboard` commands that talk to a server, each as a whole process.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use callboard::cluster::Cluster;
use callboard::cluster::bus::{Bus, BusMessage, MemoryBus, NatsBus};
use callboard::cluster::store::RedisStore;
use callboard_servers::{Program, Server, poll};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cluster::{Store, create, two_nodes};
use crate::time_each;

/// `verify --watch` gets a channel for this many messages.
const PER_CHANNEL: usize = 50;

/// A command that is killed when this is dropped.
struct Running(Child, Lines<BufReader<ChildStdout>>);

impl Running {
    fn start(command: &mut Command) -> Running {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Running(child, lines)
    }

    fn until_line(&mut self, start: &str) {
        assert!(self.1.any(|line| line.unwrap().starts_with(start)), "it never said `{start}`");
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn callboard(words: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap().with_file_name("callboard"));
    command.env_clear().args(words.split(' '));
    command
}

/// Gives what it printed.
fn succeed(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    String::from_utf8(output.stdout).unwrap()
}

/// A NATS server, and a folder with a contract for it.
struct Deployment(Server, TempDir);

impl Deployment {
    fn of(contract: &str) -> Deployment {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("contract.yaml"), contract).unwrap();
        Deployment(Server::start(Program::Nats).unwrap(), folder)
    }

    fn command(&self, name: &str) -> Command {
        let mut command = callboard(&format!("{name} contract.yaml --nats {}", self.0.url()));
        command.current_dir(&self.1);
        command
    }
}

/// A contract in which each interaction has two channels to itself, and perhaps a stream.
fn interactions(count: usize, are_stored: bool) -> String {
    let each = |entry: &str| -> String {
        (0..count).map(|number| entry.replace('%', &number.to_string())).collect()
    };
    let channels = each(
        "  job%:\n    address: work%.job.{peer}\n    parameters: { peer: {} }\n    \
         messages: { job: { payload: { type: object } } }\n  \
         done%:\n    address: work%.done.{coordinator}.{peer}.{ticket}\n    \
         parameters: { coordinator: {}, peer: {}, ticket: {} }\n    \
         messages: { done: { payload: { type: object }, examples: [{ payload: {} }] } }\n",
    );
    let operations = each(
        "  send%: { action: send, channel: { $ref: '#/channels/job%' } }\n  \
         read%: { action: receive, channel: { $ref: '#/channels/done%' } }\n",
    );
    let stream =
        "    WORK%: { subjects: [work%.>], retention: limits, storage: file, maxAge: 1h }\n";
    let (streams, delivery) = match are_stored {
        true => (format!("  streams:\n{}", each(stream)), ", delivery: { stream: WORK% }"),
        false => (String::new(), ""),
    };
    let interactions = each(&format!(
        "    work%: {{ request: send%, result: read%, audience: {{ peers: [ana, ben] }}, \
         complete: all-successful, deadline: 1m{delivery} }}\n"
    ));
    format!(
        "asyncapi: 3.1.0\ninfo: {{ title: Many, version: 1.0.0 }}\nchannels:\n{channels}\
         operations:\n{operations}x-interactions:\n  profile: 1\n{streams}  interactions:\n{interactions}"
    )
}

pub async fn provision(streams: usize) -> Duration {
    let deployment = Deployment::of(&interactions(streams, true));
    let provision = async {
        // Each stream with its two consumers, and the journal.
        assert_eq!(succeed(&mut deployment.command("provision")).lines().count(), 3 * streams + 1);
    };
    time_each(streams, provision).await
}

pub async fn verify(streams: usize) -> Duration {
    let deployment = Deployment::of(&interactions(streams, true));
    succeed(&mut deployment.command("provision"));
    let verify = async { assert_eq!(succeed(&mut deployment.command("verify")), "no drift\n") };
    time_each(streams, verify).await
}

/// The last message on each channel breaks the contract, which shows that the others were read.
pub async fn watch(messages: usize) -> Duration {
    let channels = messages / PER_CHANNEL;
    let deployment = Deployment::of(&interactions(channels, false));
    let bus = NatsBus::connect(&deployment.0.url()).await.unwrap();
    let watching = async {
        let mut watch = Running::start(deployment.command("verify").args(["--watch", "1h"]));
        watch.until_line("watching");
        for number in 0..messages {
            let payload = if number < messages - channels { "{}" } else { "[]" };
            let subject = format!("work{}.done.main.ana.ticket", number % channels);
            bus.publish(BusMessage::new(subject, payload)).await.unwrap();
        }
        (0..channels).for_each(|_| watch.until_line("violation"));
    };
    time_each(messages, watching).await
}

pub async fn mock(count: usize) -> Duration {
    let deployment = Deployment::of(&interactions(count, false));
    time_each(count, async { Running::start(&mut deployment.command("mock")).until_line("ready") })
        .await
}

/// One scatter-gather, which `mock` answers.
pub async fn run(branches: usize) -> Duration {
    let deployment = Deployment::of(include_str!("../../../contracts/patterns.yaml"));
    let items: Vec<_> = (0..branches).map(|id| json!({ "id": id.to_string() })).collect();
    let directory = json!({ "groups": { "docs": ["ana", "ben", "cho"] } });
    for (name, value) in [("batch.json", json!({ "items": items })), ("directory.json", directory)]
    {
        fs::write(deployment.1.path().join(name), value.to_string()).unwrap();
    }
    let mut mock = Running::start(deployment.command("mock").arg("total"));
    mock.until_line("ready");
    let words = "total --input team=docs --payload @batch.json --directory directory.json";
    let run = async {
        let outcome = succeed(deployment.command("run").args(words.split(' ')));
        assert_eq!(outcome.parse::<Value>().unwrap()["value"], 3 * branches);
    };
    time_each(branches, run).await
}

fn cluster(words: &str, store: &Server) -> String {
    let url = store.url();
    let (scheme, _) = url.split_once(':').unwrap();
    succeed(&mut callboard(&format!("cluster {words} --cluster timings --{scheme} {url}")))
}

async fn time_listing(words: &str, store: &Server, rows: usize) -> Duration {
    time_each(rows, async { assert_eq!(cluster(words, store).lines().count(), rows + 1) }).await
}

pub async fn nodes(count: usize) -> Duration {
    let server = Server::start(Program::Redis).unwrap();
    let store = RedisStore::connect(&server.url()).await.unwrap();
    store.vouch_new("timings").await.unwrap();
    let cluster = Cluster::new("timings", MemoryBus::default(), store);
    for number in 0..count {
        cluster.node(&format!("node{number}")).start().await.unwrap();
    }
    time_listing("nodes", &server, count).await
}

pub async fn actors(store: Store, ids: usize) -> Duration {
    let (caller, _host, servers) = &two_nodes(store).await;
    create(caller, ids).await;
    time_listing("actors", servers.last().unwrap(), ids).await
}

pub async fn release(store: Store, ids: usize) -> Duration {
    let (caller, host, servers) = &two_nodes(store).await;
    create(caller, ids).await;
    host.fence();
    let store = servers.last().unwrap();
    poll(async || Ok((!cluster("nodes", store).contains("host")).then_some(()))).await.unwrap();
    time_listing("release --lost", store, ids).await
}
