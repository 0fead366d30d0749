mod valid;

use valid::*;

fn main() {
    let _ = keyed(
        counter,
        roles(),
        activation(),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(8),
        BindingCapacity::new(8).unwrap(),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
}
