mod valid;

use valid::*;

struct Worker;

#[pool_worker(result = usize)]
impl Worker {
    fn transition(&mut self, assignment: Assignment<String>) -> WorkerActed<Self> {
        let text = assignment.payload().clone();
        Ok(Actions::cont().with_send(assignment.complete(text)))
    }
}

fn main() {}
