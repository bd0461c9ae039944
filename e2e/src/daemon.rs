//! Programs that a test starts for itself.

use std::{
    net::{IpAddr, SocketAddr, TcpListener, TcpStream},
    process::{Child, Command, Stdio},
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

/// Below the range that the kernel hands out, and never the same twice, so that nothing else can take it first.
pub fn free_address(ip: IpAddr) -> SocketAddr {
    static NEXT: std::sync::atomic::AtomicU16 = std::sync::atomic::AtomicU16::new(20_000);
    let mut addresses = std::iter::repeat_with(|| {
        SocketAddr::new(ip, NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
    });
    addresses
        .find(|address| TcpListener::bind(address).is_ok())
        .unwrap()
}

/// Runs for as long as this lives.
pub struct Daemon {
    child: Child,
    log: NamedTempFile,
}

impl Daemon {
    /// The line is split at its spaces.
    pub fn start(line: &str) -> Self {
        let (log, words) = (
            NamedTempFile::new().unwrap(),
            line.split_whitespace().collect::<Vec<_>>(),
        );
        let output = || Stdio::from(log.as_file().try_clone().unwrap());
        let child = Command::new(words[0])
            .args(&words[1..])
            .stdout(output())
            .stderr(output())
            .spawn();
        Self {
            child: child.unwrap_or_else(|error| panic!("cannot run {}: {error}", words[0])),
            log,
        }
    }

    pub async fn listening_at(mut self, address: SocketAddr) -> Self {
        eventually(&format!("a listener at {address}"), async || {
            assert!(!self.has_ended(), "it has ended");
            TcpStream::connect(address).ok()
        })
        .await;
        self
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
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
            self.log()
                .lines()
                .rev()
                .take(8)
                .for_each(|line| println!("{line}"));
        }
    }
}
