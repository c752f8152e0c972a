//! A loopback web server that writes whatever bytes a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ServerConfig, ServerConnection, StreamOwned, SupportedProtocolVersion};
use sz_mcp::crypto::TLS_PROVIDER;

pub struct StandIn {
    pub address: SocketAddr,
    connections: Arc<AtomicUsize>,
}

pub struct Asked {
    /// The path and query.
    pub target: String,
    headers: Vec<String>,
    pub body: String,
}

impl Asked {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.headers.iter().filter_map(|line| line.split_once(": "));
        pairs.find(|(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// `None` once the connection has closed.
    pub fn read(from: &mut impl BufRead) -> Option<Asked> {
        let mut lines = from.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let target = lines.next()?.split(' ').nth(1)?.to_owned();
        let mut asked = Asked { target, headers: lines.collect(), body: String::new() };
        let length = asked.header("content-length").map_or(0, |length| length.parse().unwrap());
        from.take(length).read_to_string(&mut asked.body).ok()?;
        Some(asked)
    }
}

/// `head` is the status, and any further header lines.
pub fn reply(head: &str, body: impl ToString) -> String {
    let body = body.to_string();
    format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

/// `key` need not be the certificate's.
pub fn tls(
    certificate: &CertificateDer<'static>,
    key: &rcgen::KeyPair,
    version: &'static SupportedProtocolVersion,
) -> Option<Arc<ServerConfig>> {
    let key = TLS_PROVIDER.key_provider.load_private_key(PrivateKeyDer::try_from(key.serialize_der()).unwrap());
    let identity = SingleCertAndKey::from(CertifiedKey::new(vec![certificate.clone()], key.unwrap()));
    let config = ServerConfig::builder_with_provider(TLS_PROVIDER.clone()).with_protocol_versions(&[version]);
    Some(Arc::new(config.unwrap().with_no_client_auth().with_cert_resolver(Arc::new(identity))))
}

trait Stream: Read + Write + Send {}
impl<S: Read + Write + Send> Stream for S {}

impl StandIn {
    /// Keeps each connection open for further requests.
    pub fn start(
        tls: Option<Arc<ServerConfig>>,
        answer: impl Fn(Asked, &mut dyn FnMut(&str)) + Send + Sync + 'static,
    ) -> StandIn {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stand_in = StandIn { address: listener.local_addr().unwrap(), connections: Arc::default() };
        let connections = stand_in.connections.clone();
        let answer = Arc::new(answer);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::Relaxed);
                let stream: Box<dyn Stream> = match &tls {
                    Some(tls) => Box::new(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket)),
                    None => Box::new(socket),
                };
                let answer = answer.clone();
                std::thread::spawn(move || {
                    let mut stream = BufReader::new(stream);
                    while let Some(asked) = Asked::read(&mut stream) {
                        answer(asked, &mut |text| _ = stream.get_mut().write_all(text.as_bytes()));
                    }
                });
            }
        });
        stand_in
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }
}
