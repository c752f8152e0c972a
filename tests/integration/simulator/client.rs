//! A plain client that trusts the simulator's certificate as a root, and so checks its names too.

use std::sync::Arc;
use std::time::Duration;

use awc::http::header::HeaderMap;
use bytes::Bytes;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use sz_mcp::simulator::{Options, Simulator};

pub const WIRELESS: &str = "/wsg/api/public/v13_1";

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Bytes,
}

impl Reply {
    pub fn json(&self) -> Value {
        if self.bytes.is_empty() { Value::Null } else { serde_json::from_slice(&self.bytes).unwrap() }
    }

    /// The status and the wireless service's error code.
    pub fn refusal(&self) -> (u16, u64) {
        (self.status, self.json()["errorCode"].as_u64().expect("an error code"))
    }
}

pub struct Admin {
    pub simulator: Simulator,
    pub http: awc::Client,
    pub ticket: String,
}

pub fn small() -> Options {
    Options { aps: 250, clients: 600, delays: sz_mcp::simulator::Delays::all(Duration::ZERO), ..Options::default() }
}

pub fn trusting(certificate_pem: &str) -> awc::Client {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(certificate_pem.as_bytes()).unwrap()).unwrap();
    #[expect(deprecated, reason = "ring is the only provider that is built")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(provider));
    let tls =
        builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
    let patience = Duration::from_secs(60);
    let connector = awc::Connector::new().rustls_0_23(Arc::new(tls)).timeout(patience).handshake_timeout(patience);
    awc::Client::builder().connector(connector).disable_redirects().timeout(patience).finish()
}

/// Runs a test as an administrator who has logged on.
pub fn with(options: Options, test: impl AsyncFnOnce(&mut Admin)) {
    actix_web::rt::System::new().block_on(async {
        let simulator = Simulator::start(options).unwrap();
        let mut admin = Admin { http: trusting(&simulator.certificate_pem()), simulator, ticket: String::new() };
        admin.renew().await;
        test(&mut admin).await;
    });
}

impl Admin {
    /// Sends to a whole path, with no ticket. `Err` when no complete answer came.
    pub async fn raw(&self, method: &str, path: &str, body: &Value) -> Result<Reply, String> {
        let request = self.http.request(method.parse().unwrap(), format!("{}{path}", self.simulator.url()));
        let sent = if body.is_null() { request.send().await } else { request.send_json(body).await };
        let mut response = sent.map_err(|error| error.to_string())?;
        let bytes = response.body().limit(64 << 20).await.map_err(|error| error.to_string())?;
        Ok(Reply { status: response.status().as_u16(), headers: response.headers().clone(), bytes })
    }

    pub async fn log_on(&self, password: &str) -> Reply {
        let credentials = json!({"username": self.simulator.username(), "password": password});
        self.raw("POST", &format!("{WIRELESS}/serviceTicket"), &credentials).await.unwrap()
    }

    pub async fn renew(&mut self) {
        self.ticket = text(&self.log_on(&self.simulator.password()).await.json()["serviceTicket"]);
    }

    /// `line` is a method and a path, after `sw ` for Switch Manager.
    pub async fn attempt(&self, line: &str, body: Value) -> Result<Reply, String> {
        let (base, line) = line.strip_prefix("sw ").map_or((WIRELESS, line), |line| ("/switchm/api/v13_1", line));
        let (method, path) = line.split_once(' ').unwrap();
        let joint = if path.contains('?') { '&' } else { '?' };
        self.raw(method, &format!("{base}{path}{joint}serviceTicket={}", self.ticket), &body).await
    }

    pub async fn send(&self, line: &str, body: Value) -> Reply {
        self.attempt(line, body).await.unwrap()
    }

    /// The body of an answer that must be a success.
    pub async fn ok(&self, line: &str, body: Value) -> Value {
        let reply = self.send(line, body).await;
        assert!(reply.status < 300, "{line}: {} {:?}", reply.status, reply.bytes);
        reply.json()
    }

    pub async fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null).await
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}
