mod valid;

use valid::*;

fn main() {
    let _ = fifo(
        counter,
        roles(),
        activation(),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        Interruption::Fail,
        BacklogCapacity::new(8),
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
}
