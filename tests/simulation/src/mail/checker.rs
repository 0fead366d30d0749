use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use callboard::Fault;
use callboard::cluster::NodeState;
use callboard_testkit::simulation::{Entry, Mishap};
use serde::{Deserialize, Serialize};

/// A line is one task, on one node, that sends to one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Letter {
    pub line: u32,
    pub number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Ledger(u8),
    Cart(u8),
    Desk,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Sent(Letter, Target),
    Told(Letter, Result<(), Fault>),
    Asked(Letter, Result<Letter, Fault>),
    Made(Target),
    Turn {
        of: Target,
        incarnation: u64,
        letter: Option<Letter>,
    },
    Buried(Letter),
    /// The faults are over, and every target has answered since.
    Settled,
    Ended {
        state: NodeState,
        open_calls: usize,
    },
}

type History = [Entry<Event>];

pub fn check(history: &History, crashes: &[Entry<Mishap>]) -> Result<()> {
    one_live_instance_per_id(history)?;
    mail_is_handled_once_and_in_order(history)?;
    mail_is_accounted_for(history, crashes)?;
    nodes_leave_cleanly_once_settled(history)
}

fn one_live_instance_per_id(history: &History) -> Result<()> {
    let mut latest = BTreeMap::new();
    for Entry { process, event, .. } in history {
        if let Event::Turn { of: of @ (Target::Ledger(_) | Target::Cart(_)), incarnation, .. } =
            *event
            && let Some((other, there)) = latest.insert(of, (incarnation, process))
        {
            ensure!(
                other < incarnation || (other, there) == (incarnation, process),
                "life {incarnation} of {of:?} took a turn on {process}, after life {other} on {there}"
            );
        }
    }
    Ok(())
}

fn mail_is_handled_once_and_in_order(history: &History) -> Result<()> {
    let (mut addressees, mut handled, mut latest) =
        (BTreeMap::new(), BTreeSet::new(), BTreeMap::new());
    for Entry { process, event, .. } in history {
        match *event {
            Event::Sent(letter, to) => _ = addressees.insert(letter, to),
            Event::Turn { of, letter: Some(letter), .. } => {
                ensure!(addressees.get(&letter) == Some(&of), "{letter:?} reached {of:?}");
                ensure!(handled.insert(letter), "{letter:?} was handled twice");
                // A key moves to another server when the servers change.
                let server = (of == Target::Desk).then_some(process);
                let before = latest.insert((letter.line, server), letter);
                ensure!(before < Some(letter), "{letter:?} was handled after {before:?}");
            }
            _ => {}
        }
    }
    Ok(())
}

/// A letter may go missing only with a process that crashed after it was sent, and may have held it.
fn mail_is_accounted_for(history: &History, crashes: &[Entry<Mishap>]) -> Result<()> {
    let (mut sent, mut hosts) = (BTreeMap::new(), BTreeSet::new());
    let (mut handled, mut buried) = (BTreeSet::new(), BTreeSet::new());
    let mut furthest = BTreeMap::new();
    for entry in history {
        match entry.event {
            Event::Sent(letter, to) => _ = sent.insert(letter, (entry, to)),
            Event::Made(target) => _ = hosts.insert((target, &entry.process)),
            Event::Turn { letter: Some(letter), .. } => {
                handled.insert(letter);
                furthest.insert((&entry.process, letter.line), letter);
            }
            Event::Buried(letter) => _ = buried.insert(letter),
            _ => {}
        }
    }
    let may_have_died = |letter: Letter| {
        let (sending, to) = sent[&letter];
        let mut later = crashes.iter().filter(|crash| crash.order > sending.order);
        let got_past = |host| furthest.get(&(host, letter.line)) > Some(&letter);
        later.any(|Entry { process, .. }| {
            *process == sending.process || (hosts.contains(&(to, process)) && !got_past(process))
        })
    };
    for entry in history {
        match entry.event {
            Event::Told(letter, Ok(()))
                if !handled.contains(&letter) && !buried.contains(&letter) =>
            {
                ensure!(may_have_died(letter), "{letter:?} was admitted, and vanished");
            }
            Event::Told(letter, Err(fault)) if handled.contains(&letter) => {
                bail!("{letter:?} was refused with {fault:?}, and handled")
            }
            Event::Asked(letter, Ok(reply)) => {
                ensure!(
                    reply == letter && handled.contains(&letter),
                    "{letter:?} got the reply {reply:?}"
                );
            }
            Event::Asked(letter, Err(fault))
                if !fault.may_have_run() && handled.contains(&letter) =>
            {
                bail!("{letter:?} failed with {fault:?}, and was handled")
            }
            _ => {}
        }
    }
    Ok(())
}

fn nodes_leave_cleanly_once_settled(history: &History) -> Result<()> {
    for Entry { process, event, .. } in history.iter().skip_while(|it| it.event != Event::Settled) {
        if let Event::Ended { state, open_calls } = *event {
            ensure!((state, open_calls) == (NodeState::Left, 0), "{process} ended as {event:?}");
        }
    }
    Ok(())
}
