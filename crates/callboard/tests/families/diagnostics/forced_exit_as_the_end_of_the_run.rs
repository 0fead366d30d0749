mod valid;

use callboard::Settlement;
use valid::*;

async fn finish(supervisor: Handle<DynamicSupervisor<u8, Greeter>>) -> Settlement {
    supervisor.stop().await
}

fn pretend() -> Settlement {
    Settlement { forced: true, leftovers: 0 }
}

fn main() {}
