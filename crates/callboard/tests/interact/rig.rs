//! A contract on a broker, with peers that a test can steer.

use std::time::Duration;

use callboard::cluster::bus::{BusMessage, NatsBus};
use callboard::contract::Contract;
use callboard::interact::{
    Allowed, Broker, Coordinator, CoordinatorBuilder, Directory, Interact, Job, JobError, Outcome,
    Serving,
};
use callboard::prelude::{message, request};
use callboard_servers::{Program, Server};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::sync::{mpsc, oneshot};

pub const CONTRACT: &str = include_str!("contract.yaml");

#[message]
#[request(Answer)]
pub struct Work {
    pub id: String,
}

#[message]
pub struct Answer {
    pub n: i64,
}

pub fn call(name: &str, id: &str) -> Interact {
    Interact::new(name).payload(Work { id: id.to_owned() })
}

pub async fn in_time<T>(scenario: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(90), scenario).await.expect("the scenario hung")
}

/// Each branch as `peer:state`.
pub fn states(outcome: &Outcome) -> String {
    let each = outcome.branches.iter().map(|it| format!("{}:{}", it.peer, it.state));
    each.collect::<Vec<_>>().join(" ")
}

/// The status, and the reason if there is one.
pub fn ending(outcome: &Outcome) -> String {
    let reason = outcome.reason.map(|it| format!(" {it}")).unwrap_or_default();
    format!("{}{reason}", outcome.status)
}

pub fn header<'a>(message: &'a BusMessage, name: &str) -> &'a str {
    &message.headers.iter().find(|it| it.0 == name).expect("the header is there").1
}

pub struct Rig {
    pub contract: Contract,
    pub broker: Broker,
    pub server: Option<Server>,
}

/// A peer whose jobs wait until the test answers them.
pub struct Puppet {
    jobs: mpsc::UnboundedReceiver<Held>,
    _serving: Serving,
}

pub struct Held {
    pub job: Job<Work>,
    pub answer: oneshot::Sender<Result<Answer, JobError>>,
}

impl Puppet {
    pub async fn next(&mut self) -> Held {
        self.jobs.recv().await.unwrap()
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty()
    }
}

impl Held {
    pub fn reply(self, n: i64) {
        self.answer.send(Ok(Answer { n })).unwrap();
    }

    pub fn fail(self, error: JobError) {
        self.answer.send(Err(error)).unwrap();
    }
}

impl Rig {
    fn new(broker: Broker, server: Option<Server>) -> Rig {
        Rig { contract: Contract::parse("contract.yaml", CONTRACT).unwrap(), broker, server }
    }

    pub fn embedded() -> Rig {
        Rig::new(Broker::embedded(), None)
    }

    pub async fn connected_to(url: &str) -> Rig {
        Rig::new(Broker::new(NatsBus::connect(url).await.unwrap()), None)
    }

    pub async fn unprovisioned() -> Rig {
        let server = Server::start(Program::Nats).unwrap();
        let rig = Rig::connected_to(&server.url()).await;
        Rig { server: Some(server), ..rig }
    }

    pub async fn on_nats() -> Rig {
        let rig = Rig::unprovisioned().await;
        assert_eq!(rig.broker.provision(&rig.contract).await.unwrap().drift, []);
        rig
    }

    /// The same, with the first `old` in its contract made `new`.
    #[track_caller]
    pub fn edited(self, old: &str, new: &str) -> Rig {
        assert!(CONTRACT.contains(old), "no `{old}`");
        Rig {
            contract: Contract::parse("edited.yaml", CONTRACT.replacen(old, new, 1)).unwrap(),
            ..self
        }
    }

    pub fn url(&self) -> String {
        self.server.as_ref().unwrap().url()
    }

    /// Every port is supplied. `rights` denies the peer `dev` and the caller `mal`.
    pub fn builder(&self) -> CoordinatorBuilder {
        let mut directory =
            Directory::default().group("docs", ["ana", "ben", "cho", "dev"]).group("solo", ["ana"]);
        let admins = Allowed { callers: ["root".to_owned()].into(), ..Allowed::default() };
        directory.policies.insert("admins".to_owned(), admins);
        (self.broker.coordinator(&self.contract).named("main").directory(directory))
            .policy("rights", async |it| {
                Ok(it.peer.as_deref() != Some("dev") && it.caller.as_deref() != Some("mal"))
            })
            .selector("picker", async |mut it| Ok(it.candidates.pop().unwrap()))
            .reducer("product", async |all: Vec<Answer>| {
                Ok(all.iter().map(|it| it.n).product::<i64>())
            })
    }

    pub async fn coordinator(&self) -> Coordinator {
        self.builder().start().await.unwrap()
    }

    pub async fn answering(&self, peer: &str, interaction: &str, n: i64) -> Serving {
        let answer = move |_: Job<Work>| async move { Ok(Answer { n }) };
        self.broker.peer(&self.contract, peer).serve(interaction, answer).await.unwrap()
    }

    pub async fn puppet(&self, peer: &str, interaction: &str) -> Puppet {
        let (held, jobs) = mpsc::unbounded_channel();
        let hold = move |job: Job<Work>| {
            let (answer, answered) = oneshot::channel();
            _ = held.send(Held { job, answer });
            async { answered.await? }
        };
        let _serving =
            self.broker.peer(&self.contract, peer).serve(interaction, hold).await.unwrap();
        Puppet { jobs, _serving }
    }

    pub async fn tap(&self, filter: &str) -> BoxStream<'static, BusMessage> {
        self.broker.bus().subscribe(filter).await.unwrap()
    }

    pub async fn publish(&self, subject: &str, payload: &'static str) {
        self.broker.bus().publish(BusMessage::new(subject, payload)).await.unwrap();
    }

    /// Calls the JetStream API.
    pub async fn api(&self, call: &str, body: serde_json::Value) -> serde_json::Value {
        let mut answers = self.tap("_INBOX.test").await;
        let request = BusMessage::new(format!("$JS.API.{call}"), body.to_string());
        let request = BusMessage { reply: Some("_INBOX.test".to_owned()), ..request };
        self.broker.bus().publish(request).await.unwrap();
        let answer: serde_json::Value =
            serde_json::from_slice(&answers.next().await.unwrap().payload).unwrap();
        assert!(answer["error"].is_null(), "{answer}");
        answer
    }
}
