mod valid;

use valid::*;

#[callboard::one_of]
enum Either {
    Greeter(Greeter),
    Printer(Printer),
}

fn main() {}
