//! Generates each contract's code into a folder of its own.

use std::path::Path;

use callboard_contract::{Contract, Error, Target};

const CONTRACTS: [(&str, &str); 4] = [
    ("review", "../../contracts/review.yaml"),
    ("patterns", "../../contracts/patterns.yaml"),
    ("exchanges", "../../crates/callboard/tests/interact/contract.yaml"),
    ("awkward", "awkward.yaml"),
];

fn main() -> Result<(), Error> {
    let out = std::env::var_os("OUT_DIR").expect("Cargo sets it");
    for (name, path) in CONTRACTS {
        println!("cargo::rerun-if-changed={path}");
        let contract = Contract::load(path)?;
        for target in [
            Target::RustMessages,
            Target::RustInteractions,
            Target::TypeScript,
            Target::TypeScriptPeers,
        ] {
            contract
                .generate(target)
                .map_err(Error::Invalid)?
                .write(&Path::new(&out).join(name))?;
        }
    }
    Ok(())
}
