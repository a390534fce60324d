//! A wire to a database that a test can cut.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::Database;

pub struct Proxy {
    /// The same database, through the proxy.
    pub database: Database,
    /// The open sockets; `None` while the wire is cut.
    sockets: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Proxy {
    pub fn to(mut database: Database) -> Self {
        let mut url = reqwest::Url::parse(&database.url).expect("a URL");
        let target = format!("{}:{}", url.host_str().expect("a host"), url.port().unwrap_or(5432));
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        url.set_host(Some("127.0.0.1")).expect("a host");
        url.set_port(Some(listener.local_addr().expect("an address").port())).expect("a port");
        database.url = url.to_string();
        let sockets = Arc::new(Mutex::new(Some(Vec::new())));
        let shared = sockets.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let mut open = shared.lock().expect("no panic");
                let (Some(open), Ok(far)) = (open.as_mut(), TcpStream::connect(&target)) else {
                    continue;
                };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let [mut from, mut to, kept] =
                        [from, to, to].map(|socket| socket.try_clone().expect("a socket"));
                    open.push(kept);
                    std::thread::spawn(move || {
                        let _ =
                            to.set_nodelay(true).and_then(|()| std::io::copy(&mut from, &mut to));
                        to.shutdown(Shutdown::Both)
                    });
                }
            }
        });
        Self { database, sockets }
    }

    pub fn cut(&self) {
        for socket in self.sockets.lock().expect("no panic").take().unwrap_or_default() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    pub fn mend(&self) {
        self.sockets.lock().expect("no panic").get_or_insert_default();
    }
}
