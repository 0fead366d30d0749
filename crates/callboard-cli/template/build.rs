//! Checks the contract, and generates the messages from it.

use callboard_contract::{Error, Target, build};

fn main() -> Result<(), Error> {
    build("asyncapi.yaml", Target::RustMessages).map(drop)
}
