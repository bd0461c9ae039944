//! Servers of a test's own that stand in for a cloud's token service, a store or a proxy.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use crate::daemon::free_address;

/// An HTTP server that records its requests. Its threads end with the test's process.
#[derive(Clone)]
pub struct Mock {
    /// Where it listens.
    pub address: SocketAddr,
    /// Each with its head and body, in lower case.
    requests: Arc<Mutex<Vec<String>>>,
}

/// The text of an HTTP response. `headers` is empty, or lines that each end in CRLF.
pub fn response(status: u16, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n\
         {headers}\r\n{body}"
    )
}

impl Mock {
    /// Starts a server that sends what `answer` returns, which is usually a [`response`].
    /// `answer` is given each request in lower case, and how many have come before it.
    pub fn answering(
        ip: IpAddr,
        answer: impl Fn(&str, usize) -> String + Send + Sync + 'static,
    ) -> Self {
        Self::serving(ip, move |mut connection, request, earlier| {
            let _ = connection.write_all(answer(request, earlier).as_bytes());
        })
    }

    /// A proxy that takes every CONNECT to one server, whatever host it names.
    pub fn proxy_to(server: SocketAddr) -> Self {
        Self::serving(server.ip(), move |client, _request, _earlier| {
            tunnel(client, server);
        })
    }

    /// Gives each connection a thread, which reads and records one request and then calls `serve`.
    fn serving(ip: IpAddr, serve: impl Fn(TcpStream, &str, usize) + Send + Sync + 'static) -> Self {
        let mock = Self {
            address: free_address(ip),
            requests: Arc::default(),
        };
        let listener = TcpListener::bind(mock.address).unwrap();
        let serve = Arc::new(serve);
        let recorder = mock.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let serve = serve.clone();
                let recorder = recorder.clone();
                thread::spawn(move || {
                    if let Some(request) = read_request(&connection) {
                        let earlier = recorder.record(&request);
                        serve(connection, &request, earlier);
                    }
                });
            }
        });
        mock
    }

    /// Returns how many requests came before this one.
    fn record(&self, request: &str) -> usize {
        let mut requests = self.requests.lock().unwrap();
        let earlier = requests.len();
        requests.push(request.to_owned());
        earlier
    }

    /// Its address, after `http://`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// How many requests held this text, in lower case.
    pub fn count(&self, text: &str) -> usize {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .filter(|request| request.contains(text))
            .count()
    }
}

/// The head and body in lower case, or `None` if the connection ends before they do.
fn read_request(connection: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(connection);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head).ok()? == 0 {
            return None;
        }
    }
    let head = head.to_lowercase();
    let content_length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; content_length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some(head + &String::from_utf8_lossy(&body).to_lowercase())
}

/// Accepts a CONNECT, and copies bytes both ways until either side closes.
fn tunnel(mut client: TcpStream, server: SocketAddr) {
    let Ok(mut server) = TcpStream::connect(server) else {
        return;
    };
    let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
    let mut from_client = client.try_clone().unwrap();
    let mut to_server = server.try_clone().unwrap();
    thread::spawn(move || {
        let _ = io::copy(&mut from_client, &mut to_server);
        let _ = to_server.shutdown(Shutdown::Both);
    });
    let _ = io::copy(&mut server, &mut client);
    let _ = client.shutdown(Shutdown::Both);
}
