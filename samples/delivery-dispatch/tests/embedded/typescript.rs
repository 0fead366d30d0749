//! The types on which the TypeScript self-check and the page are written.

use std::path::Path;

use callboard_contract::{Contract, Target};

#[test]
fn the_checked_in_types_are_those_of_the_contract() {
    let types = Contract::load("asyncapi.yaml").unwrap().generate(Target::TypeScript).unwrap();
    assert!(
        types.is_current(Path::new("typescript")),
        "run `callboard generate typescript asyncapi.yaml --out typescript` in the sample"
    );
}
