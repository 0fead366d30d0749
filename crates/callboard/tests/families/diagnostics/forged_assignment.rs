mod valid;

use valid::*;

fn main() {
    let _ = Assignment { token: 1, payload: () };
}
