//! callboard: an actor on one node and a global actor on another, each with its own connection, and
//! the default JSON codec.

use std::borrow::Cow;

use callboard::cluster::bus::NatsBus;
use callboard::cluster::store::JetStreamStore;
use callboard::prelude::*;
use callboard_servers::Server;
use futures_util::future::join_all;

use crate::Workload;
use crate::payload::{Order, Payload, SIZE};

const PER_TURN: usize = 64;
const BODY: &str = match str::from_utf8(&[b'x'; SIZE]) {
    Ok(text) => text,
    Err(_) => unreachable!(),
};

#[kind(name = "sink", accepts(Add, Book, Call<Echo>, Call<Order>, Call<Take>))]
struct Sinks;

#[message]
struct Add(Cow<'static, str>);
#[message]
struct Book(Order);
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
    Order(Reply<Order>),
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

    fn book(&mut self, Book(order): Book) {
        self.0 += order.quantity as usize;
    }

    fn order(&mut self, mut order: Call<Order>) -> Acted<Self> {
        let body = std::mem::take(&mut order.body);
        send(order.reply(body))
    }

    fn take(&mut self, take: Call<Take>) -> Acted<Self> {
        send(take.reply(std::mem::take(&mut self.0)))
    }
}

/// Sends this many messages, and stops.
struct Teller(Id<Sinks>, usize, Payload);
#[derive(Debug, PartialEq)]
struct More(Addr<More>);

#[effects]
enum TellerEffect {
    Add(RemoteTell<Id<Sinks>, Add>),
    Book(RemoteTell<Id<Sinks>, Book>),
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
        let adds = (0..now).map(|_| match self.2 {
            Payload::Plain => TellerEffect::Add(self.0.tell(Add(BODY.into()))),
            Payload::Json => TellerEffect::Book(self.0.tell(Book(Order::new()))),
        });
        let next = if self.1 == 0 {
            Actions::stop()
        } else {
            Actions::cont().with_send(me.tell(More(me.clone())))
        };
        Ok(next.with_sends(adds))
    }
}

/// Makes this many requests, one at a time, and stops.
struct Asker(Id<Sinks>, usize, Payload);

#[effects]
enum AskerEffect {
    Echo(RemoteAsk<Id<Sinks>, Echo>),
    Order(RemoteAsk<Id<Sinks>, Order>),
}

#[behavior(effects = AskerEffect)]
impl Asker {
    #[on_start]
    fn ask(&mut self) -> Acted<Self> {
        self.1 -= 1;
        match self.2 {
            Payload::Plain => send(self.0.ask(Echo(BODY.to_owned()))),
            Payload::Json => send(self.0.ask(Order::new())),
        }
    }

    fn answered(&mut self, Answered(echoed, ()): Answered<Echo>) -> Acted<Self> {
        assert_eq!(echoed?, BODY);
        if self.1 == 0 { Ok(Actions::stop()) } else { self.ask() }
    }

    fn ordered(&mut self, Answered(echoed, ()): Answered<Order>) -> Acted<Self> {
        assert_eq!(echoed?.quantity as usize, SIZE);
        if self.1 == 0 { Ok(Actions::stop()) } else { self.ask() }
    }
}

pub async fn run(server: Server, workload: Workload, payload: Payload) -> f64 {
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
                finish(driver.system().spawn(Teller(sink.clone(), messages, payload))).await;
                assert_eq!(driver.ask(&sink, Take).await, Ok(messages * SIZE));
            }
            Workload::Requests { requests, in_flight } => {
                let askers =
                    (0..in_flight).map(|_| Asker(sink.clone(), requests / in_flight, payload));
                join_all(askers.map(|asker| finish(driver.system().spawn(asker)))).await;
            }
        }
    };
    workload.time(run).await
}

async fn finish(actor: Handle<impl callboard::Behavior>) {
    assert_eq!(actor.exited().await, Exit::Normal);
}
