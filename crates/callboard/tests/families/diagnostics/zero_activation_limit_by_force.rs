mod valid;

use valid::*;

fn main() {
    let _ = ActivationPolicy(0);
}
