use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use callboard_testkit::simulation::{Entry, Mishap};
use serde::{Deserialize, Serialize};

/// One life of a room, by its incarnation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Life(pub u64);

/// One binding of a room, by how many that life has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Binding {
    pub life: Life,
    pub count: u32,
}

/// A client is one connection, which binds once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Bound(Binding),
    Heard {
        binding: Binding,
        client: u32,
        number: u32,
    },
    NotPushed(Binding, u32),
    Disconnected(Binding),
    Gone(Life),
    Pushed {
        binding: Binding,
        client: u32,
        number: u32,
    },
    /// A relay ended `NotBound`, and then the connection was closed with this code, or stayed open.
    FoundUnbound {
        client: u32,
        close: Option<u16>,
    },
}

type History = [Entry<Event>];

pub fn check(history: &History) -> Result<()> {
    a_binding_is_one_client(history)?;
    nothing_is_heard_outside_a_binding(history)?;
    traffic_is_in_order(history)
}

fn a_binding_is_one_client(history: &History) -> Result<()> {
    let (mut clients, mut bindings) = (BTreeMap::new(), BTreeMap::new());
    for entry in history {
        if let Event::Heard { binding, client, .. } | Event::Pushed { binding, client, .. } =
            entry.event
        {
            let (owner, held) = (
                *clients.entry(binding).or_insert(client),
                *bindings.entry(client).or_insert(binding),
            );
            ensure!(owner == client, "client {client} used {binding:?}, which is client {owner}'s");
            ensure!(held == binding, "client {client} used {binding:?}, and its own is {held:?}");
        }
    }
    Ok(())
}

fn nothing_is_heard_outside_a_binding(history: &History) -> Result<()> {
    let mut open = BTreeSet::new();
    for entry in history {
        match entry.event {
            Event::Bound(binding) => _ = open.insert(binding),
            Event::Disconnected(binding) => {
                ensure!(open.remove(&binding), "{binding:?} ended twice")
            }
            Event::Heard { binding, .. } => {
                ensure!(open.contains(&binding), "{binding:?} was over at {entry:?}")
            }
            Event::FoundUnbound { client, close: None } => {
                bail!("client {client} lost its binding, and was not told")
            }
            _ => {}
        }
    }
    Ok(())
}

/// Relays may have gaps, since one can be refused. Pushes have none.
fn traffic_is_in_order(history: &History) -> Result<()> {
    let (mut heard, mut pushed) = (BTreeMap::new(), BTreeMap::new());
    for entry in history {
        match entry.event {
            Event::Heard { client, number, .. } => {
                ensure!(heard.insert(client, number) < Some(number), "out of order: {entry:?}");
            }
            Event::Pushed { client, number, .. } => {
                let before = pushed.insert(client, number).unwrap_or(0);
                ensure!(number == before + 1, "push {before} came before {entry:?}");
            }
            _ => {}
        }
    }
    Ok(())
}

/// Whether every room that still lives has heard that its last client is gone.
pub fn nobody_is_bound(history: &History, crashes: &[Entry<Mishap>]) -> bool {
    let mut bound = BTreeMap::new();
    for entry in history {
        match entry.event {
            Event::Bound(Binding { life, .. }) => _ = bound.insert(life, &entry.process),
            Event::Disconnected(Binding { life, .. }) | Event::Gone(life) => {
                _ = bound.remove(&life)
            }
            _ => {}
        }
    }
    bound.into_values().all(|process| crashes.iter().any(|crash| crash.process == *process))
}
