//! Does what the template's build script does, from another folder.

use callboard_contract::{Error, Target, build};

#[expect(dead_code, reason = "it would look for the contract here, so it is only compiled")]
#[path = "../../crates/callboard-cli/template/build.rs"]
mod template;

fn main() -> Result<(), Error> {
    build("../../crates/callboard-cli/template/asyncapi.yaml", Target::RustMessages).map(drop)
}
