mod valid;

use valid::*;

fn main() {
    let supervisor = fixed(
        greeter,
        roles(),
        activation(),
        Recovery::temporary(),
        FailureReaction::RetireMember,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    System::new().spawn(supervisor);
}
