//! The one installation of npm packages that every check shares.

use std::fs::{self, File};
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::install::Manager;

/// The installed packages of an npm project.
#[derive(Debug)]
pub struct NodeTools {
    modules: PathBuf,
}

impl NodeTools {
    /// Runs `npm ci` in `root`, unless its lockfile is installed, and first installs Node.js if it is
    /// missing. Many processes may call it at once.
    pub fn install(root: &Path) -> Result<Self> {
        fs::create_dir_all(root.join("target"))?;
        let turn = File::create(root.join("target/npm.lock"))?;
        turn.lock()?;
        if which::which("npm").is_err() {
            let manager = Manager::announced_for("Node.js with npm")?;
            manager.install(manager.node)?;
        }
        let modules = std::path::absolute(root.join("node_modules"))?;
        let (wanted, installed) =
            (fs::read(root.join("package-lock.json"))?, modules.join(".installed"));
        if fs::read(&installed).ok().as_ref() != Some(&wanted) {
            let npm = which::which("npm")?;
            let output =
                Command::new(npm).args(["ci", "--prefer-offline"]).current_dir(root).output()?;
            let errors = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "`npm ci` failed:\n{errors}");
            fs::write(installed, wanted)?;
        }
        Ok(NodeTools { modules })
    }

    /// Makes `folder` a project of ES modules that has these packages.
    pub fn lend_to(&self, folder: &Path) -> Result<()> {
        let link = folder.join("node_modules");
        _ = fs::remove_dir_all(&link);
        symlink(&self.modules, link)?;
        Ok(fs::write(folder.join("package.json"), r#"{ "private": true, "type": "module" }"#)?)
    }
}
