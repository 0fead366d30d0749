//! Moves the clock, starts and ends processes, and gives each its turn.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use callboard_behavior::Failure;
use futures_util::FutureExt;

use super::machine::Servers;
use super::panics::Panics;
use super::process::Process;
use super::stage::Stage;
use super::{Failed, Machine, Mishap, ProcessId, Simulation, World};

const RESTART_AFTER: Duration = Duration::from_secs(1);

struct Driver<'a> {
    stage: Stage,
    world: World,
    programs: Vec<(Machine, Process<'static, Result<(), Failure>>)>,
    test: Process<'a, ()>,
}

pub(super) fn run(
    settings: &Simulation,
    stage: &Stage,
    test: impl AsyncFnOnce(World),
) -> Result<(), Failed> {
    assert!(
        tokio::runtime::Handle::try_current().is_err(),
        "a simulation makes its own runtimes: call it from a plain `#[test]`"
    );
    let panics = Panics::of(stage);
    let mut driver = Driver::new(stage, test);
    let longest_step = (settings.step.as_millis() as u64).max(1);
    let reason = loop {
        let step = stage.dice.millis(1..=longest_step);
        let turn = catch_unwind(AssertUnwindSafe(|| driver.turn(step)));
        let mut seen = panics.take().into_iter();
        let cause = if settings.allows_panics {
            seen.next_back().filter(|_| turn.is_err())
        } else {
            seen.next()
        };
        match (cause, turn) {
            (Some(panic), _) => break panic,
            (None, Err(panic)) => break Failure::from_panic(panic).to_string(),
            (None, Ok(Some(()))) => return Ok(()),
            (None, Ok(None)) if stage.now() >= settings.time_limit => {
                let berths = driver.world.0.berths.borrow();
                let troubles = berths.iter().filter_map(|it| Some(format!("; {}", it.trouble()?)));
                let (limit, troubles) = (settings.time_limit, troubles.collect::<String>());
                break format!("the test had not ended after {limit:?} of virtual time{troubles}");
            }
            (None, Ok(None)) => {}
        }
    };
    Err(Failed { seed: stage.seed, reason })
}

impl<'a> Driver<'a> {
    fn new(stage: &Stage, main: impl AsyncFnOnce(World) + 'a) -> Self {
        let mut test = Process::new(&stage.dice);
        let inside = test.enter();
        let world = World::new(&Servers::new(stage));
        drop(inside);
        let its_world = world.clone();
        test.begin(async move { main(its_world).await }.boxed_local());
        Driver { stage: stage.clone(), world, programs: Vec::new(), test }
    }

    /// Gives `Some` once the test has ended.
    fn turn(&mut self, step: Duration) -> Option<()> {
        let now = self.stage.advance(step);
        self.start_programs(now);
        let mut programs = std::mem::take(&mut self.programs);
        self.stage.dice.shuffle(&mut programs);
        for (machine, process) in programs {
            self.stage.hand_to(Some(machine.id()));
            let goes_on = self.run_program(&machine, process, step);
            self.programs.extend(goes_on.map(|process| (machine, process)));
        }
        self.stage.hand_to(Some(self.world.own().id()));
        let ended = self.test.run(step);
        let _inside = self.test.enter();
        self.world.servers().network.tick(now);
        ended
    }

    fn start_programs(&mut self, now: Duration) {
        let network = &self.world.servers().network;
        for berth in self.world.0.berths.borrow_mut().iter_mut() {
            let is_due = berth.running.is_none() && berth.starts_at.is_some_and(|at| at <= now);
            if is_due && network.end_of(|it| it.befalls_process_of(&berth.name)).is_none() {
                berth.lives += 1;
                let id = ProcessId { machine: berth.name.as_str().into(), life: berth.lives };
                let machine = berth.running.insert(Machine::new(id, self.world.servers()));
                let mut process = Process::new(&self.stage.dice);
                process.begin((berth.program)(machine.clone()));
                self.programs.push((machine.clone(), process));
            }
        }
    }

    /// Gives the process back unless it has ended.
    fn run_program<'p>(
        &self,
        machine: &Machine,
        mut process: Process<'p, Result<(), Failure>>,
        step: Duration,
    ) -> Option<Process<'p, Result<(), Failure>>> {
        let (network, name) = (&self.world.servers().network, &*machine.id().machine);
        let suffers = |wanted: &dyn Fn(&Mishap) -> bool| network.end_of(wanted).is_some();
        if suffers(&|it| matches!(it, Mishap::Crash(it) if it == name)) {
            self.world.0.crashes.record(Mishap::Crash(name.to_owned()));
            self.stage.hand_to(None);
        } else if suffers(&|it| matches!(it, Mishap::Suspend(it) if it == name)) {
            return Some(process);
        } else if suffers(&|it| matches!(it, Mishap::Freeze(it) if it == name)) {
            process.miss(step);
            return Some(process);
        } else {
            let end = match process.run(step) {
                None => return Some(process),
                Some(Ok(())) => "ended".to_owned(),
                Some(Err(failure)) => format!("failed: {failure}"),
            };
            self.stage.note(format_args!("the program {end}"));
            self.world.with_berth(name, |berth| berth.last_end = Some(end));
        }
        network.close_port(&machine.port);
        self.world.with_berth(name, |berth| {
            berth.running = None;
            berth.starts_at = berth.starts_at.map(|_| self.stage.now() + RESTART_AFTER);
        });
        None
    }
}

/// The end of a run is a crash of everything.
impl Drop for Driver<'_> {
    fn drop(&mut self) {
        self.stage.hand_to(None);
        self.programs.clear();
        let _inside = self.test.enter();
        let network = &self.world.servers().network;
        network.close_port(&self.world.own().port);
        network.dismantle();
        // Programs tend to hold the world that holds them.
        drop(self.world.0.berths.take());
    }
}
