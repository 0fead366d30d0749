//! Workers that take a fixed time over each job, and write down that they did it.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use callboard::atomic::*;
use callboard::prelude::*;

use crate::plan::{JOB_TIME, Plan};

/// Jobs that may wait, for each worker.
const BACKLOG: usize = 5;

pub type Pool = Addr<FifoCommand<u32, u64, u64>>;
pub type PoolReply = FifoReply<u32, u64, u64>;

#[derive(Clone)]
struct Ledger {
    file: Arc<File>,
    sabotage: bool,
}

#[derive(Debug, PartialEq)]
struct Work(u64);

#[task]
impl Work {
    async fn run(self, ledger: Ledger) -> u64 {
        tokio::time::sleep(JOB_TIME).await;
        // Sabotage loses a third of the jobs, and does a third twice.
        let times = if ledger.sabotage { self.0 as usize % 3 } else { 1 };
        let lines = format!("{}\n", self.0).repeat(times);
        (&*ledger.file).write_all(lines.as_bytes()).expect("the ledger is writable");
        self.0
    }
}

struct Worker;

#[pool_worker(result = u64, effects = CompleteAfter<Work>, resources = Ledger)]
impl Worker {
    fn transition(&mut self, assignment: Assignment<u64>) -> WorkerActed<Self> {
        send(assignment.complete_after(Work))
    }
}

pub fn start(system: &System, plan: &Plan, ledger: &Path) -> Result<Pool> {
    let pool = fifo(
        |_: &u32| WorkerSubmission::immediate(Worker),
        OrderedRoles::new(0..plan.workers)?,
        ActivationPolicy::new(plan.workers as usize)?,
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(BACKLOG * plan.workers as usize),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    )?;
    let ledger = Ledger { file: Arc::new(File::create(ledger)?), sabotage: plan.sabotage };
    Ok(system.spawn_with(pool, ledger).addr())
}
