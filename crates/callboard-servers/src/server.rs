use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(30);
const LOG: &str = "server.log";

/// The servers that a cluster needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// `nats-server`, with JetStream.
    Nats,
    /// `redis-server`, with no persistence unless it is asked for.
    Redis,
}

impl Program {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Program::Nats => "nats-server",
            Program::Redis => "redis-server",
        }
    }

    /// Debian puts `nats-server` in a directory that only root has on its path.
    pub(crate) fn find(self) -> Option<PathBuf> {
        which::which(self.name())
            .or_else(|_| which::which(Path::new("/usr/sbin").join(self.name())))
            .ok()
    }

    fn arguments(self, port: &str) -> Vec<&str> {
        match self {
            Program::Nats => vec!["-a", "127.0.0.1", "-p", port, "-js", "-sd", "data"],
            Program::Redis => vec!["--bind", "127.0.0.1", "--port", port, "--save", ""],
        }
    }

    fn ready_line(self) -> &'static str {
        match self {
            Program::Nats => "Server is ready",
            Program::Redis => "Ready to accept connections",
        }
    }
}

/// A running server with a directory of its own. Dropping it kills the one and removes the other.
#[derive(Debug)]
pub struct Server {
    program: Program,
    arguments: Vec<String>,
    port: u16,
    process: Option<Child>,
    directory: TempDir,
}

impl Server {
    /// Starts a server, and waits until it says that it is ready.
    pub fn start(program: Program) -> io::Result<Server> {
        Self::start_with(program, &[])
    }

    /// The same with further arguments, in which `{port}` stands for the port.
    pub fn start_with(program: Program, arguments: &[&str]) -> io::Result<Server> {
        let start = || {
            let port = free_port()?;
            let arguments =
                arguments.iter().map(|it| it.replace("{port}", &port.to_string())).collect();
            let directory = TempDir::with_prefix(format!("{}-", program.name()))?;
            let mut server = Server { program, arguments, port, process: None, directory };
            server.resume().map(|()| server)
        };
        // Another process may take the port first.
        start().or_else(|_| start())
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Its URL, without TLS or credentials.
    pub fn url(&self) -> String {
        let scheme = if self.program == Program::Nats { "nats" } else { "redis" };
        format!("{scheme}://127.0.0.1:{}", self.port)
    }

    /// Its working directory, where it keeps its data.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Kills it without warning, and keeps its directory.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// Starts it again on the same port and directory, and kills it first if need be.
    pub fn resume(&mut self) -> io::Result<()> {
        self.kill();
        let name = self.program.name();
        let missing =
            || io::Error::new(io::ErrorKind::NotFound, format!("{name} is not installed"));
        let log_path = self.directory().join(LOG);
        let log = File::create(&log_path)?;
        let mut command = Command::new(self.program.find().ok_or_else(missing)?);
        command.args(self.program.arguments(&self.port.to_string())).args(&self.arguments);
        command
            .current_dir(self.directory())
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        let process = self.process.insert(command.spawn()?);

        let started = Instant::now();
        loop {
            let has_exited = process.try_wait()?.is_some();
            let said = fs::read_to_string(&log_path)?;
            if has_exited || started.elapsed() > PATIENCE {
                return Err(io::Error::other(format!("{name} did not start:\n{said}")));
            }
            if said.contains(self.program.ready_line()) {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A loopback port that is free now.
///
/// It is below the ports that systems give to outgoing connections, so none of those takes it while
/// its server is restarting.
pub fn free_port() -> io::Result<u16> {
    let random = RandomState::new();
    let mut ports = (0..100).map(|attempt| 10_000 + (random.hash_one(attempt) % 20_000) as u16);
    let free = ports.find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
    free.ok_or_else(|| io::Error::other("no loopback port is free"))
}
