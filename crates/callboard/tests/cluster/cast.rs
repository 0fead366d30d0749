//! One behaviour that does as it is told and records it, as several kinds and as a channel.

use std::time::Duration;

use callboard::prelude::*;

use crate::faults::Shared;

#[kind(name = "room", input = Welcome, rejection = String, accepts(Order, Call<Query>, Brittle))]
pub struct Room;

#[kind(name = "cart", input = Welcome, rejection = String, accepts(Order, Call<Query>), on_demand)]
pub struct Cart;

#[kind(name = "phoenix", input = Welcome, rejection = String, accepts(Order, Call<Query>), on_demand, failover)]
pub struct Phoenix;

#[kind(name = "standby", input = Welcome, rejection = String, accepts(Order, Call<Query>), failover)]
pub struct Standby;

#[channel(name = "desk", accepts(Order, Call<Query>))]
pub struct Desk;

/// What the Entry Spot is to do.
#[message]
#[derive(Default)]
pub enum Welcome {
    #[default]
    Accept,
    Reject,
    Panic,
}

#[message]
pub enum Order {
    Note(u32),
    Padded(u32, String),
    /// Holds its mail.
    Doze(Duration),
    Remind(Duration),
    /// Its last turn will take this long.
    Linger(Duration),
    Finish,
    Crash,
    Push(u32),
    /// Sends the notes below this number, all from one turn.
    TellRoom(Id<Room>, u32),
    TellCart(Id<Cart>, u32),
    AskCart(Id<Cart>),
}

pub use Order::Note;

pub fn padded(number: u32, kib: usize) -> Order {
    Order::Padded(number, "x".repeat(kib * 1024))
}

#[message]
#[request(Whereabouts)]
pub enum Query {
    Locate,
    Note(u32),
    Slow(Duration),
    Concurrent(Duration),
    Crash,
    Oversized,
}

pub use Query::Locate;

#[message]
#[derive(Default)]
pub struct Whereabouts {
    pub node: String,
    pub incarnation: u64,
}

/// A message whose decoding panics.
#[message]
#[serde(from = "()", into = "()")]
pub struct Brittle;

impl From<()> for Brittle {
    fn from((): ()) -> Self {
        panic!("while decoding")
    }
}

impl From<Brittle> for () {
    fn from(_: Brittle) {}
}

#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    Started,
    Note(u32),
    Reminded,
    Bounced(Fault),
    Answered(Result<(), Fault>),
    Bound,
    Disconnected,
    Stopped,
}

/// What every clerk of a test has seen, in order.
pub type Log = Shared<Vec<(Whereabouts, Seen)>>;

impl Log {
    pub fn seen(&self) -> Vec<Seen> {
        self.get().into_iter().map(|(_, seen)| seen).collect()
    }

    pub fn count(&self, wanted: &Seen) -> usize {
        self.with(|log| log.iter().filter(|(_, seen)| seen == wanted).count())
    }

    pub fn notes(&self) -> Vec<u32> {
        let note = |seen| if let Seen::Note(number) = seen { Some(number) } else { None };
        self.seen().into_iter().filter_map(note).collect()
    }
}

pub struct Clerk {
    me: Whereabouts,
    log: Log,
    linger: Option<Duration>,
}

#[derive(Debug, PartialEq)]
pub struct Doze(Duration);

#[task]
impl Doze {
    async fn run(self) {
        tokio::time::sleep(self.0).await;
    }
}

#[derive(Debug, PartialEq)]
pub struct Ponder(Duration, Whereabouts);

#[task]
impl Ponder {
    async fn run(self) -> Whereabouts {
        tokio::time::sleep(self.0).await;
        self.1
    }
}

#[effects]
pub enum ClerkEffect {
    Reply(Reply<Query>),
    Ponder(ReplyAfter<Ponder>),
    Doze(Exec<Doze>),
    Remind(Timer<()>),
    Push(Push<Order>),
    TellRoom(RemoteTell<Id<Room>, Order>),
    TellCart(RemoteTell<Id<Cart>, Order>),
    AskCart(RemoteAsk<Id<Cart>, Query>),
}

impl Clerk {
    pub fn new(node: &str, incarnation: u64, log: &Log) -> Self {
        Clerk { me: Whereabouts { node: node.into(), incarnation }, log: log.clone(), linger: None }
    }

    fn saw(&self, seen: Seen) {
        self.log.with(|log| log.push((self.me.clone(), seen)));
    }
}

#[behavior(effects = ClerkEffect)]
impl Clerk {
    #[on_start]
    fn start(&mut self) {
        self.saw(Seen::Started);
    }

    fn order(&mut self, order: Order) -> Acted<Self> {
        let go_on = Actions::cont();
        Ok(match order {
            Note(number) | Order::Padded(number, _) => {
                self.saw(Seen::Note(number));
                go_on
            }
            Order::Doze(time) => go_on.with_send(Doze(time).exec()),
            Order::Remind(delay) => go_on.with_send(Timer::after(delay, ())),
            Order::Linger(time) => {
                self.linger = Some(time);
                go_on
            }
            Order::Finish => Actions::finish(),
            Order::Crash => panic!("as ordered"),
            Order::Push(number) => go_on.with_send(Push(Note(number))),
            Order::TellRoom(id, notes) => go_on.with_sends((0..notes).map(|n| id.tell(Note(n)))),
            Order::TellCart(id, notes) => go_on.with_sends((0..notes).map(|n| id.tell(Note(n)))),
            Order::AskCart(id) => go_on.with_send(id.ask(Locate)),
        })
    }

    fn query(&mut self, call: Call<Query>) -> Acted<Self> {
        let me = self.me.clone();
        match call.body {
            Locate => send(call.reply(me)),
            Query::Note(number) => {
                self.saw(Seen::Note(number));
                send(call.reply(me))
            }
            Query::Slow(time) => send(call.reply_after(Ponder(time, me))),
            Query::Concurrent(time) => send(call.reply_after(Ponder(time, me)).concurrent(8)),
            Query::Crash => panic!("as asked"),
            Query::Oversized => send(call.reply(Whereabouts { node: "x".repeat(600_000), ..me })),
        }
    }

    fn brittle(&mut self, _: Brittle) {}

    fn reminded(&mut self, _: Fired<()>) {
        self.saw(Seen::Reminded);
    }

    fn bounced(&mut self, bounced: Bounced<Order, Id<Room>>) {
        self.saw(Seen::Bounced(bounced.fault));
    }

    fn not_pushed(&mut self, bounced: Bounced<Order, Client>) {
        self.saw(Seen::Bounced(bounced.fault));
    }

    fn answered(&mut self, Answered(answer, ()): Answered<Query>) {
        self.saw(Seen::Answered(answer.map(drop)));
    }

    fn bound(&mut self, _: Bound) {
        self.saw(Seen::Bound);
    }

    fn disconnected(&mut self, _: Disconnected) {
        self.saw(Seen::Disconnected);
    }

    #[on_stop]
    fn stop(&mut self) -> Acted<Self> {
        self.saw(Seen::Stopped);
        Ok(Actions::cont().with_sends(self.linger.map(|time| Doze(time).exec())))
    }
}
