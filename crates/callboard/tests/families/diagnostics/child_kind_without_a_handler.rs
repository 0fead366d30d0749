mod valid;

use valid::*;

struct Parent;

#[effects]
enum Hire {
    Greeter(Spawn<StableProxy<Greeter>>),
    Printer(Spawn<StableProxy<Printer>>),
}

#[behavior(effects = Hire)]
impl Parent {
    fn greeter(&mut self, _: FromChild<StableProxy<Greeter>>) {}
}

fn main() {}
