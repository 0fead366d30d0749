use callboard::prelude::*;

struct Counter;
struct Add;

#[behavior]
impl Counter {
    async fn add(&mut self, _: Add) {}
}

fn main() {
    System::new().spawn(Counter);
}
