mod valid;

use valid::*;

fn main() {
    let source = WorkerFactory::new(|_: &u8| WorkerSubmission::immediate(Printer));
    let limit = RestartLimit::new(1, std::time::Duration::MAX);
    let _ = fixed(
        greeter,
        roles(),
        activation(),
        Recovery::permanent(source, Strategy::OneForOne, limit, RestartRelease::immediate()),
        FailureReaction::RetireMember,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
}
