//! ractor_cluster over its own TCP link. Its registry is global, so its second node is a process.

use std::net::Ipv4Addr;
use std::process::Command;

use callboard_servers::{Process, free_port, poll};
use futures_util::future::join_all;
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use ractor_cluster::{NodeServer, NodeServerMessage, RactorClusterMessage};

use crate::Workload;
use crate::payload::{Payload, SIZE};

pub const SINK: &str = "ractor_cluster_sink";

#[derive(RactorClusterMessage)]
enum Message {
    Add(Vec<u8>),
    #[rpc]
    Echo(Vec<u8>, RpcReplyPort<Vec<u8>>),
    #[rpc]
    Take(RpcReplyPort<u64>),
}

struct Sink(Payload);

impl Actor for Sink {
    type Msg = Message;
    type State = u64;
    type Arguments = ();

    async fn pre_start(&self, me: ActorRef<Message>, (): ()) -> Result<u64, ActorProcessingErr> {
        ractor::pg::join(SINK.into(), vec![me.get_cell()]);
        Ok(0)
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        bytes: &mut u64,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Add(body) => *bytes += self.0.read(&body) as u64,
            Message::Echo(body, reply) => reply.send(self.0.echo(body))?,
            Message::Take(reply) => reply.send(std::mem::take(bytes))?,
        }
        Ok(())
    }
}

async fn node(name: &str, port: u16) -> ActorRef<NodeServerMessage> {
    let server = NodeServer::new(port, "bench".into(), name.into(), "localhost".into(), None, None);
    Actor::spawn(None, server.with_listen_addr(Ipv4Addr::LOCALHOST.into()), ()).await.unwrap().0
}

/// Its place is a port, and then the suffix of the workload.
pub async fn sink(place: &str, payload: Payload) -> ! {
    let port = place.trim_end_matches("_json");
    let _running = (
        node("sink", port.parse().unwrap()).await,
        Actor::spawn(None, Sink(payload), ()).await.unwrap(),
    );
    println!("listening");
    match std::future::pending::<std::convert::Infallible>().await {}
}

pub async fn run(threads: usize, workload: Workload, payload: Payload) -> f64 {
    let (port, logs) = (free_port().unwrap(), tempfile::tempdir().unwrap());
    let mut command = Command::new(std::env::current_exe().unwrap());
    let suffix = if payload == Payload::Json { "_json" } else { "" };
    command.args([SINK, &format!("{port}{suffix}"), &threads.to_string()]);
    let mut other_node = Process::start(SINK, &mut command, logs.path()).unwrap();
    other_node.line_after("listening").await.unwrap();

    let me = node("driver", 0).await;
    ractor_cluster::client_connect(&me, (Ipv4Addr::LOCALHOST, port)).await.unwrap();
    let member = poll(async || Ok(ractor::pg::get_members(&SINK.to_owned()).pop())).await;
    let sink: ActorRef<Message> = member.unwrap().into();
    assert!(!sink.get_id().is_local());

    let run = move || async move {
        match workload {
            Workload::OneWay { messages } => {
                (0..messages).for_each(|_| sink.cast(Message::Add(payload.make().into())).unwrap());
                assert_eq!(
                    sink.call(Message::Take, None).await.unwrap().unwrap(),
                    (messages * SIZE) as u64
                );
            }
            Workload::Requests { requests, in_flight } => {
                join_all((0..in_flight).map(|_| lane(&sink, payload, requests / in_flight))).await;
            }
        }
    };
    workload.time(run).await
}

async fn lane(sink: &ActorRef<Message>, payload: Payload, requests: usize) {
    for _ in 0..requests {
        let echoed = sink.call(|reply| Message::Echo(payload.make().into(), reply), None).await;
        assert_eq!(payload.read(&echoed.unwrap().unwrap()), SIZE);
    }
}
