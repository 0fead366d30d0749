use callboard::prelude::*;

struct Counter;
struct Add;
struct Reset;
struct Subtract;

#[behavior]
impl Counter {
    fn add(&mut self, _: Add) {}

    fn reset(&mut self, _: Reset) {}
}

fn main() {
    let _ = System::new().spawn(Counter).try_tell(Subtract);
}
