//! A plain client that trusts the simulator's certificate as a root, and so checks its names too.

use std::sync::Arc;
use std::time::Duration;

use awc::http::header::HeaderMap;
use bytes::Bytes;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use sz_mcp::simulator::{Configuration, Delays, Options, Simulator};

use crate::support::shared;

pub const WIRELESS: &str = "/wsg/api/public/v13_1";

pub const FIRST_AP: &str = "00:00:5E:00:53:01";
pub const OFFLINE_AP: &str = "00:00:5E:00:53:03";
/// Outlasts any test.
pub const NEVER: Duration = Duration::from_secs(3600);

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
    Options { aps: 250, clients: 600, delays: Delays::all(Duration::ZERO), ..Options::default() }
}

/// The same with the vendor's documents, where they are at hand.
pub fn small_and_real() -> Option<Options> {
    let spec = shared::path("smartzone/wsg-v13_1.json")?;
    let switch_spec = shared::path("smartzone/switchm-v9_1-derived.json")?;
    Some(Options { spec: Some(spec), switch_spec: Some(switch_spec), ..small() })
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
    with_started(Simulator::start(options).unwrap(), test);
}

pub fn with_started(simulator: Simulator, test: impl AsyncFnOnce(&mut Admin)) {
    actix_web::rt::System::new().block_on(async {
        let mut admin = Admin { http: trusting(&simulator.certificate_pem()), simulator, ticket: String::new() };
        admin.renew().await;
        test(&mut admin).await;
    });
}

/// Runs a test with the built-in documents, and again with the vendor's, whose schemas then check its requests.
pub fn with_each_document(test: impl AsyncFn(&mut Admin)) {
    for options in [Some(small()), small_and_real()].into_iter().flatten() {
        with(options, &test);
    }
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

    /// The rows that a query finds, up to 1,000.
    pub async fn query(&self, line: &str, mut criteria: Value) -> Vec<Value> {
        criteria["limit"] = json!(1000);
        list(&self.ok(line, criteria).await)
    }

    /// The id of what a POST made.
    pub async fn create(&self, path: &str, body: Value) -> String {
        text(&self.ok(&format!("POST {path}"), body).await["id"])
    }

    /// The id of the entry with this name in a list.
    pub async fn id(&self, path: &str, name: &str) -> String {
        text(&list(&self.get(path).await).iter().find(|entry| entry["name"] == name).expect(name)["id"])
    }

    /// The path of the zone that holds the first APs.
    pub async fn first_zone(&self) -> String {
        format!("/rkszones/{}", self.id("/rkszones", "Ashford Campus").await)
    }
}

pub fn list(page: &Value) -> Vec<Value> {
    page["list"].as_array().unwrap_or_else(|| panic!("{page} has no list")).clone()
}

/// Criteria with one entry under `key`.
pub fn filter(key: &str, kind: &str, value: impl Into<Value>) -> Value {
    json!({key: [{"type": kind, "value": value.into()}]})
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}

/// A path for a document's template, with the ids of objects that exist where there are any.
pub fn existing_path(configuration: &Configuration, template: &str) -> String {
    let names: Vec<_> = template.split('/').collect();
    let fitting = |path: &&String| {
        let segments = path.split('/');
        segments.clone().count() <= names.len()
            && segments.zip(&names).all(|(own, name)| own == *name || name.starts_with('{'))
    };
    let deepest = configuration.0.keys().rev().filter(fitting).max_by_key(|path| path.matches('/').count());
    let known: Vec<_> = deepest.map_or(Vec::new(), |path| path.split('/').collect());
    let rest = names[known.len()..].iter().map(|name| if name.starts_with('{') { FIRST_AP } else { name });
    known.iter().copied().chain(rest).collect::<Vec<_>>().join("/")
}
