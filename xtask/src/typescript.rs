//! The checks that run under Node.js. The root's `package.json` has their commands.

use anyhow::Result;
use callboard_servers::{NodeTools, install_chromium};
use xshell::{Shell, cmd};

pub fn lint(shell: &Shell) -> Result<()> {
    NodeTools::install(&shell.current_dir())?;
    Ok(cmd!(shell, "npm run --silent lint").run()?)
}

pub fn test(shell: &Shell) -> Result<()> {
    let chromium = install_chromium()?;
    // This builds the sample's binary with the features of the other tests, and so only once.
    cmd!(shell, "cargo test --locked --workspace --all-features --test embedded --no-run").run()?;
    Ok(cmd!(shell, "npm test --silent").env("CHROMIUM", chromium).run()?)
}
