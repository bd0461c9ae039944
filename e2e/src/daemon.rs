//! Programs that a test starts for itself.

use std::{
    net::{IpAddr, SocketAddr, TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicU16, Ordering},
};

use tempfile::NamedTempFile;

use crate::{
    eventually,
    target::{self, setting},
};

/// A path among the programs that `e2e/lab/install` installs.
pub fn tool(path: &str) -> String {
    format!("{}/{path}", setting("LAB_TOOLS"))
}

/// An address to listen at. Its port is below the range that the kernel hands out, and never the
/// same twice, so that nothing else can take it first.
pub fn free_address(ip: IpAddr) -> SocketAddr {
    static NEXT_PORT: AtomicU16 = AtomicU16::new(20_000);
    loop {
        let address = SocketAddr::new(ip, NEXT_PORT.fetch_add(1, Ordering::Relaxed));
        if TcpListener::bind(address).is_ok() {
            return address;
        }
    }
}

/// A process that runs for as long as this lives. A failed test prints the end of its log.
pub struct Daemon {
    child: Child,
    log: NamedTempFile,
}

impl Daemon {
    /// Starts a command line, which is split at its spaces.
    pub fn start(line: &str) -> Self {
        let log = NamedTempFile::new().unwrap();
        let to_log = || Stdio::from(log.as_file().try_clone().unwrap());
        let words: Vec<_> = line.split_whitespace().collect();
        let program = words[0];
        let child = Command::new(program)
            .args(&words[1..])
            .stdout(to_log())
            .stderr(to_log())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
        Self { child, log }
    }

    /// Waits until it accepts connections, and panics if it ends first.
    pub async fn listening_at(mut self, address: SocketAddr) -> Self {
        eventually(&format!("a listener at {address}"), async || {
            assert!(!self.has_ended(), "it has ended");
            TcpStream::connect(address).ok()
        })
        .await;
        self
    }

    /// Its process ID.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Whether the process has exited. This does not wait.
    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// All that it has written so far, to standard output and standard error.
    pub fn log(&self) -> String {
        let bytes = std::fs::read(&self.log).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if !self.has_ended() {
            // Fails if it has just ended by itself.
            let _ = target::try_run("kill", &[&self.child.id().to_string()], "");
        }
        self.child.wait().unwrap();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            for line in &lines[lines.len().saturating_sub(8)..] {
                println!("{line}");
            }
        }
    }
}
