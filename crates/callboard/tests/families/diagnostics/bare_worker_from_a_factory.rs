mod valid;

use valid::*;

fn main() {
    let _ = fifo(
        |_| Counter,
        roles(),
        activation(),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(8),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
}
