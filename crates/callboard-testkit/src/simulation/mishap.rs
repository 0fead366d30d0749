//! What can go wrong, and how a storm draws it from the dice.

use std::time::Duration;

use super::Dice;

/// A fault that lasts for a while. The text in one is a machine's name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mishap {
    /// The process is killed, with no chance to act. The machine is down for the while.
    Crash(String),
    /// The process is asked to stop, as by SIGTERM. It is not started again before the while is over.
    Leave(String),
    /// None of the process's tasks run, and its timers are overdue when they do again.
    Freeze(String),
    /// The same, but Tokio's clock stands still meanwhile, as on a machine that sleeps.
    Suspend(String),
    /// The machine cannot reach the bus.
    CutFromBus(String),
    /// The machine can publish, and gets nothing.
    Deafen(String),
    /// The machine cannot reach the store.
    CutFromStore(String),
    /// Nothing passes between two machines, though both reach the bus.
    Partition(String, String),
    /// Of what goes to or from the bus and the store, so many percent are lost.
    Drop(u64),
    /// So many percent take up to three seconds, and others overtake them.
    Delay(u64),
    /// So many percent come again later.
    Repeat(u64),
    /// The bus is down. Its streams and the journal are kept.
    BusRestart,
    /// The store is down, and comes back with all its data.
    StoreRestart,
    /// The store is down, and comes back without its last few writes.
    StoreRollback,
    /// The store is down, and comes back empty.
    StoreWipe,
}

impl Mishap {
    pub(super) fn befalls_process_of(&self, machine: &str) -> bool {
        use Mishap::{Crash, Freeze, Leave, Suspend};
        matches!(self, Crash(it) | Leave(it) | Freeze(it) | Suspend(it) if it == machine)
    }

    pub(super) fn machines(&self) -> Vec<&str> {
        use Mishap::{Crash, CutFromBus, CutFromStore, Deafen, Freeze, Leave, Suspend};
        match self {
            Crash(it) | Leave(it) | Freeze(it) | Suspend(it) => vec![it],
            CutFromBus(it) | Deafen(it) | CutFromStore(it) => vec![it],
            Mishap::Partition(one, other) => vec![one, other],
            _ => Vec::new(),
        }
    }
}

type Make = fn(&Dice, String, String) -> Mishap;

/// Each kind, with the percentage of storms that have it. Those that end every node are rare, or
/// little else would get to happen.
const KINDS: [(u64, Make); 15] = [
    (60, |_, it, _| Mishap::Crash(it)),
    (50, |_, it, _| Mishap::Leave(it)),
    (50, |_, it, _| Mishap::Freeze(it)),
    (20, |_, it, _| Mishap::Suspend(it)),
    (40, |_, it, _| Mishap::CutFromBus(it)),
    (30, |_, it, _| Mishap::Deafen(it)),
    (40, |_, it, _| Mishap::CutFromStore(it)),
    (30, |_, one, other| Mishap::Partition(one, other)),
    (50, |dice, _, _| Mishap::Drop(dice.roll(1..=30))),
    (50, |dice, _, _| Mishap::Delay(dice.roll(1..=30))),
    (50, |dice, _, _| Mishap::Repeat(dice.roll(1..=50))),
    (30, |_, _, _| Mishap::BusRestart),
    (20, |_, _, _| Mishap::StoreRestart),
    (15, |_, _, _| Mishap::StoreRollback),
    (10, |_, _, _| Mishap::StoreWipe),
];

/// One storm's character. Storms that each have a few kinds find more than ones that all have all.
pub(super) struct Weather {
    kinds: Vec<Make>,
    longest_lull: u64,
}

impl Weather {
    pub fn draw(dice: &Dice) -> Self {
        let mut kinds = Vec::new();
        while kinds.is_empty() {
            kinds.extend(KINDS.iter().filter(|(share, _)| dice.percent(*share)).map(|it| it.1));
        }
        Weather { kinds, longest_lull: dice.pick(&[1_500, 4_000, 8_000]) }
    }

    pub fn lull(&self, dice: &Dice) -> Duration {
        dice.millis(1..=self.longest_lull)
    }

    /// The next mishap that is `allowed`, and how long it lasts: briefly, about as long as a link's
    /// silence, or about as long as a lease. Weather that has no such mishap changes.
    pub fn next(
        &mut self,
        dice: &Dice,
        machines: &[String],
        allowed: impl Fn(&Mishap) -> bool,
    ) -> (Mishap, Duration) {
        const TRIES: usize = 100;
        let is_real = |mishap: &Mishap| match mishap {
            Mishap::Partition(one, other) => one != other,
            other => !other.befalls_process_of("test"),
        };
        for _ in 0..TRIES {
            let draw = |_| dice.pick(&self.kinds)(dice, dice.pick(machines), dice.pick(machines));
            if let Some(mishap) = (0..TRIES).map(draw).find(|it| is_real(it) && allowed(it)) {
                let range = dice.pick(&[1..=500, 500..=5_000, 500..=5_000, 8_000..=20_000]);
                return (mishap, dice.millis(range));
            }
            *self = Weather::draw(dice);
        }
        panic!("the storm's filter allows no mishap");
    }
}
