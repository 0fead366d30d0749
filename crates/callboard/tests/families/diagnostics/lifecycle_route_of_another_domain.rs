mod valid;

use valid::*;

fn publish(route: Addr<FixedLifecycle<u8, Print>>) {
    let supervisor = fixed(
        greeter,
        roles(),
        activation(),
        Recovery::temporary(),
        FailureReaction::RetireMember,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    let _ = supervisor.publish_to(route);
}

fn main() {}
