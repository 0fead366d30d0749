mod valid;

use valid::*;

struct Worker;

#[pool_worker(result = usize)]
impl Worker {
    fn transition(&mut self, _: String) -> WorkerActed<Self> {
        Ok(Actions::cont())
    }
}

fn main() {}
