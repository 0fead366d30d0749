//! Quorums and anycasts, in memory and durable, with two processes that take one coordinator's name
//! from each other.

mod checker;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;
use callboard::Failure;
use callboard::contract::Contract;
use callboard::interact::{Coordinator, Interact, Job};
use callboard_testkit::simulation::{History, Machine, World};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use self::checker::{Event, Key, Kind};

static CONTRACT: LazyLock<Contract> = LazyLock::new(|| {
    Contract::parse("contract.yaml", include_str!("contract.yaml"))
        .unwrap_or_else(|it| panic!("{it}"))
});

/// The application's own database, which no mishap touches.
struct Books {
    history: History<Event>,
    is_open: Cell<bool>,
    has_rival: bool,
    keys: Cell<Key>,
    /// Durable operations that were asked for, and whose outcome has not been seen.
    unfinished: RefCell<BTreeMap<Key, Kind>>,
}

pub async fn play(world: &World) -> Result<()> {
    let history = world.history();
    let books = Rc::new(Books {
        history,
        is_open: true.into(),
        has_rival: world.dice().percent(30),
        keys: 0.into(),
        unfinished: <_>::default(),
    });
    for name in ["ana", "ben", "cho"] {
        let history = books.history.clone();
        world.machine(name, async move |machine| peer(machine, history.clone()).await);
    }
    let coordinators = &["coordinator", "rival"][..if books.has_rival { 2 } else { 1 }];
    for name in coordinators {
        let books = Rc::clone(&books);
        world.machine(name, async move |machine| books.coordinate(machine).await);
    }
    world.storm(sleep(world.dice().millis(3_000..=20_000))).await;
    books.is_open.set(false);

    for rival in &coordinators[1..] {
        world.shut_down(rival).await;
    }
    world.until(async || books.unfinished.borrow().is_empty()).await;
    world.shut_down("coordinator").await;
    checker::check(&books.history.entries())
}

async fn peer(machine: Machine, history: History<Event>) -> Result<(), Failure> {
    let (dice, broker) = (machine.dice().clone(), machine.broker());
    let work = move |job: Job<Value>| {
        let (amount, takes) =
            (dice.roll(1..=1 << 40), dice.millis(dice.pick(&[0..=50, 0..=50, 0..=2_500])));
        history.record(Event::Worked {
            operation: job.operation.parse().expect("an id"),
            attempt: job.attempt,
            amount,
        });
        async move {
            sleep(takes).await;
            Ok(json!({ "amount": amount }))
        }
    };
    let as_peer = || broker.peer(&CONTRACT, &machine.id().machine);
    let _live = as_peer().serve("liveQuorum", work.clone()).await?;
    let _stored = as_peer().serve("storedQuorum", work).await?;
    machine.stopping().await;
    Ok(())
}

impl Books {
    async fn coordinate(&self, machine: Machine) -> Result<(), Failure> {
        let history = self.history.clone();
        let coordinator = (machine.broker().coordinator(&CONTRACT).named("main"))
            .on_outcome(move |_, outcome| history.record(Event::Closed(outcome.clone())))
            .start()
            .await?;
        tokio::select! {
            biased;
            () = machine.stopping() => {
                coordinator.shutdown().await;
                if !self.has_rival {
                    self.history.record(Event::ShutDown);
                }
            }
            _ = coordinator.halted() => sleep(machine.dice().millis(1..=5_000)).await,
            () = self.keep_calling(&coordinator, &machine) => {}
        }
        Ok(())
    }

    async fn keep_calling(&self, coordinator: &Coordinator, machine: &Machine) {
        let (dice, unfinished) = (machine.dice(), self.unfinished.borrow().clone());
        let mut calls: FuturesUnordered<_> =
            unfinished.into_iter().map(|(key, kind)| self.call(coordinator, key, kind)).collect();
        loop {
            let lull = async {
                while calls.next().await.is_some() {}
                std::future::pending::<()>().await;
            };
            _ = timeout(dice.millis(1..=1_500), lull).await;
            if self.is_open.get() {
                let (key, kind) = (self.keys.replace(self.keys.get() + 1), dice.pick(&Kind::ALL));
                self.unfinished.borrow_mut().extend(kind.is_durable().then_some((key, kind)));
                calls.push(self.call(coordinator, key, kind));
            } else if calls.is_empty() {
                // A rival may have begun some since this one started.
                calls.extend(
                    self.unfinished
                        .borrow()
                        .iter()
                        .map(|(key, kind)| self.call(coordinator, *key, *kind)),
                );
            }
        }
    }

    async fn call(&self, coordinator: &Coordinator, key: Key, kind: Kind) -> Option<()> {
        let operation = coordinator
            .start(Interact::new(kind.name()).payload(json!({ "key": key })))
            .await
            .ok()?;
        self.history.record(Event::Admitted { key, kind, operation: operation.id() });
        self.history.record(Event::Closed(operation.await.ok()?));
        self.unfinished.borrow_mut().remove(&key).map(drop)
    }
}
