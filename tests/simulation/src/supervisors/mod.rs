//! Commands for supervised workers that fail, are replaced, and are stopped at any moment.

mod checker;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use callboard::Parcel;
use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::simulation::{Dice, History, World};
use tokio::time::sleep;

use self::checker::{Event, Role};
use crate::listener::listener;

const ROLES: [Role; 3] = [0, 1, 2];

#[derive(Clone)]
struct Firm {
    history: History<Event>,
    dice: Dice,
    failure_percent: u64,
    proxies: Arc<Mutex<BTreeMap<Role, Addr<Mail<Worker>>>>>,
}

struct Command(u64);

struct Worker {
    role: Role,
    has_started: bool,
    firm: Firm,
}

#[behavior]
impl Worker {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        self.has_started = true;
        self.firm.history.record(Event::Started(self.role));
        self.firm.luck().map(|()| Actions::cont())
    }

    fn obey(&mut self, Command(number): Command) -> Acted<Self> {
        self.firm.history.record(Event::Handled(self.role, number));
        self.firm
            .luck()
            .map(|()| if self.firm.dice.percent(3) { Actions::finish() } else { Actions::cont() })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.has_started {
            self.firm.history.record(Event::Gone(self.role));
        }
    }
}

impl ActivationPlan for Firm {
    async fn activate(self) -> Result<(), Failure> {
        sleep(self.dice.millis(0..=30)).await;
        self.luck()
    }
}

pub async fn play(world: &World) -> Result<()> {
    let dice = world.dice();
    let (history, failure_percent) = (world.history(), dice.pick(&[0, 4, 15]));
    let firm = Firm {
        history: history.clone(),
        dice: dice.clone(),
        failure_percent,
        proxies: Arc::default(),
    };
    let custodian = move |leftover: callboard::Leftover| {
        if let Some(Command(number)) = command_in(leftover.parcel) {
            history.record(Event::Returned(number));
        }
    };
    let system = world
        .own()
        .system()
        .mailbox_capacity(dice.pick(&[1, 4, 1024]))
        .custodian(custodian)
        .build();
    if dice.percent(50) {
        firm.run_fixed(&system).await?
    } else {
        firm.run_dynamic(&system).await?
    }
    system.shutdown().await;
    firm.proxies.lock().unwrap().clear();
    checker::check(&firm.history.entries())
}

impl Firm {
    async fn run_fixed(&self, system: &System) -> Result<()> {
        let (dice, firm, employer) = (&self.dice, self.clone(), self.clone());
        let lifecycle = listener(system, move |event| match event {
            FixedLifecycle::Started { role, proxy } => {
                _ = firm.proxies.lock().unwrap().insert(role, proxy)
            }
            FixedLifecycle::Unavailable { command: Command(number), .. } => {
                firm.history.record(Event::Returned(number))
            }
            _ => {}
        });
        let hire = move |role: &Role| employer.hire(*role);
        let recovery = Recovery::permanent(
            WorkerFactory::new(hire.clone()),
            dice.pick(&[Strategy::OneForOne, Strategy::OneForAll, Strategy::RestForOne]),
            RestartLimit::new(dice.pick(&[5, 1000]), Duration::from_secs(1)),
            dice.pick(&[
                RestartRelease::immediate(),
                RestartRelease::exponential(dice.millis(1..=20), Duration::from_millis(100))?,
            ]),
        );
        let supervisor = fixed(
            hire,
            OrderedRoles::new(ROLES)?,
            ActivationPolicy::new(dice.roll(1..=3) as _)?,
            recovery,
            dice.pick(&[FailureReaction::RetireMember, FailureReaction::StopSupervisor]),
            dice.pick(&[
                ActorDrainPolicy::WaitForActorGraph,
                ActorDrainPolicy::RetireActorGraphAfter { deadline: dice.millis(1..=20) },
            ]),
            DiagnosticDisposition::DeliverTo(listener(system, drop)),
        );
        let supervisor = system.spawn(supervisor.publish_to(lifecycle).build()?);
        // With no failures, each role has to come up.
        while self.failure_percent == 0 && self.proxies.lock().unwrap().len() < ROLES.len() {
            sleep(Duration::from_millis(10)).await;
        }
        for number in 0..dice.roll(1..=150) {
            self.command(number).await;
        }
        if dice.percent(25) {
            supervisor.kill().await;
        }
        Ok(())
    }

    async fn run_dynamic(&self, system: &System) -> Result<()> {
        let (dice, firm) = (&self.dice, self.clone());
        let lifecycle = listener(system, move |news: DynamicLifecycle<Role, Worker, Firm>| {
            let event = match news.event {
                EntryEvent::Started { proxy } | EntryEvent::Replaced { proxy } => {
                    firm.proxies.lock().unwrap().insert(news.key, proxy);
                    Event::ChangeEnded(news.key)
                }
                EntryEvent::StartFailed { .. }
                | EntryEvent::ReplacementFailed { .. }
                | EntryEvent::OperationCancelled
                | EntryEvent::WorkerChangeInterrupted { .. } => Event::ChangeEnded(news.key),
                EntryEvent::CommandUnavailable { command: Command(number), .. } => {
                    Event::Returned(number)
                }
                _ => return,
            };
            firm.history.record(event);
        });
        let supervisor = system.spawn(dynamic(
            EntryCapacity::new(dice.roll(2..=3) as _)?,
            ActivationPolicy::new(dice.roll(1..=3) as _)?,
            dice.pick(&[UnexpectedExit::Retire, UnexpectedExit::KeepEmpty]),
            ActorDrainPolicy::WaitForActorGraph,
            lifecycle,
            DiagnosticDisposition::Terminate,
        ));
        for number in 0..dice.roll(1..=150) {
            let (key, submission) = (dice.pick(&ROLES), |key| self.hire(key));
            let receipt = match dice.roll(0..=19) {
                0..=3 => supervisor.ask(Start { key, submission: submission(key) }).await?.ok(),
                4 | 5 => supervisor.ask(Replace { key, submission: submission(key) }).await?.ok(),
                6 => supervisor.ask(Stop { key }).await.map(|_| None)?,
                _ => None,
            };
            if let Some(WorkerChangeReceipt { authority, .. }) = receipt {
                self.history.record(Event::ChangeAdmitted(key));
                if dice.percent(25) {
                    sleep(dice.millis(0..=20)).await;
                    supervisor.ask(Cancel { authority }).await?;
                }
            }
            self.command(number).await;
        }
        let exit = supervisor.stop().await;
        anyhow::ensure!(exit.is_normal(), "the supervisor ended as {exit}");
        Ok(())
    }

    async fn command(&self, number: u64) {
        let proxy = self.proxies.lock().unwrap().get(&self.dice.pick(&ROLES)).cloned();
        if let Some(proxy) = proxy
            && proxy.tell(Command(number)).await.is_ok()
        {
            self.history.record(Event::Admitted(number));
        }
        if self.dice.percent(40) {
            sleep(self.dice.millis(1..=30)).await;
        }
    }

    fn hire(&self, role: Role) -> WorkerSubmission<Worker, Firm> {
        WorkerSubmission::activated(
            Worker { role, has_started: false, firm: self.clone() },
            self.clone(),
        )
    }

    fn luck(&self) -> Result<(), Failure> {
        if self.dice.percent(self.failure_percent) {
            Err(Failure::new("on purpose"))
        } else {
            Ok(())
        }
    }
}

fn command_in(parcel: Parcel) -> Option<Command> {
    let of_fixed = |event| match event {
        FixedLifecycle::<Role, _>::Unavailable { command, .. } => Some(command),
        _ => None,
    };
    let of_dynamic = |news: DynamicLifecycle<Role, Worker, Firm>| match news.event {
        EntryEvent::CommandUnavailable { command, .. } => Some(command),
        _ => None,
    };
    let of_proxy = |report| match report {
        ProxyReport::<Worker, Firm>::Unavailable { command, .. } => Some(command),
        _ => None,
    };
    let opened = (parcel.open().map(Some))
        .or_else(|it| it.open().map(of_fixed))
        .or_else(|it| it.open().map(of_dynamic))
        .or_else(|it| it.open().map(of_proxy));
    opened.ok()?
}
