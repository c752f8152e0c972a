//! An HTTP proxy that opens tunnels, to loopback only.

use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;

use super::stand_in::{Asked, reply};

/// `user:p@ss`.
const CREDENTIALS: &str = "Basic dXNlcjpwQHNz";

pub struct Proxy {
    /// With the password that it wants.
    pub url: String,
    /// Each host and port that it was asked for.
    pub asked: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn start() -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://user:p%40ss@{}", listener.local_addr().unwrap());
        let proxy = Proxy { url, asked: Arc::default() };
        let seen = proxy.asked.clone();
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let Some(asked) = Asked::read(&mut BufReader::new(&client)) else { continue };
                seen.lock().push(asked.target.clone());
                if asked.header("proxy-authorization") != Some(CREDENTIALS) {
                    let _ = client.write_all(reply("407 Proxy Authentication Required", "").as_bytes());
                    continue;
                }
                let port = asked.target.rsplit(':').next().unwrap().parse::<u16>().unwrap();
                let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
                client.write_all(b"HTTP/1.0 200 Connection established\r\n\r\n").unwrap();
                let back = (server.try_clone().unwrap(), client.try_clone().unwrap());
                for (mut from, mut to) in [(client, server), back] {
                    std::thread::spawn(move || io::copy(&mut from, &mut to));
                }
            }
        });
        proxy
    }
}
