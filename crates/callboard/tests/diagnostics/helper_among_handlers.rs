use callboard::prelude::*;

struct Counter;

#[behavior]
impl Counter {
    fn new() -> Self {
        Counter
    }
}

fn main() {
    System::new().spawn(Counter::new());
}
