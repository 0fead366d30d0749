use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use callboard::cluster::NodeState;
use callboard_testkit::simulation::{Entry, Mishap};
use delivery_dispatch::shared::contracts::DeliveryStatus::{self, *};
use delivery_dispatch::shared::contracts::Name;
use delivery_dispatch::shared::evidence::Outcome;

/// The number is a delivery's, and the name a courier's.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Admitted(u32),
    /// In the evidence, from the delivery's owner.
    Attempt(u32, Name, Outcome),
    /// In the evidence, from Tracking.
    Recorded(u32, DeliveryStatus, Option<Name>),
    Decided(u32, Name, bool),
    Pushed(u32, DeliveryStatus),
    Ended(NodeState),
}

/// Every way that a delivery can go with two couriers.
const WAYS: [&[DeliveryStatus]; 4] = [
    &[Assigned, Accepted, PickedUp, Delivered],
    &[Assigned, Reassigned, Accepted, PickedUp, Delivered],
    &[Assigned, Reassigned, Failed],
    &[Assigned, Failed],
];

pub fn check(history: &[Entry<Event>]) -> Result<()> {
    let mut recorded = BTreeMap::<_, Vec<_>>::new();
    let (mut pushed, mut couriers, mut furthest) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for (index, entry) in history.iter().enumerate() {
        match &entry.event {
            // Dispatch tries a status again when it has had no answer, so it may be recorded twice.
            Event::Recorded(delivery, status, courier) => {
                let statuses = recorded.entry(delivery).or_default();
                if !statuses.contains(status) {
                    statuses.push(*status);
                }
                ensure!(
                    WAYS.iter().any(|way| way.starts_with(statuses)),
                    "delivery {delivery} went {statuses:?}"
                );
                let place = statuses.iter().position(|it| it == status);
                let before = furthest.insert((delivery, &entry.process), place).flatten();
                ensure!(before <= place, "one node recorded a step back in {entry:?}");
                if let (Accepted | PickedUp | Delivered, Some(courier)) = (status, courier) {
                    let accepted = Event::Decided(*delivery, courier.clone(), true);
                    ensure!(
                        history[..index].iter().any(|it| it.event == accepted),
                        "nobody accepted {entry:?}"
                    );
                    ensure!(
                        *couriers.entry(delivery).or_insert(courier) == courier,
                        "a second courier in {entry:?}"
                    );
                }
            }
            Event::Pushed(delivery, status) => {
                let place =
                    recorded.get(delivery).and_then(|all| all.iter().position(|it| it == status));
                ensure!(
                    place.is_some(),
                    "{status:?} of delivery {delivery} was pushed before it was recorded"
                );
                let before = pushed.insert(delivery, place).flatten();
                ensure!(
                    before <= place,
                    "the customer saw delivery {delivery} go back to {status:?}"
                );
            }
            _ => {}
        }
    }
    Ok(())
}

/// Whether each admitted delivery has its last status, or has ended with its owner's process.
pub fn all_have_ended(history: &[Entry<Event>], crashes: &[Entry<Mishap>]) -> bool {
    let exits =
        history.iter().filter(|it| matches!(it.event, Event::Ended(_))).map(|it| &it.process);
    let gone: Vec<_> = exits.chain(crashes.iter().map(|it| &it.process)).collect();
    let has_ended = |delivery| {
        history.iter().any(|entry| match entry.event {
            Event::Recorded(it, status, _) => it == delivery && status.is_terminal(),
            Event::Attempt(it, ..) => it == delivery && gone.contains(&&entry.process),
            _ => false,
        })
    };
    history.iter().all(|entry| {
        if let Event::Admitted(delivery) = entry.event { has_ended(delivery) } else { true }
    })
}
