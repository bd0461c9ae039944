//! Servers of a test's own that stand in for a cloud's token service, a store or a proxy.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use crate::daemon::free_address;

/// Its threads end with the test's process.
#[derive(Clone)]
pub struct Mock {
    pub address: SocketAddr,
    /// Each with its head and body, in lower case.
    requests: Arc<Mutex<Vec<String>>>,
}

/// A response. `headers` is empty, or lines that each end in CRLF.
pub fn response(status: u16, headers: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}",
        body.len()
    )
}

fn read_request(connection: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(connection);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader
            .read_line(&mut head)
            .ok()
            .filter(|length| *length > 0)?;
    }
    let head = head.to_lowercase();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some(head + &String::from_utf8_lossy(&body).to_lowercase())
}

impl Mock {
    /// `answer` is given each request, and how many have come before it.
    pub fn answering(
        ip: IpAddr,
        answer: impl Fn(&str, usize) -> String + Send + Sync + 'static,
    ) -> Self {
        Self::serving(ip, move |mut connection, request, earlier| {
            drop(connection.write_all(answer(request, earlier).as_bytes()));
        })
    }

    /// A proxy that takes every CONNECT to one server, whatever host it names.
    pub fn proxy_to(server: SocketAddr) -> Self {
        Self::serving(server.ip(), move |mut near, _, _| {
            let Ok(mut far) = TcpStream::connect(server) else {
                return;
            };
            drop(near.write_all(b"HTTP/1.1 200 OK\r\n\r\n"));
            let mut from_near = near.try_clone().unwrap();
            let mut to_far = far.try_clone().unwrap();
            thread::spawn(move || {
                (
                    std::io::copy(&mut from_near, &mut to_far),
                    to_far.shutdown(Shutdown::Both),
                )
            });
            drop(std::io::copy(&mut far, &mut near));
            drop(near.shutdown(Shutdown::Both));
        })
    }

    fn serving(ip: IpAddr, serve: impl Fn(TcpStream, &str, usize) + Send + Sync + 'static) -> Self {
        let mock = Self {
            address: free_address(ip),
            requests: Arc::default(),
        };
        let listener = TcpListener::bind(mock.address).unwrap();
        let serve = Arc::new(serve);
        let requests = mock.requests.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let serve = serve.clone();
                let requests = requests.clone();
                thread::spawn(move || {
                    let Some(request) = read_request(&connection) else {
                        return;
                    };
                    let earlier = {
                        let mut requests = requests.lock().unwrap();
                        requests.push(request.clone());
                        requests.len() - 1
                    };
                    serve(connection, &request, earlier);
                });
            }
        });
        mock
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// How many requests held this text, in lower case.
    pub fn count(&self, text: &str) -> usize {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.contains(text))
            .count()
    }
}
