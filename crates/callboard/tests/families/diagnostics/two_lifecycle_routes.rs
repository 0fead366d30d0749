mod valid;

use valid::*;

fn publish() {
    let supervisor = fixed(
        greeter,
        roles(),
        activation(),
        Recovery::temporary(),
        FailureReaction::RetireMember,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    let _ = supervisor.publish_to(callboard_testkit::addr(1)).publish_to(callboard_testkit::addr(2));
}

fn main() {}
