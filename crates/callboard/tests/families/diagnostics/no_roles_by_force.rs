mod valid;

use valid::*;

fn main() {
    let _ = OrderedRoles::<u8>(Vec::new());
}
