//! The ways between the processes and the servers, and what the current mishaps do to them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use callboard_cluster::bus::MemoryBus;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::Mishap;
use super::stage::Stage;

/// The milliseconds for which something is delayed, or after which it comes again.
const LATE: RangeInclusive<u64> = 1..=3_000;
/// When a client gives up on a server's answer.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct Network {
    pub stage: Stage,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Each with the time of its end.
    mishaps: Vec<(Mishap, Duration)>,
    in_flight: BTreeMap<(Duration, u64), Arrive>,
    sent: u64,
    ports: Vec<Arc<Port>>,
}

/// What happens when something arrives. It runs in the test's runtime, where the servers are.
pub(super) type Arrive = Arc<dyn Fn(&Network) + Send + Sync>;

/// One process's connections.
pub(super) struct Port {
    pub machine: String,
    pub subscriptions: MemoryBus,
    pub bus_connection: AtomicU64,
    is_open: AtomicBool,
}

impl Port {
    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    ToBus,
    FromBus,
    /// To or from the store.
    Store,
}

impl Way {
    fn is_cut_by(self, mishap: &Mishap, machine: &str) -> bool {
        match mishap {
            Mishap::BusRestart => self != Way::Store,
            Mishap::CutFromBus(it) => self != Way::Store && it == machine,
            Mishap::Deafen(it) => self == Way::FromBus && it == machine,
            Mishap::CutFromStore(it) => self == Way::Store && it == machine,
            Mishap::StoreRestart | Mishap::StoreRollback | Mishap::StoreWipe => self == Way::Store,
            _ => false,
        }
    }
}

impl Network {
    pub fn new(stage: Stage) -> Self {
        Network { stage, state: Arc::default() }
    }

    pub fn open_port(&self, machine: &str) -> Arc<Port> {
        let (machine, is_open) = (machine.to_owned(), true.into());
        let port =
            Port { machine, subscriptions: <_>::default(), bus_connection: 0.into(), is_open };
        Arc::clone(self.state.lock().ports.push_mut(Arc::new(port)))
    }

    pub fn close_port(&self, port: &Port) {
        port.is_open.store(false, Ordering::Relaxed);
        self.state.lock().ports.retain(|port| port.is_open());
    }

    /// Those that can hear what `machine` publishes.
    pub fn listeners_to(&self, machine: &str) -> Vec<Arc<Port>> {
        let state = self.state.lock();
        let keeps_from = |mishap: &Mishap, listener: &str| match mishap {
            Mishap::Partition(one, other) => {
                [(&**one, &**other), (other, one)].contains(&(machine, listener))
            }
            _ => Way::FromBus.is_cut_by(mishap, listener),
        };
        let hears =
            |port: &&Arc<Port>| !state.mishaps.iter().any(|it| keeps_from(&it.0, &port.machine));
        state.ports.iter().filter(hears).cloned().collect()
    }

    pub fn begin(&self, mishap: Mishap, lasting: Duration) {
        let mut state = self.state.lock();
        for port in state.ports.iter().filter(|it| Way::ToBus.is_cut_by(&mishap, &it.machine)) {
            port.bus_connection.fetch_add(1, Ordering::Relaxed);
        }
        state.mishaps.push((mishap, self.stage.now().saturating_add(lasting)));
    }

    /// When the last of the mishaps that are `wanted` ends, if one is going on.
    pub fn end_of(&self, wanted: impl Fn(&Mishap) -> bool) -> Option<Duration> {
        let state = self.state.lock();
        state.mishaps.iter().filter(|(mishap, _)| wanted(mishap)).map(|(_, end)| *end).max()
    }

    /// Ends the mishaps that are over, and lets arrive what is due.
    pub fn tick(&self, now: Duration) {
        self.state.lock().mishaps.retain(|(_, end)| now < *end);
        let next = || {
            Some(self.state.lock().in_flight.first_entry().filter(|it| it.key().0 <= now)?.remove())
        };
        while let Some(arrive) = next() {
            arrive(self);
        }
    }

    /// What is in flight may hold the network itself.
    pub fn dismantle(&self) {
        let state = std::mem::take(&mut *self.state.lock());
        drop(state);
    }

    /// Sends something on its way, which a mishap may bar or prolong. Returns `false` if it is lost.
    pub fn send(&self, port: &Port, way: Way, arrive: Arrive) -> bool {
        let dice = &self.stage.dice;
        let cut_until = self.end_of(|mishap| way.is_cut_by(mishap, &port.machine));
        let due = match cut_until {
            _ if !port.is_open() || self.strikes(|it| matches!(it, Mishap::Drop(_))) => {
                return false;
            }
            // A NATS client keeps some of what it is given, and sends it however old it is.
            Some(end) if way == Way::ToBus && dice.percent(25) => end,
            Some(_) => return false,
            None if self.strikes(|it| matches!(it, Mishap::Delay(_))) => {
                self.stage.now() + dice.millis(LATE)
            }
            None => self.stage.now(),
        };
        self.schedule(due, arrive);
        true
    }

    /// Runs `work` where the servers are, whatever the mishaps.
    #[cfg(feature = "interact")]
    pub fn on_servers(&self, work: impl Fn() + Send + Sync + 'static) {
        self.schedule(self.stage.now(), Arc::new(move |_| work()));
    }

    /// Has `arrive` happen once more, later, if things are being repeated.
    pub fn maybe_repeat(&self, arrive: &Arrive) {
        if self.strikes(|it| matches!(it, Mishap::Repeat(_))) {
            self.schedule(self.stage.now() + self.stage.dice.millis(LATE), Arc::clone(arrive));
        }
    }

    /// Has a server run `serve`, and gives its answer unless either way failed. A call that failed
    /// may still run later, and more than once.
    pub async fn call<T: Clone + Send + Sync + 'static>(
        &self,
        port: &Arc<Port>,
        [there, back]: [Way; 2],
        serve: impl Fn() -> Option<T> + Send + Sync + 'static,
    ) -> Option<T> {
        let (answer, mut answers) = mpsc::unbounded_channel();
        let caller = Arc::clone(port);
        let request: Arrive = Arc::new(move |network| {
            // A server that has gone down since takes no request.
            if network.end_of(|mishap| there.is_cut_by(mishap, "")).is_none()
                && let Some(served) = serve()
            {
                let answer = answer.clone();
                network.send(&caller, back, Arc::new(move |_| drop(answer.send(served.clone()))));
            }
        });
        if !self.send(port, there, Arc::clone(&request)) && self.stage.dice.percent(50) {
            // The connection is refused, which is quicker than a silence.
            sleep(Duration::from_millis(1)).await;
            return None;
        }
        let answer =
            timeout(PATIENCE - Duration::from_millis(1), answers.recv()).await.ok().flatten();
        if answer.is_none() && port.is_open() {
            self.maybe_repeat(&request);
        }
        answer
    }

    fn strikes(&self, is_of_kind: impl Fn(&Mishap) -> bool) -> bool {
        self.state.lock().mishaps.iter().any(|(mishap, _)| {
            let (Mishap::Drop(share) | Mishap::Delay(share) | Mishap::Repeat(share)) = mishap
            else {
                return false;
            };
            is_of_kind(mishap) && self.stage.dice.percent(*share)
        })
    }

    fn schedule(&self, due: Duration, arrive: Arrive) {
        let State { in_flight, sent, .. } = &mut *self.state.lock();
        *sent += 1;
        in_flight.insert((due, *sent), arrive);
    }
}
