mod valid;

use valid::*;

fn cancel(supervisor: Handle<DynamicSupervisor<u8, Greeter>>, authority: CancelAuthority<u8, Printer>) {
    let _ = supervisor.ask(Cancel { authority });
}

fn main() {}
