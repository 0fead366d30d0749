mod valid;

use valid::*;

fn stop(supervisor: Handle<DynamicSupervisor<u8, Greeter>>) {
    let _ = supervisor.ask(Stop { key: "north" });
}

fn main() {}
