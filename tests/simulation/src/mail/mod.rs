//! Numbered mail to global actors, entities and a channel, which are stopped, released and made anew.

mod cast;
mod checker;

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use callboard::cluster::{Accepts, Address, NodeState};
use callboard::prelude::*;
use callboard_testkit::simulation::{Dice, History, Machine, Mishap, World};
use futures_util::FutureExt;
use futures_util::future::{join, join_all, pending, select};
use tokio::time::sleep;

use self::cast::{Cart, Desk, Ledger, Note, Query, Then};
use self::checker::{Event, Letter, Target};

const MACHINES: [&str; 3] = ["host-1", "host-2", "sender"];
const TARGETS: [Target; 5] =
    [Target::Ledger(0), Target::Ledger(1), Target::Cart(0), Target::Cart(1), Target::Desk];

struct Office {
    history: History<Event>,
    dice: Dice,
    is_sending: Cell<bool>,
    lines: Cell<u32>,
    has_large_notes: bool,
}

pub async fn play(world: &World) -> Result<()> {
    let dice = world.dice().clone();
    let (is_sending, has_large_notes) = (true.into(), dice.percent(3));
    let office = Rc::new(Office {
        history: world.history(),
        dice,
        is_sending,
        lines: 0.into(),
        has_large_notes,
    });
    for name in MACHINES {
        let office = Rc::clone(&office);
        world.machine(name, async move |machine| office.run(machine).await);
    }
    world.storm(sleep(world.dice().millis(5_000..=30_000))).await;
    office.is_sending.set(false);

    let contested = world.dice().percent(15).then_some(Target::Ledger(2));
    if let Some(ledger) = contested {
        office.create_as_the_store_goes_back(world, ledger).await;
    }
    for target in TARGETS.into_iter().chain(contested) {
        world.until(async || office.reaches(&world.node().await, target).await).await;
    }
    // A twin shows itself in this time, and so does a fence that the storm had made certain.
    sleep(3 * cast::BEAT).await;
    office.history.record(Event::Settled);
    for name in MACHINES.into_iter().rev() {
        world.shut_down(name).await;
    }
    checker::check(&office.history.entries(), &world.crashes())
}

impl Office {
    async fn run(&self, machine: Machine) -> Result<(), Failure> {
        let mut node = cast::node(&machine, &self.history);
        if machine.id().machine.starts_with("host") {
            cast::host_all(&mut node, self.dice.millis(50..=3_000), &self.history);
        }
        let node = node.start().await?;
        let lines = join_all((0..3).map(|_| self.keep_sending(&node, self.dice.pick(&TARGETS))));
        let serving = async {
            let state = machine.serve(&node).await;
            self.history.record(Event::Ended { state, open_calls: node.open_calls() });
        };
        // A process may exit as soon as its node has ended, or may run on for a while.
        if self.dice.percent(50) {
            join(serving, lines).await;
        } else {
            select(pin!(serving), pin!(lines.then(|_| pending::<()>()))).await;
        }
        Ok(())
    }

    /// One letter after another to one target, with bursts and pauses.
    async fn keep_sending(&self, node: &Node, target: Target) {
        let line = self.lines.replace(self.lines.get() + 1);
        for number in
            (0..).take_while(|_| self.is_sending.get() && node.state() == NodeState::Serving)
        {
            let letter = Letter { line, number };
            let sent = self.send(node, target, letter, self.dice.percent(25)).await;
            if sent.is_err() || self.dice.percent(2) {
                self.repair(node, target).await;
            }
            if sent.is_err() || self.dice.percent(40) {
                sleep(self.dice.millis(1..=2_000)).await;
            }
        }
    }

    /// A storm seldom hits the few moments between a claim and its first turn, so this aims at them.
    async fn create_as_the_store_goes_back(&self, world: &World, ledger: Target) {
        let Ok(node) = world.own().node().start().await else { return };
        let rollback = async {
            sleep(self.dice.millis(1..=600)).await;
            world.inflict(Mishap::StoreRollback, self.dice.millis(1..=500));
        };
        join(self.repair(&node, ledger), rollback).await;
        node.leave().await;
        world.calm().await;
    }

    async fn reaches(&self, node: &Node, target: Target) -> bool {
        self.repair(node, target).await;
        let letter = Letter { line: self.lines.replace(self.lines.get() + 1), number: 0 };
        self.send(node, target, letter, true).await.is_ok()
    }

    /// Makes sure that a ledger exists, and now and then stops an actor.
    async fn repair(&self, node: &Node, target: Target) {
        let stops = self.is_sending.get() && self.dice.percent(30);
        match target {
            Target::Ledger(key) => {
                let id = Ledger::id(key.to_string());
                _ = node.release(&id).await;
                if let (Ok(obtained), true) = (node.get_or_create(&id, ()).await, stops) {
                    _ = node.stop(&obtained.actor).await;
                }
            }
            Target::Cart(key) if stops => {
                if let Ok(obtained) = node.get_or_create(&Cart::id(key.to_string()), ()).await {
                    _ = node.stop(&obtained.actor).await;
                }
            }
            Target::Cart(_) | Target::Desk => {}
        }
    }

    async fn send(&self, node: &Node, to: Target, letter: Letter, asks: bool) -> Result<(), Fault> {
        self.history.record(Event::Sent(letter, to));
        match to {
            Target::Ledger(key) => {
                self.post(node, &Ledger::id(key.to_string()), letter, asks).await
            }
            Target::Cart(key) => self.post(node, &Cart::id(key.to_string()), letter, asks).await,
            Target::Desk => {
                self.post(node, &Desk::keyed(letter.line.to_string()), letter, asks).await
            }
        }
    }

    async fn post<A>(&self, node: &Node, to: &A, letter: Letter, asks: bool) -> Result<(), Fault>
    where
        A: Address<Service: Accepts<Note> + Accepts<Call<Query>>>,
    {
        if asks {
            let patience = Duration::from_millis(self.dice.pick(&[300, 3_000, 30_000]));
            let answer = node.ask_within(to, Query(letter), patience).await;
            self.history.record(Event::Asked(letter, answer));
            return answer.map(drop);
        }
        let then = match self.dice.roll(0..=99) {
            0 => Then::Panic,
            1 => Then::Finish,
            2..10 => Then::Dawdle(self.dice.roll(1..=1_500)),
            10..30 if self.has_large_notes => Then::Ignore("x".repeat(400_000)),
            _ => Then::Nothing,
        };
        let told = node.tell(to, Note(letter, then)).await.map_err(|bounced| bounced.fault);
        self.history.record(Event::Told(letter, told));
        told
    }
}
