mod valid;

use valid::*;

struct Worker;

#[pool_worker]
impl Worker {
    fn transition(&mut self, assignment: Assignment<String>) -> WorkerActed<Self> {
        send(assignment.complete(1))
    }
}

fn main() {}
