//! The least that it takes to get a result from a pool.

use callboard::atomic::*;
use callboard::prelude::*;

struct WordCounter;

#[pool_worker(result = usize)]
impl WordCounter {
    fn transition(&mut self, assignment: Assignment<String>) -> WorkerActed<Self> {
        let words = assignment.payload().split_whitespace().count();
        Ok(Actions::cont().with_send(assignment.complete(words)))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let system = System::new();
    let pool = system.spawn(fifo(
        |_| WorkerSubmission::immediate(WordCounter),
        OrderedRoles::new(0..4)?,
        ActivationPolicy::new(4)?,
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(100),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    )?);
    let words = pool.ask(Execute::new("pure typed actors".to_owned())).await??;
    assert_eq!(words, 3);
    system.shutdown().await;
    Ok(())
}
