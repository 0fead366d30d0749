mod valid;

use callboard::{Deadline, ReceiveTimeout};
use valid::*;

fn shallow(worker: Handle<Deadline<Greeter>>) {
    let _ = worker.try_tell(Print);
}

fn deep(worker: Handle<Deadline<ReceiveTimeout<Deadline<ReceiveTimeout<Greeter>>>>>) {
    let _ = worker.try_tell(Print);
}

fn main() {}
