use callboard::prelude::*;

#[derive(Clone)]
struct Pool;
struct Store;

#[behavior(resources = Pool)]
impl Store {}

fn main() {
    System::new().spawn(Store);
}
