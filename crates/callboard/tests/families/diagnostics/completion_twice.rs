mod valid;

use valid::*;

struct Worker;

#[pool_worker(result = usize)]
impl Worker {
    fn transition(&mut self, assignment: Assignment<String>) -> WorkerActed<Self> {
        let first = assignment.complete(1);
        Ok(Actions::cont().with_send(first).with_send(assignment.complete(2)))
    }
}

fn main() {}
