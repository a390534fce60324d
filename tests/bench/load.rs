//! A load generator light enough to share two cores with the server.

use std::fmt;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use feedback_tests::Client;

/// One keep-alive connection.
pub struct Connection {
    stream: BufReader<TcpStream>,
    headers: String,
    pub body: Vec<u8>,
}

impl Connection {
    pub fn to(client: &Client) -> Self {
        let host = client.url.trim_start_matches("http://");
        let stream = TcpStream::connect(host).expect("the server listens");
        stream.set_nodelay(true).expect("a TCP socket");
        let bearer = client
            .token
            .iter()
            .map(|token| format!("Authorization: Bearer {token}\r\n"))
            .collect::<String>();
        Self {
            stream: BufReader::with_capacity(1 << 16, stream),
            headers: format!("Host: {host}\r\n{bearer}"),
            body: Vec::new(),
        }
    }

    /// Sends `request`, such as `GET /healthz`, and reads the whole reply, which must be a 2xx.
    pub fn send(&mut self, request: &str, body: &str) {
        self.send_with(request, "", body);
    }

    pub fn send_with(&mut self, request: &str, headers: &str, body: &str) {
        let message = format!(
            "{request} HTTP/1.1\r\n{}{headers}Content-Length: {}\r\n\r\n{body}",
            self.headers,
            body.len()
        );
        self.stream.get_mut().write_all(message.as_bytes()).expect("the server reads");
        let head: Vec<String> = self
            .stream
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let length =
            head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        self.body.resize(length.unwrap_or(0), 0);
        self.stream.read_exact(&mut self.body).expect("a whole reply");
        assert!(
            head[0].starts_with("HTTP/1.1 2"),
            "{request}: {} {}",
            head[0],
            String::from_utf8_lossy(&self.body)
        );
    }
}

/// How long each of many calls took.
pub struct Timings {
    sorted: Vec<Duration>,
    elapsed: Duration,
}

impl Timings {
    fn at(&self, percentile: usize) -> f64 {
        self.sorted[(self.sorted.len() - 1) * percentile / 100].as_secs_f64() * 1000.0
    }

    pub fn median(&self) -> String {
        format!("{:.2} ms", self.at(50))
    }

    pub fn count(&self) -> usize {
        self.sorted.len()
    }

    pub fn rate(&self) -> f64 {
        self.sorted.len() as f64 / self.elapsed.as_secs_f64()
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}/s, median {}, p99 {:.2} ms", self.rate(), self.median(), self.at(99))
    }
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// Calls `step` over and over on each connection. It gets a number that no other call gets, and
/// returns how long the part that is being measured took.
pub fn run(
    client: &Client,
    connections: usize,
    seconds: f64,
    step: impl Fn(&mut Connection, usize) -> Duration + Sync,
) -> Timings {
    let started = Instant::now();
    let step = &step;
    let work = move |first: usize| {
        let mut connection = Connection::to(client);
        let numbers = (first..)
            .step_by(connections)
            .take_while(|n| *n == first || started.elapsed().as_secs_f64() < seconds);
        numbers.map(|n| step(&mut connection, n)).collect::<Vec<_>>()
    };
    let mut sorted: Vec<Duration> = std::thread::scope(|scope| {
        let threads: Vec<_> =
            (0..connections).map(|first| scope.spawn(move || work(first))).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().expect("every reply is a 2xx"))
            .collect()
    });
    sorted.sort();
    Timings { sorted, elapsed: started.elapsed() }
}

/// The same `GET`, on one connection.
pub fn get(client: &Client, seconds: f64, path: &str) -> Timings {
    let request = format!("GET {path}");
    run(client, 1, seconds, |connection, _| timed(|| connection.send(&request, "")))
}

/// Kibibytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Memory(pub u64);

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} MiB", self.0 / 1024)
    }
}

/// A field of Linux's account of a process; 0 elsewhere.
pub fn memory(pid: u32, field: &str) -> Memory {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let line = status.lines().find(|line| line.starts_with(field));
    Memory(line.and_then(|line| line.split_whitespace().nth(1)?.parse().ok()).unwrap_or(0))
}
