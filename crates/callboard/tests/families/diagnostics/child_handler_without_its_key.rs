mod valid;

use valid::*;

struct Parent;

#[behavior(effects = Spawn<StableProxy<Greeter>, u8>)]
impl Parent {
    fn greeter(&mut self, _: FromChild<StableProxy<Greeter>>) {}
}

fn main() {}
