//! Generates the messages from their contract.

use callboard_contract::{Error, Target};

fn main() -> Result<(), Error> {
    callboard_contract::build("asyncapi.yaml", Target::RustMessages).map(drop)
}
