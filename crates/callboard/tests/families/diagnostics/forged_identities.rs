mod valid;

use valid::*;

fn main() {
    let _ = JobId(1);
    let _ = EntryGeneration(1);
    let _ = BindingGeneration(1);
}
