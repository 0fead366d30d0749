//! A gateway on one node, its actors on another, and a journal of what happens to them.

use std::time::Duration;

use callboard::gateway::{
    Bind, ClientError, CloseCode, Gateway, GatewayBuilder, Limits, Listener, Session,
};
use callboard::prelude::*;
use serde_json::json;
use tokio::sync::watch;

use crate::raw_client::RawClient;

/// The bound on every wait. Only a failing test sits through it.
pub const PATIENCE: Duration = Duration::from_secs(30);

#[message]
#[request(Joined)]
pub struct Join {
    pub room: String,
}

#[message]
pub struct Joined {
    pub new: bool,
}

#[message]
pub struct Part {
    pub room: String,
}

/// Goes into the room's journal.
#[message]
pub struct Note {
    pub room: String,
    pub text: String,
}

/// Has the room push `before` ticks, reply, and push `after` more.
#[message]
#[request(Ack)]
pub struct Play {
    pub room: String,
    pub before: u32,
    pub after: u32,
}

/// The room never answers it.
#[message]
#[request(Ack)]
pub struct Hold {
    pub room: String,
}

/// Has the room push one tick of this size.
#[message]
#[request(Ack)]
pub struct Shout(pub usize);

#[message]
pub struct Tick {
    pub n: u32,
    pub padding: String,
}

#[message]
#[request(Echo)]
pub struct Echo {
    pub text: String,
    pub tags: Option<Vec<u8>>,
}

/// Has the gateway's handler do this.
#[message]
#[request(Ack)]
pub struct Act {
    pub what: String,
}

#[message]
#[request(Ack)]
pub struct Ack;

#[kind(name = "room", accepts(Note, Call<Play>, Call<Hold>, Call<Shout>))]
pub struct Room;

#[derive(Clone, Default)]
pub struct Journal(watch::Sender<Vec<String>>);

impl Journal {
    pub fn write(&self, line: impl Into<String>) {
        self.0.send_modify(|lines| lines.push(line.into()));
    }

    /// Waits for as many lines as are expected, and compares them all.
    pub async fn expect(&self, expected: &[&str]) {
        until(|| self.0.borrow().len() >= expected.len()).await;
        assert_eq!(*self.0.borrow(), expected);
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.borrow().clone()
    }

    pub async fn wait_for(&self, line: &str) {
        until(|| self.0.borrow().iter().any(|it| it == line)).await;
    }
}

#[derive(Debug, PartialEq)]
struct Write(String);

#[task]
impl Write {
    async fn run(self, journal: Journal) {
        journal.write(&self.0);
        if self.0 == "stall" {
            let _ = journal.0.subscribe().wait_for(|lines| lines.contains(&"resume".into())).await;
        }
    }
}

#[derive(Default)]
struct RoomActor {
    ticks: u32,
    held: Vec<Call<Hold>>,
}

#[effects]
enum RoomEffect {
    Write(Exec<Write>),
    Tick(Push<Tick>),
    Played(Reply<Play>),
    Shouted(Reply<Shout>),
}

#[behavior(effects = RoomEffect, resources = Journal)]
impl RoomActor {
    fn bound(&mut self, _: Bound) -> Acted<Self> {
        send(Write("bound".into()).exec())
    }

    fn disconnected(&mut self, _: Disconnected) -> Acted<Self> {
        send(Write("disconnected".into()).exec())
    }

    fn bounced(&mut self, bounced: Bounced<Tick, Client>) -> Acted<Self> {
        send(Write(format!("bounced: {}", bounced.fault)).exec())
    }

    fn note(&mut self, note: Note) -> Acted<Self> {
        assert_ne!(note.text, "panic");
        send(Write(note.text).exec())
    }

    fn play(&mut self, call: Call<Play>) -> Acted<Self> {
        let (before, after) = (call.before, call.after);
        Ok(Actions::cont()
            .with_sends((0..before).map(|_| self.tick(0)))
            .with_send(call.reply(Ack))
            .with_sends((0..after).map(|_| self.tick(0))))
    }

    fn hold(&mut self, call: Call<Hold>) -> Acted<Self> {
        self.held.push(call);
        send(Write("holding".into()).exec())
    }

    fn shout(&mut self, call: Call<Shout>) -> Acted<Self> {
        Ok(Actions::cont().with_send(self.tick(call.0)).with_send(call.reply(Ack)))
    }
}

impl RoomActor {
    fn tick(&mut self, size: usize) -> Push<Tick> {
        self.ticks += 1;
        Push(Tick { n: self.ticks, padding: "x".repeat(size) })
    }
}

pub struct Rig {
    /// Hosts the rooms.
    pub host: Node,
    /// Runs the gateway.
    pub edge: Node,
    pub gateway: Gateway,
    pub listener: Listener,
    pub journal: Journal,
}

impl Rig {
    pub async fn start() -> Rig {
        Rig::limited(Limits::default()).await
    }

    pub async fn limited(limits: Limits) -> Rig {
        Rig::with(|gateway| gateway.limits(limits)).await
    }

    pub async fn with(adjust: impl FnOnce(GatewayBuilder<()>) -> GatewayBuilder<()>) -> Rig {
        let (cluster, journal) = (Cluster::embedded(), Journal::default());
        let mut host = cluster.node("host");
        host.host_with(Room, journal.clone(), |_| Ok(RoomActor::default()));
        let host = host.start().await.unwrap();
        let edge = cluster.node("edge").start().await.unwrap();
        let acts = journal.clone();
        let gateway = Gateway::anonymous(&edge)
            .on_request(join)
            .on_request(async |_, echo: Echo| Ok(echo))
            .on_request(async |_, Ack| Ok(Ack))
            .on_request(move |session, request| act(session, request, acts.clone()))
            .on_request(async |it, play: Play| Ok(it.ask(&room(&play.room), play).await?))
            .on_request(async |it, hold: Hold| Ok(it.ask(&room(&hold.room), hold).await?))
            .on_send(async |it, note: Note| Ok(it.tell(&room(&note.room), note).await?))
            .on_send(async |it, part: Part| {
                it.unbind(&room(&part.room)).then_some(()).ok_or(Fault::NotBound.into())
            });
        let gateway = adjust(gateway).build();
        let listener = gateway.listen(0).await.unwrap();
        Rig { host, edge, gateway, listener, journal }
    }

    pub async fn client(&self) -> RawClient {
        RawClient::connect(self.listener.url()).await.unwrap()
    }

    /// A client that has bound `room`.
    pub async fn member(&self, room: &str) -> RawClient {
        let mut client = self.client().await;
        assert_eq!(client.ask("Join", json!({"room": room})).await, json!({"new": true}));
        client
    }

    pub async fn shout(&self, key: &str, size: usize) {
        self.host.ask(&room(key), Shout(size)).await.unwrap();
    }

    /// Holds a room's mail until "resume" is written in the journal.
    pub async fn stall(&self, key: &str) {
        self.host.get_or_create(&room(key), ()).await.unwrap();
        self.host.tell(&room(key), Note { room: key.into(), text: "stall".into() }).await.unwrap();
        self.journal.wait_for("stall").await;
    }

    pub async fn open_calls_become(&self, count: usize) {
        until(|| self.edge.open_calls() == count).await;
    }

    pub async fn stop(&self, key: &str) {
        let found = self.host.get_or_create(&room(key), ()).await.unwrap();
        assert_eq!(self.host.stop(&found.actor).await, Ok(true));
    }

    pub async fn sessions_become(&self, count: usize) {
        until(|| self.gateway.sessions() == count).await;
    }
}

pub fn room(key: &str) -> Id<Room> {
    Room::id(key)
}

async fn join(session: Session, Join { room: key }: Join) -> Result<Joined, ClientError> {
    let found = session.node().get_or_create(&room(&key), ()).await?;
    Ok(Joined { new: session.bind(&found.actor).await? == Bind::New })
}

async fn act(session: Session, Act { what }: Act, journal: Journal) -> Result<Ack, ClientError> {
    match what.as_str() {
        "panic" => panic!("a secret of the server"),
        "reject" => return Err(ClientError::rejected("no")),
        "forbid" => return Err(ClientError::forbidden("not you")),
        "close" => session.close(CloseCode::Normal),
        "hang" => {
            journal.write("hanging");
            std::future::pending().await
        }
        "keep pushing" => drop(tokio::spawn(async move {
            while session.push(&Ack).is_ok() {
                tokio::task::yield_now().await;
            }
            journal.write("stopped pushing");
        })),
        _ => unreachable!("{what}"),
    }
    Ok(Ack)
}

pub async fn soon<T>(wait: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, wait).await.expect("waited in vain")
}

pub async fn until(holds: impl Fn() -> bool) {
    let mut polls = tokio::time::interval(Duration::from_millis(2));
    soon(async {
        while !holds() {
            polls.tick().await;
        }
    })
    .await;
}

/// Waits on a clock that jumps, for what takes a lease's time and no socket.
pub async fn fast_forward(wait: impl Future<Output = ()>) {
    tokio::time::pause();
    wait.await;
    tokio::time::resume();
}
