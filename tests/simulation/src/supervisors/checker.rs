use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use callboard_testkit::simulation::Entry;

/// A fixed supervisor's role, or a dynamic one's key.
pub type Role = u8;

/// Commands are numbered as they are sent.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Started(Role),
    Gone(Role),
    Admitted(u64),
    Handled(Role, u64),
    /// It came back in a lifecycle event, or went to custody.
    Returned(u64),
    ChangeAdmitted(Role),
    ChangeEnded(Role),
}

pub fn check(history: &[Entry<Event>]) -> Result<()> {
    let (mut alive, mut latest, mut open_changes) =
        (BTreeSet::new(), BTreeMap::new(), BTreeMap::<_, i32>::new());
    let (mut admitted, mut ended) = (BTreeSet::new(), BTreeSet::new());
    for entry in history {
        match entry.event {
            Event::Started(role) => ensure!(alive.insert(role), "role {role} has two workers"),
            Event::Gone(role) => _ = alive.remove(&role),
            Event::Admitted(command) => _ = admitted.insert(command),
            Event::Handled(role, command) => {
                ensure!(
                    latest.insert(role, command) < Some(command),
                    "command {command} is out of order"
                );
                ensure!(ended.insert(command), "command {command} ended twice");
            }
            Event::Returned(command) => {
                ensure!(ended.insert(command), "command {command} ended twice")
            }
            Event::ChangeAdmitted(role) => *open_changes.entry(role).or_default() += 1,
            Event::ChangeEnded(role) => *open_changes.entry(role).or_default() -= 1,
        }
    }
    ensure!(alive.is_empty(), "the workers of {alive:?} outlived the system");
    let strays: Vec<_> = admitted.symmetric_difference(&ended).collect();
    ensure!(strays.is_empty(), "commands {strays:?} were admitted and vanished, or the reverse");
    ensure!(
        open_changes.values().all(|open| *open == 0),
        "changes without one end each: {open_changes:?}"
    );
    Ok(())
}
