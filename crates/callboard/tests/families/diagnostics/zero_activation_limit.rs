mod valid;

use valid::*;

fn main() {
    let _ = fixed(
        greeter,
        roles(),
        0,
        Recovery::temporary(),
        FailureReaction::RetireMember,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    let _ = fifo(
        counter,
        roles(),
        ActivationPolicy::new(0),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(8),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
}
