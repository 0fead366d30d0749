mod valid;

use valid::*;

struct Worker;

#[pool_worker(result = usize)]
impl Worker {
    fn transition(&mut self, _: Assignment<String>) -> WorkerActed<Self> {
        send(Completion { token: 1, result: 0 })
    }
}

fn main() {}
