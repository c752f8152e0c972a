//! One tenant's HTTPS client for one server: guarded, verified, bounded in time and size, never redirected.

use std::io;
use std::time::Duration;

use awc::error::{ConnectError, SendRequestError};
use awc::http::Method;
use awc::http::header::{self, HeaderMap};
use bytes::Bytes;
use bytesize::ByteSize;

use super::guard::Refused;
use super::tls::{self, Untrusted};
use super::transport::Transport;
use super::{Address, Body, CallError, Download, ErrorKind, Progress, Route, download};
use crate::config::Limits;
use crate::crypto::Digest;

/// awc pools connections by host alone, so tenants who shared a client would share each other's pins.
#[derive(Clone)]
pub struct Link {
    transport: Transport,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: header::HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// SmartZone's own code in an error body, which says more than the status.
    pub(crate) fn error_code(&self) -> Option<u32> {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Coded {
            error_code: u32,
        }
        serde_json::from_slice::<Coded>(&self.body).ok().map(|coded| coded.error_code)
    }
}

/// What bounds one exchange.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    pub time: Duration,
    pub size: ByteSize,
    /// Told how many bytes are set aside for the reply, each time that grows.
    pub buffering: &'a dyn Fn(usize),
}

impl Bounds<'static> {
    pub fn new(time: Duration, size: ByteSize) -> Self {
        Bounds { time, size, buffering: &|_| () }
    }
}

impl Link {
    pub fn new(address: Address, pins: &[Digest], route: impl Into<Route>, limits: &Limits) -> Link {
        // Ending before the request's own deadline tells "never connected" from "no answer".
        let connect_time = limits.controller_request.mul_f32(0.9);
        Link { transport: Transport::https(address, pins, route.into(), connect_time) }
    }

    pub fn address(&self) -> &Address {
        &self.transport.address
    }

    /// Sends one request, once. `target` is a path and query, already encoded.
    pub(crate) async fn exchange(
        &self,
        method: Method,
        target: &str,
        body: Option<&Body>,
        bounds: Bounds<'_>,
    ) -> Result<Reply, CallError> {
        self.exchange_into(method, target, body, bounds, None).await
    }

    pub(crate) async fn exchange_into(
        &self,
        method: Method,
        target: &str,
        body: Option<&Body>,
        bounds: Bounds<'_>,
        download: Option<Download<'_>>,
    ) -> Result<Reply, CallError> {
        let mut progress = Progress::MaybeSent;
        let exchange = async {
            let mut request = self.transport.request(method, target);
            if let Some(body) = body {
                request = request.insert_header((header::CONTENT_TYPE, body.content_type.as_str()));
            }
            let sending = match body {
                Some(body) => request.send_body(body.bytes.clone()),
                None if request.get_method() == Method::GET => request.send(),
                // nginx wants a length on the other methods.
                None => request.send_body(Bytes::new()),
            };
            let mut response = sending.await.map_err(|error| self.explain(error))?;
            progress = Progress::Answered(response.status().as_u16());
            download::read(&mut response, bounds, download).await.map_err(|error| error.after(progress))
        };
        match tokio::time::timeout(bounds.time, exchange).await {
            Ok(result) => result,
            Err(_) => {
                let message =
                    format!("{} did not finish answering within {}ms.", self.address(), bounds.time.as_millis());
                Err(CallError::new(ErrorKind::NetworkError, message).after(progress))
            }
        }
    }

    /// The library's own messages are not passed on, since they can hold the URL and so the ticket.
    fn explain(&self, error: SendRequestError) -> CallError {
        let address = self.address();
        let network = |message: String| CallError::new(ErrorKind::NetworkError, message);
        match error {
            SendRequestError::Connect(ConnectError::Io(error)) => self.explain_connect(&error),
            SendRequestError::Connect(ConnectError::Timeout) => network(format!("connecting to {address} timed out.")),
            SendRequestError::Url(_) | SendRequestError::Http(_) => CallError::invalid("the request's URL is too long"),
            _ => network(format!("{address} closed the connection without an answer.")).after(Progress::MaybeSent),
        }
    }

    fn explain_connect(&self, error: &io::Error) -> CallError {
        let address = self.address();
        if let Some(untrusted) = Untrusted::cause_of(error) {
            let fingerprint = untrusted.fingerprint;
            let message = format!(
                "the certificate of {address} {untrusted}, so nothing was sent. Its SHA-256 fingerprint is {fingerprint}."
            );
            return CallError {
                fingerprint: Some(fingerprint),
                ..CallError::new(ErrorKind::UntrustedCertificate, message)
            };
        }
        match error.get_ref() {
            Some(refused) if refused.is::<Refused>() => CallError::new(ErrorKind::InvalidHost, refused.to_string()),
            Some(cause) if let Some(cause) = cause.downcast_ref() => {
                CallError::new(ErrorKind::InvalidHost, format!("{address} {}", tls::explain(cause)))
            }
            _ => CallError::new(ErrorKind::NetworkError, format!("cannot connect to {address}: {error}.")),
        }
    }
}
