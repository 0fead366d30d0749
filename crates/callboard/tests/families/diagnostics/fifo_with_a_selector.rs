mod valid;

use valid::*;

fn main() {
    let _ = fifo(
        counter,
        roles(),
        |key: &u8| key % 2,
        activation(),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(8),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
}
