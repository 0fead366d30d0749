use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Program;

/// A package manager, and how to have it install what the tests need.
pub(crate) struct Manager {
    name: &'static str,
    install: &'static [&'static str],
    redis: &'static str,
    /// Node.js and npm.
    pub(crate) node: &'static [&'static str],
    needs_root: bool,
}

const MANAGERS: [Manager; 4] = [
    Manager {
        name: "apt-get",
        install: &["install", "--yes", "--no-install-recommends"],
        redis: "redis-server",
        node: &["nodejs", "npm"],
        needs_root: true,
    },
    Manager {
        name: "dnf",
        install: &["install", "--assumeyes"],
        redis: "/usr/bin/redis-server",
        node: &["nodejs", "npm"],
        needs_root: true,
    },
    Manager {
        name: "apk",
        install: &["add"],
        redis: "redis",
        node: &["nodejs", "npm"],
        needs_root: true,
    },
    Manager {
        name: "brew",
        install: &["install"],
        redis: "redis",
        node: &["node"],
        needs_root: false,
    },
];

/// Installs each server that is not on the path with the system's package manager.
///
/// It says so first, on standard error, and leaves no service running or enabled.
pub fn install_missing() -> io::Result<()> {
    for program in [Program::Nats, Program::Redis].into_iter().filter(|it| it.find().is_none()) {
        let name = program.name();
        let manager = Manager::announced_for(name)?;
        let package = if program == Program::Redis { manager.redis } else { name };
        manager.install(&[package])?;
        // Debian alone starts what it installs.
        let is_debian = manager.name == "apt-get";
        if is_debian && Path::new("/run/systemd/system").exists() {
            manager.run("systemctl", &["disable", "--now", package])?;
        } else if is_debian && Path::new("/etc/init.d").join(package).exists() {
            manager.run("service", &[package, "stop"])?;
            manager.run("update-rc.d", &[package, "disable"])?;
        }
    }
    Ok(())
}

impl Manager {
    pub(crate) fn announced_for(name: &str) -> io::Result<&'static Manager> {
        let manager = MANAGERS.iter().find(|manager| which::which(manager.name).is_ok());
        let manager = manager
            .ok_or_else(|| io::Error::other(format!("install {name}, and put it on the path")))?;
        eprintln!("{name} is not on the path, so it will now be installed with {}.", manager.name);
        Ok(manager)
    }

    pub(crate) fn install(&self, packages: &[&str]) -> io::Result<()> {
        if self.name == "apt-get" {
            self.run(self.name, &["update"])?;
        }
        self.run(self.name, &[self.install, packages].concat())
    }

    fn run(&self, program: &str, arguments: &[&str]) -> io::Result<()> {
        let sudo = (self.needs_root && !is_root()?).then_some("sudo");
        let words: Vec<_> = sudo.iter().chain([&program]).chain(arguments).copied().collect();
        eprintln!("$ {}", words.join(" "));
        let status =
            Command::new(words[0]).args(&words[1..]).stdout(Stdio::from(io::stderr())).status()?;
        if status.success() {
            Ok(())
        } else {
            Err(io::Error::other(format!("{program} failed: {status}")))
        }
    }
}

fn is_root() -> io::Result<bool> {
    Ok(Command::new("id").arg("-u").output()?.stdout.trim_ascii() == b"0")
}
