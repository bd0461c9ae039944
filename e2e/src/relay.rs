//! Passes connections on to a server, notes what is sent to it, and can slow that down.

use std::{
    io::{Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

use crate::daemon::free_address;

#[derive(Clone)]
pub struct Relay {
    pub address: SocketAddr,
    /// The start of each read, which is where a request's head is.
    heads: Arc<Mutex<String>>,
    bytes_per_second: Arc<AtomicU64>,
}

impl Relay {
    /// On threads, because tests block on kubectl. They end with the test's process.
    pub fn to(server: SocketAddr) -> Self {
        let relay = Self {
            address: free_address(server.ip()),
            heads: Arc::default(),
            bytes_per_second: Arc::new(u64::MAX.into()),
        };
        let (listener, shared) = (TcpListener::bind(relay.address).unwrap(), relay.clone());
        thread::spawn(move || {
            for (mut near, mut far) in listener
                .incoming()
                .filter_map(|near| near.ok().zip(TcpStream::connect(server).ok()))
            {
                let (shared, from, to) = (
                    shared.clone(),
                    near.try_clone().unwrap(),
                    far.try_clone().unwrap(),
                );
                thread::spawn(move || shared.pass(from, to));
                thread::spawn(move || {
                    (
                        std::io::copy(&mut far, &mut near),
                        near.shutdown(Shutdown::Both),
                    )
                });
            }
        });
        relay
    }

    fn pass(&self, mut from: TcpStream, mut to: TcpStream) -> std::io::Result<()> {
        let mut chunk = [0; 32 << 10];
        while let Ok(length @ 1..) = from.read(&mut chunk) {
            self.heads
                .lock()
                .unwrap()
                .push_str(&String::from_utf8_lossy(&chunk[..length.min(1500)]).to_lowercase());
            thread::sleep(Duration::from_secs_f64(
                length as f64 / self.bytes_per_second.load(Ordering::Relaxed) as f64,
            ));
            to.write_all(&chunk[..length])?;
        }
        to.shutdown(Shutdown::Both)
    }

    pub fn limit(&self, bytes_per_second: u64) {
        self.bytes_per_second
            .store(bytes_per_second, Ordering::Relaxed);
    }

    /// How often this text, in lower case, was sent.
    pub fn count(&self, text: &str) -> usize {
        self.heads.lock().unwrap().matches(text).count()
    }
}
