//! Each scenario runs real code under the faults that a seed picks, and records what happens. Its
//! checker sees only that record.

mod deliveries;
mod listener;
mod mail;
mod nap;
mod operations;
mod pools;
mod sessions;
mod supervisors;

use std::num::NonZero;
use std::process::{self, ExitCode};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use callboard_testkit::simulation::{Failed, Simulation, World};
use clap::{Parser, ValueEnum};

/// The real time after which a seed is taken to be spinning, which stops the virtual clock.
const STUCK: Duration = Duration::from_secs(120);

/// Simulates callboard under faults. Exits with 1, and names the seeds, if any fails.
#[derive(Parser)]
#[command(bin_name = "cargo xtask simulate")]
struct Options {
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    from: u64,
    /// How many seeds to run
    #[arg(long, value_name = "K", default_value = "1000")]
    seeds: NonZero<u64>,
    /// Print all that happens
    #[arg(long)]
    trace: bool,
    /// Run this scenario, in place of the one that each seed picks
    #[arg(long, value_name = "NAME")]
    scenario: Option<Scenario>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Scenario {
    Mail,
    Sessions,
    Pools,
    Supervisors,
    Operations,
    Deliveries,
}

impl Scenario {
    fn of(seed: u64) -> Scenario {
        match seed % 10 {
            0..=2 => Scenario::Mail,
            3 | 4 => Scenario::Sessions,
            5 => Scenario::Pools,
            6 => Scenario::Supervisors,
            7 | 8 => Scenario::Operations,
            _ => Scenario::Deliveries,
        }
    }

    async fn play(self, world: World) {
        world.note(format_args!("seed {}: {self:?}", world.seed()));
        let verdict = match self {
            Scenario::Mail => mail::play(&world).await,
            Scenario::Sessions => sessions::play(&world).await,
            Scenario::Pools => pools::play(&world).await,
            Scenario::Supervisors => supervisors::play(&world).await,
            Scenario::Operations => operations::play(&world).await,
            Scenario::Deliveries => deliveries::play(&world).await,
        };
        if let Err(violation) = verdict {
            panic!("{self:?}: {violation}");
        }
    }
}

/// The scenarios' own panics pass this way, so that any other fails the seed.
fn panic_on_purpose() -> ! {
    std::panic::resume_unwind(Box::new("on purpose"))
}

fn run(options: &Options, seed: u64) -> Result<(), Failed> {
    let simulation = Simulation {
        time_limit: Duration::from_secs(15 * 60),
        step: Duration::from_millis(if seed.is_multiple_of(7) { 10 } else { 60 }),
        ..Simulation::default()
    };
    let play = async |world| options.scenario.unwrap_or(Scenario::of(seed)).play(world).await;
    if !options.trace {
        return simulation.run(seed, play);
    }
    let (result, trace) = simulation.trace(seed, play);
    print!("{trace}");
    result
}

/// Runs seeds on a thread of their own, which this one watches. Gives how many failed.
fn work(options: &Options, seeds: &Mutex<impl Iterator<Item = u64> + Send>) -> usize {
    let (begun, beginnings) = mpsc::channel();
    thread::scope(|scope| {
        let runner = scope.spawn(move || {
            let seeds = std::iter::from_fn(|| seeds.lock().ok()?.next());
            let failures =
                seeds.inspect(|seed| _ = begun.send(*seed)).filter_map(|it| run(options, it).err());
            failures.inspect(|failed| eprintln!("{failed}")).count()
        });
        let mut seed = options.from;
        loop {
            match beginnings.recv_timeout(STUCK) {
                Ok(next) => seed = next,
                Err(RecvTimeoutError::Disconnected) => return runner.join().unwrap_or(1),
                Err(RecvTimeoutError::Timeout) => {
                    eprintln!("seed {seed} failed: it was still running after {STUCK:?}");
                    process::exit(1);
                }
            }
        }
    })
}

fn main() -> ExitCode {
    let options = Options::parse();
    let seeds = Mutex::new(options.from..=options.from.saturating_add(options.seeds.get() - 1));
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let failures: usize = thread::scope(|scope| {
        let threads = if options.trace { 1 } else { cores };
        let workers: Vec<_> =
            (0..threads).map(|_| scope.spawn(|| work(&options, &seeds))).collect();
        workers.into_iter().map(|worker| worker.join().unwrap_or(1)).sum()
    });
    eprintln!("{failures} of {} seeds failed", options.seeds);
    if failures == 0 {
        return ExitCode::SUCCESS;
    }
    eprintln!("to see one, add: --from SEED --seeds 1 --trace");
    ExitCode::FAILURE
}
