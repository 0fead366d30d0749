//! callboard: an actor on one node and a global actor on another, each with its own connection, and
//! the default JSON codec.

use std::borrow::Cow;

use callboard::cluster::bus::NatsBus;
use callboard::cluster::store::JetStreamStore;
use callboard::prelude::*;
use callboard_servers::Server;
use futures_util::future::join_all;

use crate::{SIZE, Workload};

const PER_TURN: usize = 64;
const BODY: &str = match str::from_utf8(&[b'x'; SIZE]) {
    Ok(text) => text,
    Err(_) => unreachable!(),
};

#[kind(name = "sink", accepts(Add, Call<Echo>, Call<Take>))]
struct Sinks;

#[message]
struct Add(Cow<'static, str>);
#[message]
#[request(String)]
struct Echo(String);
#[message]
#[request(usize)]
struct Take;

struct Sink(usize);

#[effects]
enum SinkEffect {
    Echo(Reply<Echo>),
    Take(Reply<Take>),
}

#[behavior(effects = SinkEffect)]
impl Sink {
    fn add(&mut self, Add(body): Add) {
        self.0 += body.len();
    }

    fn echo(&mut self, mut echo: Call<Echo>) -> Acted<Self> {
        let body = std::mem::take(&mut echo.body.0);
        send(echo.reply(body))
    }

    fn take(&mut self, take: Call<Take>) -> Acted<Self> {
        send(take.reply(std::mem::take(&mut self.0)))
    }
}

/// Sends this many messages, and stops.
struct Teller(Id<Sinks>, usize);
#[derive(Debug, PartialEq)]
struct More(Addr<More>);

#[effects]
enum TellerEffect {
    Add(RemoteTell<Id<Sinks>, Add>),
    More(Tell<More>),
}

#[behavior(effects = TellerEffect)]
impl Teller {
    #[on_start]
    fn start(&mut self, me: Addr<More>) -> Acted<Self> {
        self.more(More(me))
    }

    fn more(&mut self, More(me): More) -> Acted<Self> {
        let now = self.1.min(PER_TURN);
        self.1 -= now;
        let adds = (0..now).map(|_| self.0.tell(Add(BODY.into())));
        let next = if self.1 == 0 {
            Actions::stop()
        } else {
            Actions::cont().with_send(me.tell(More(me.clone())))
        };
        Ok(next.with_sends(adds))
    }
}

/// Makes this many requests, one at a time, and stops.
struct Asker(Id<Sinks>, usize);

#[behavior(effects = RemoteAsk<Id<Sinks>, Echo>)]
impl Asker {
    #[on_start]
    fn ask(&mut self) -> Acted<Self> {
        self.1 -= 1;
        send(self.0.ask(Echo(BODY.to_owned())))
    }

    fn answered(&mut self, Answered(echoed, ()): Answered<Echo>) -> Acted<Self> {
        assert_eq!(echoed?, BODY);
        if self.1 == 0 { Ok(Actions::stop()) } else { self.ask() }
    }
}

pub async fn run(server: Server, workload: Workload) -> f64 {
    let connect = async || {
        let bus = NatsBus::connect(&server.url()).await.unwrap();
        JetStreamStore::vouch_new(&bus).await.unwrap();
        Cluster::new("bench", bus.clone(), JetStreamStore::open(&bus).await.unwrap())
    };
    let mut host = connect().await.node("host");
    host.host(Sinks, |_| Ok(Sink(0)));
    let _host = host.start().await.unwrap();
    let driver = connect().await.node("driver").start().await.unwrap();
    let sink = Sinks::id("sink");
    driver.get_or_create(&sink, ()).await.unwrap();

    let run = move || async move {
        match workload {
            Workload::OneWay { messages } => {
                finish(driver.system().spawn(Teller(sink.clone(), messages))).await;
                assert_eq!(driver.ask(&sink, Take).await, Ok(messages * SIZE));
            }
            Workload::Requests { requests, in_flight } => {
                let askers = (0..in_flight).map(|_| Asker(sink.clone(), requests / in_flight));
                join_all(askers.map(|asker| finish(driver.system().spawn(asker)))).await;
            }
        }
    };
    workload.time(run).await
}

async fn finish(actor: Handle<impl callboard::Behavior>) {
    assert_eq!(actor.exited().await, Exit::Normal);
}
