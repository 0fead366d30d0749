use std::io;
use std::path::PathBuf;

use crate::install::Manager;

const BROWSERS: [&str; 4] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// The browser that `CHROMIUM` names, or else Chromium or Chrome, which is installed if need be.
pub fn install_chromium() -> io::Result<PathBuf> {
    if let Some(chosen) = std::env::var_os("CHROMIUM") {
        return Ok(chosen.into());
    }
    let find = || BROWSERS.iter().find_map(|name| which::which(name).ok());
    if find().is_none() {
        Manager::announced_for("chromium")?.install(&["chromium"])?;
    }
    find().ok_or_else(|| io::Error::other("set CHROMIUM to the path of Chromium or Chrome"))
}
