//! The actors that get the mail, and the nodes that host them.

use std::time::Duration;

use callboard::cluster::{DeadLetter, NodeBuilder};
use callboard::prelude::*;
use callboard_testkit::simulation::{History, Machine};

use super::checker::{Event, Letter, Target};
use crate::nap::Nap;

pub const BEAT: Duration = Duration::from_secs(1);

#[kind(name = "ledger", accepts(Note, Call<Query>))]
pub struct Ledger;

#[kind(name = "cart", accepts(Note, Call<Query>), on_demand, failover)]
pub struct Cart;

#[channel(name = "desk", accepts(Note, Call<Query>))]
pub struct Desk;

#[message]
pub struct Note(pub Letter, pub Then);

#[message]
#[request(Letter)]
pub struct Query(pub Letter);

/// What an actor does after it has handled a note.
#[message]
pub enum Then {
    Nothing,
    /// Holds its mail for so many milliseconds.
    Dawdle(u64),
    /// Nothing, but the note uses much credit.
    Ignore(String),
    Finish,
    Panic,
}

struct Clerk {
    target: Target,
    incarnation: u64,
    history: History<Event>,
}

struct Beat;

#[effects]
enum ClerkEffect {
    Reply(Reply<Query>),
    Nap(Exec<Nap>),
    Beat(Timer<Beat>),
}

#[behavior(effects = ClerkEffect)]
impl Clerk {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        self.turn(None)
    }

    fn beat(&mut self, _: Fired<Beat>) -> Acted<Self> {
        self.turn(None)
    }

    fn note(&mut self, Note(letter, then): Note) -> Acted<Self> {
        let actions = self.turn(Some(letter))?;
        match then {
            Then::Nothing | Then::Ignore(_) => Ok(actions),
            Then::Dawdle(millis) => Ok(actions.with_send(Nap(millis).exec())),
            Then::Finish => Ok(Actions::finish()),
            Then::Panic => crate::panic_on_purpose(),
        }
    }

    fn query(&mut self, call: Call<Query>) -> Acted<Self> {
        let letter = call.0;
        Ok(self.turn(Some(letter))?.with_send(call.reply(letter)))
    }
}

impl Clerk {
    /// A ledger keeps taking turns with no mail, so that a twin shows itself.
    fn turn(&self, letter: Option<Letter>) -> Acted<Self> {
        self.history.record(Event::Turn { of: self.target, incarnation: self.incarnation, letter });
        let beat = Timer::labelled(0, BEAT, Beat);
        Ok(Actions::cont().with_sends(matches!(self.target, Target::Ledger(_)).then_some(beat)))
    }
}

/// A node that records its dead letters.
pub fn node(machine: &Machine, history: &History<Event>) -> NodeBuilder {
    let history = history.clone();
    let custodian = move |leftover: callboard::Leftover| {
        let undecoded = |it: callboard::Parcel| {
            serde_json::from_slice(&it.open::<DeadLetter>().ok()?.body).ok()
        };
        if let Some(Note(letter, _)) = leftover.parcel.open().map_or_else(undecoded, Some) {
            history.record(Event::Buried(letter));
        }
    };
    let system = System::builder().mailbox_capacity(machine.dice().pick(&[1, 3, 1024]));
    machine.cluster().node_with(&machine.id().machine, system.custodian(custodian))
}

pub fn host_all(node: &mut NodeBuilder, idle_after: Duration, history: &History<Event>) {
    let history = history.clone();
    let clerk = move |target, incarnation| {
        history.record(Event::Made(target));
        Clerk { target, incarnation, history: history.clone() }
    };
    let number = |key: &str| key.parse().expect("a key is a number");
    let (for_ledgers, for_carts) = (clerk.clone(), clerk.clone());
    node.host(Ledger, move |it| {
        Ok(for_ledgers(Target::Ledger(number(it.id.key())), it.incarnation))
    });
    node.host(Cart, move |it| Ok(for_carts(Target::Cart(number(it.id.key())), it.incarnation)))
        .idle_after(idle_after);
    node.serve(Desk, move || clerk(Target::Desk, 0));
}
