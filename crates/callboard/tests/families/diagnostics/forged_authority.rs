mod valid;

use valid::*;

fn main() {
    let _: CancelAuthority<u8, Greeter> = CancelAuthority { key: 1 };
}
