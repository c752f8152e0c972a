//! The one way to make an HTTP client. Each serves one server, follows no redirect, and leaves deadlines to its user.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use actix_tls::connect::{ConnectError as DialError, ConnectInfo, Connection};
use awc::http::{Method, Uri, header};
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use url::Url;

use super::interim::FinalReplies;
use super::tls::client_config;
use super::{Address, Route};
use crate::crypto::Digest;

trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<S: AsyncRead + AsyncWrite + Unpin> Stream for S {}

#[derive(Clone)]
pub(super) struct Transport {
    client: awc::Client,
    pub(super) address: Rc<Address>,
}

/// A request on a connection of its own, to a server that has no pins. `target` is a path and query, already encoded.
pub fn request(method: Method, server: &Url, target: &str, route: Route, connect_time: Duration) -> awc::ClientRequest {
    let host = server.host_str().unwrap_or_default().into();
    let address = Address { host, port: server.port_or_known_default().unwrap_or_default() };
    let tls = (server.scheme() != "http").then(|| client_config(&[]).into());
    Transport::new(address, tls, route, connect_time).request(method, target)
}

impl Transport {
    pub(super) fn https(address: Address, pins: &[Digest], route: Route, connect_time: Duration) -> Transport {
        Transport::new(address, Some(client_config(pins).into()), route, connect_time)
    }

    fn new(address: Address, tls: Option<TlsConnector>, route: Route, connect_time: Duration) -> Transport {
        let address = Rc::new(address);
        let server = address.clone();
        let open = Rc::new(async move || {
            let stream = route.dial(&server.host, server.port).await?;
            let Some(tls) = &tls else { return io::Result::Ok(Box::new(stream) as Box<dyn Stream>) };
            let name = ServerName::try_from(server.host.trim_matches(['[', ']']).to_owned());
            Ok(Box::new(tls.connect(name.map_err(io::Error::other)?, stream).await?))
        });
        // A resolver would not do: awc skips it for IP literals.
        let dial = actix_service::fn_service(move |target: ConnectInfo<Uri>| {
            let open = open.clone();
            async move {
                let stream = open().await.map_err(DialError::Io)?;
                Ok(Connection::new(target.request().clone(), FinalReplies::new(stream)))
            }
        });
        let client = awc::Client::builder()
            .connector(awc::Connector::new().connector(dial).timeout(connect_time).limit(0))
            .disable_redirects()
            .disable_timeout()
            .add_default_header((header::ACCEPT, "application/json, */*;q=0.5"))
            .add_default_header((header::USER_AGENT, concat!("sz-mcp/", env!("CARGO_PKG_VERSION"))))
            .finish();
        Transport { client, address }
    }

    /// `target` is a path and query, already encoded.
    pub(super) fn request(&self, method: Method, target: &str) -> awc::ClientRequest {
        // TLS is already on the connection that awc is given, so that `FinalReplies` can sit above it.
        self.client.request(method, format!("http://{}{target}", self.address))
    }
}
