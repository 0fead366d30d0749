mod valid;

use valid::*;

fn main() {
    let _ = fixed(
        greeter,
        Vec::new(),
        activation(),
        Recovery::temporary(),
        FailureReaction::RetireMember,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    let _ = fifo(
        counter,
        OrderedRoles::new([]),
        activation(),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(8),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
}
