mod valid;

use valid::*;

fn start(supervisor: Handle<DynamicSupervisor<u8, Greeter>>) {
    let _ = supervisor.ask(Start { key: 1, submission: WorkerSubmission::immediate(Printer) });
}

fn main() {}
