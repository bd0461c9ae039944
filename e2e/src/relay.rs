//! Passes connections on to a server, notes what is sent to it, and can slow that down.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

use crate::daemon::free_address;

/// How much of each read is noted.
const HEAD_BYTES: usize = 1500;

/// A TCP proxy in front of one server.
#[derive(Clone)]
pub struct Relay {
    /// Where clients connect, in place of the server's address.
    pub address: SocketAddr,
    /// The start of each read, which is where a request's head is.
    heads: Arc<Mutex<String>>,
    bytes_per_second: Arc<AtomicU64>,
}

impl Relay {
    /// Starts one, on threads, because tests block on kubectl. They end with the test's process.
    pub fn to(server: SocketAddr) -> Self {
        let relay = Self {
            address: free_address(server.ip()),
            heads: Arc::default(),
            bytes_per_second: Arc::new(AtomicU64::new(u64::MAX)),
        };
        let listener = TcpListener::bind(relay.address).unwrap();
        let shared = relay.clone();
        thread::spawn(move || {
            for accepted in listener.incoming() {
                if let (Ok(client), Ok(server)) = (accepted, TcpStream::connect(server)) {
                    shared.join(client, server);
                }
            }
        });
        relay
    }

    /// Starts a thread for each direction.
    fn join(&self, mut client: TcpStream, mut server: TcpStream) {
        let relay = self.clone();
        let from_client = client.try_clone().unwrap();
        let to_server = server.try_clone().unwrap();
        thread::spawn(move || relay.pass_requests(from_client, to_server));
        thread::spawn(move || {
            let _ = io::copy(&mut server, &mut client);
            let _ = client.shutdown(Shutdown::Both);
        });
    }

    fn pass_requests(&self, mut client: TcpStream, mut server: TcpStream) -> io::Result<()> {
        let mut buffer = [0; 32 << 10];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            let head = String::from_utf8_lossy(&buffer[..length.min(HEAD_BYTES)]).to_lowercase();
            self.heads.lock().unwrap().push_str(&head);

            let bytes_per_second = self.bytes_per_second.load(Ordering::Relaxed);
            let seconds = length as f64 / bytes_per_second as f64;
            thread::sleep(Duration::from_secs_f64(seconds));
            server.write_all(&buffer[..length])?;
        }
        server.shutdown(Shutdown::Both)
    }

    /// From now on, each connection sends to the server no faster than this.
    pub fn limit(&self, bytes_per_second: u64) {
        self.bytes_per_second
            .store(bytes_per_second, Ordering::Relaxed);
    }

    /// How often this text, in lower case, was sent.
    pub fn count(&self, text: &str) -> usize {
        self.heads.lock().unwrap().matches(text).count()
    }
}
