mod valid;

use valid::*;

fn main() {
    let _ = keyed(
        counter,
        roles(),
        |key: &u8| key % 2,
        BindingCapacity::new(8).unwrap(),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(8),
        activation(),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
}
