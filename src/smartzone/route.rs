//! How a connection gets to a server: straight there or through the outbound proxy, and past which checks.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::AddressGuard;
use crate::config::{Proxy, Settings};

const MAX_HEAD_BYTES: usize = 8 << 10;

/// The default goes straight to any address, which suits only a host that the operator has named.
#[derive(Clone, Debug, Default)]
pub struct Route {
    guard: Option<AddressGuard>,
    proxy: Option<Proxy>,
}

impl From<AddressGuard> for Route {
    fn from(guard: AddressGuard) -> Route {
        Route::default().guarded(guard)
    }
}

impl Route {
    /// Through `outbound_proxy`, unless `no_proxy` names the host.
    pub(crate) fn outbound(host: &str, settings: &Settings) -> Route {
        let is_exempt = settings.no_proxy.iter().any(|exempt| exempt.eq_ignore_ascii_case(host));
        Route { guard: None, proxy: settings.outbound_proxy.clone().filter(|_| !is_exempt) }
    }

    /// For a host that a user has named.
    pub fn guarded(self, guard: AddressGuard) -> Route {
        Route { guard: Some(guard), ..self }
    }

    pub(super) async fn dial(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        match (&self.guard, &self.proxy) {
            (Some(guard), None) => guard.dial(host, port).await,
            (None, None) => connect(host, port).await,
            (None, Some(proxy)) => tunnel(proxy, &format!("{host}:{port}")).await,
            // The proxy is given the address that was checked, since a name could resolve to another there.
            (Some(guard), Some(proxy)) => {
                let permitted = guard.resolve(host, port).await?;
                let address = permitted.iter().min_by_key(|address| address.is_ipv6());
                tunnel(proxy, &address.ok_or(io::ErrorKind::NotFound)?.to_string()).await
            }
        }
    }
}

async fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((host.trim_matches(['[', ']']), port)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn tunnel(proxy: &Proxy, authority: &str) -> io::Result<TcpStream> {
    let open = async {
        let mut stream = connect(&proxy.host, proxy.port).await?;
        let mut request = format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n");
        if let Some(credentials) = &proxy.credentials {
            request += &format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(credentials.expose()));
        }
        stream.write_all(format!("{request}\r\n").as_bytes()).await?;
        match read_status(&mut stream).await? {
            200..300 => Ok(stream),
            status => Err(io::Error::other(format!("it answered HTTP {status}"))),
        }
    };
    open.await.map_err(|error: io::Error| io::Error::other(format!("outbound_proxy opened no tunnel: {error}")))
}

/// Nothing follows the head until the client has begun its handshake, so reading cannot take too much.
async fn read_status(stream: &mut TcpStream) -> io::Result<u16> {
    let mut text = Vec::with_capacity(MAX_HEAD_BYTES);
    while text.len() < MAX_HEAD_BYTES && stream.read_buf(&mut text).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Response::new(&mut headers);
        if head.parse(&text).map_err(io::Error::other)?.is_complete() {
            return Ok(head.code.unwrap_or_default());
        }
    }
    Err(io::Error::other("it gave no HTTP reply"))
}
