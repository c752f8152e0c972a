//! Single sign-on through a stand-in for the shapes in which real providers answer.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use ring::hmac;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};
use sz_mcp::accounts::NewUser;
use sz_mcp::clock::Clock;

use crate::support::app::TestApp;
use crate::support::browser::Browser;
use crate::support::client::Response;
use crate::support::process::{Server, command};
use crate::support::proxy::Proxy;
use crate::support::stand_in::{Asked, StandIn, reply, tls};

/// `gateway:secret`.
const BASIC: &str = "Basic Z2F0ZXdheTpzZWNyZXQ=";

type Sign = fn(&str) -> Vec<u8>;

#[derive(Default)]
struct Habits {
    issuer: String,
    /// Laid over the usual claims of the ID token. One that is null is left out.
    claims: Value,
    user_info: Value,
    /// Its `token_endpoint_auth_methods_supported`.
    methods: Value,
    takes_post_only: bool,
    /// The start of the paths at which it fails, and the status there.
    broken: Option<(&'static str, &'static str)>,
    /// Signs the ID token in place of the provider's key, with the algorithm that it names.
    signer: Option<(&'static str, Sign)>,
    lists_hmac: bool,
}

struct Provider(Arc<Mutex<Habits>>);

impl Provider {
    fn start(tls: Option<Arc<rustls::ServerConfig>>) -> Provider {
        let algorithm = &ECDSA_P256_SHA256_FIXED_SIGNING;
        let key = EcdsaKeyPair::generate_pkcs8(algorithm, &SystemRandom::new()).unwrap();
        let key = EcdsaKeyPair::from_pkcs8(algorithm, key.as_ref(), &SystemRandom::new()).unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let habits = Arc::<Mutex<Habits>>::default();
        let served = habits.clone();
        let server = StandIn::start(tls, move |asked, send| send(&served.lock().answer(&asked, &key)));
        habits.lock().issuer = format!("{scheme}://{}", server.address);
        Provider(habits)
    }

    fn gateway(&self, auth_method: Option<&str>) -> TestApp {
        let oidc = json!({
            "issuer": self.0.lock().issuer, "client_id": "gateway", "client_secret": "secret",
            "create_accounts": true, "auth_method": auth_method,
        });
        TestApp::with_settings(|settings| {
            settings.oidc = Some(serde_json::from_value(oidc).unwrap());
            settings.limits.sign_in_failures_per_address = 20;
        })
    }
}

impl Habits {
    fn answer(&self, asked: &Asked, key: &EcdsaKeyPair) -> String {
        let issuer = &self.issuer;
        let form: HashMap<_, _> = url::form_urlencoded::parse(asked.body.as_bytes()).collect();
        let is_authentic = match self.takes_post_only {
            true => form.get("client_secret").is_some_and(|secret| secret == "secret"),
            false => asked.header("authorization") == Some(BASIC),
        };
        let body = match asked.target.as_str() {
            path if let Some((_, status)) = self.broken.filter(|(start, _)| path.starts_with(start)) => {
                return reply(status, "");
            }
            "/keys" => {
                let (x, y) = key.public_key().as_ref()[1..].split_at(32);
                let [x, y] = [x, y].map(|part| URL_SAFE_NO_PAD.encode(part));
                json!({ "keys": [{ "kty": "EC", "crv": "P-256", "x": x, "y": y }] })
            }
            "/token" if !is_authentic => return reply("401 Unauthorized", json!({ "error": "invalid_client" })),
            "/token" => {
                json!({ "access_token": "a", "token_type": "Bearer", "id_token": self.id_token(&form["code"], key) })
            }
            "/user" => self.user_info.clone(),
            _ => json!({
                "issuer": issuer,
                "authorization_endpoint": format!("{issuer}/authorize"),
                "token_endpoint": format!("{issuer}/token"),
                "userinfo_endpoint": format!("{issuer}/user"),
                "jwks_uri": format!("{issuer}/keys"),
                "response_types_supported": ["code"],
                "subject_types_supported": ["public"],
                "id_token_signing_alg_values_supported": ["ES256", if self.lists_hmac { "HS256" } else { "none" }],
                "token_endpoint_auth_methods_supported": self.methods,
            }),
        };
        reply("200 OK\r\ncontent-type: application/json", body)
    }

    /// Each trip is a new person's.
    fn id_token(&self, nonce: &str, key: &EcdsaKeyPair) -> String {
        let now = Clock::default().now().as_second();
        let mut claims = json!({
            "iss": self.issuer, "aud": "gateway", "sub": nonce, "email": format!("{nonce}@example.com"),
            "nonce": nonce, "iat": now, "exp": now + 600,
        });
        let all = claims.as_object_mut().unwrap();
        all.extend(self.claims.as_object().cloned().unwrap_or_default());
        all.retain(|_, value| !value.is_null());
        let header = json!({ "alg": self.signer.map_or("ES256", |(algorithm, _)| algorithm) });
        let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = match self.signer {
            Some((_, sign)) => sign(&signed),
            None => key.sign(&SystemRandom::new(), signed.as_bytes()).unwrap().as_ref().to_vec(),
        };
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
    }
}

/// There and back, with the nonce as the code. Gives the gateway's last reply, which is a 303 on success.
fn trip(gateway: &str) -> Response {
    let browser = Browser::new(gateway);
    let left = browser.post("/sign-in/oidc", &[]);
    let Ok(url) = url::Url::parse(left.header("location")) else { return left };
    let query: HashMap<_, _> = url.query_pairs().collect();
    browser.get(&format!("/sign-in/oidc/callback?state={}&code={}", query["state"], query["nonce"]))
}

#[test]
fn claims_are_taken_in_the_shapes_that_providers_send_and_still_checked() {
    let provider = Provider::start(None);
    let app = provider.gateway(None);
    let user_info = json!({ "sub": "ann", "email": "ann@example.com", "email_verified": "True", "address": "Oslo" });
    provider.0.lock().user_info = user_info;
    for (claims, status) in [
        (json!({ "aud": ["project", "gateway"], "azp": "gateway" }), 303),
        (json!({ "aud": ["gateway", "project"] }), 303),
        (json!({ "email_verified": "true" }), 303),
        (json!({ "updated_at": "2026-03-01T10:00:00.123Z" }), 303),
        (json!({ "updated_at": "1700000000", "email_verified": "True" }), 303),
        (json!({ "updated_at": "yesterday", "address": "Oslo", "amr": "pwd", "name": 7 }), 303),
        (json!({ "email_verified": "False" }), 403),
        (json!({ "exp": 1_700_000_000 }), 502),
        (json!({ "iss": "https://another.example" }), 502),
        (json!({ "sub": "ann", "email": null }), 303),
        (json!({ "email_verified": "false" }), 403),
        (json!({ "aud": ["project", "gateway"], "azp": "project" }), 502),
        (json!({ "aud": ["project", "another"] }), 502),
        (json!({ "nonce": "of another trip" }), 502),
    ] {
        provider.0.lock().claims = claims.clone();
        assert_eq!(trip(&app.url).status, status, "{claims}");
    }
}

#[test]
fn an_id_token_needs_the_providers_signature_by_an_algorithm_that_it_lists() {
    fn mac(secret: &str, signed: &str) -> Vec<u8> {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), signed.as_bytes()).as_ref().to_vec()
    }
    let provider = Provider::start(None);
    let app = provider.gateway(None);
    let cases: [(_, Sign, _, _); 5] = [
        ("ES256", |_| vec![1; 64], false, 502),
        ("none", |_| vec![], false, 502),
        ("HS256", |signed| mac("secret", signed), false, 502),
        ("HS256", |signed| mac("another", signed), true, 502),
        ("HS256", |signed| mac("secret", signed), true, 303),
    ];
    for (algorithm, sign, lists_hmac, status) in cases {
        provider.0.lock().signer = Some((algorithm, sign));
        provider.0.lock().lists_hmac = lists_hmac;
        assert_eq!(trip(&app.url).status, status, "{algorithm} {lists_hmac}");
    }
}

#[test]
fn the_secret_is_sent_as_the_provider_or_else_the_operator_says() {
    let provider = Provider::start(None);
    let app = provider.gateway(None);
    let both = json!(["client_secret_post", "client_secret_basic"]);
    for (methods, takes_post_only, status) in
        [(json!(["private_key_jwt", "client_secret_post"]), true, 303), (both.clone(), false, 303), (both, true, 502)]
    {
        provider.0.lock().methods = methods;
        provider.0.lock().takes_post_only = takes_post_only;
        assert_eq!(trip(&app.url).status, status);
    }
    assert_eq!(trip(&provider.gateway(Some("client_secret_post")).url).status, 303);
}

#[test]
fn a_providers_outage_locks_nobody_out() {
    let provider = Provider::start(None);
    let app = provider.gateway(None);
    let [email, password] = ["ann@example.com", "correct horse battery"];
    let ann = NewUser { email: email.into(), password: Some(password.into()), operator: false };
    app.inside(async move |rooms| rooms.accounts.create_user(ann).await.unwrap());

    // The last is not HTTP, and so no answer.
    for outage in [("/", "503 Unavailable"), ("/token", "503 Unavailable"), ("/token", "x")] {
        provider.0.lock().broken = Some(outage);
        (0..25).for_each(|_| assert_eq!(trip(&app.url).status, 502, "{outage:?}"));
        provider.0.lock().broken = None;
        assert_eq!(trip(&app.url).status, 303);
    }

    // A code that fails may be a stranger's guess, so those trips are limited.
    provider.0.lock().broken = Some(("/token", "400 Bad Request"));
    (0..10).for_each(|_| assert_eq!(trip(&app.url).status, 502));
    assert_eq!(trip(&app.url).status, 429);
    assert_eq!(app.visitor().post("/sign-in", &[("email", email), ("password", password)]).status, 303);
}

#[test]
fn the_provider_is_reached_through_the_outbound_proxy_unless_it_is_exempt() {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let provider = Provider::start(tls(identity.cert.der(), &identity.signing_key, &rustls::version::TLS13));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("authority.pem"), identity.cert.pem()).unwrap();
    let issuer = provider.0.lock().issuer.clone();
    for (no_proxy, is_proxied) in [("login.example.com", true), ("login.example.com, 127.0.0.1", false)] {
        let proxy = Proxy::start();
        let gateway = Server::start(command(&["serve"]).current_dir(&folder).envs([
            ("SSL_CERT_FILE", "authority.pem"),
            ("SZMCP_OUTBOUND_PROXY", &proxy.url),
            ("SZMCP_NO_PROXY", no_proxy),
            ("SZMCP_OIDC__ISSUER", &issuer),
            ("SZMCP_OIDC__CLIENT_ID", "gateway"),
            ("SZMCP_OIDC__CLIENT_SECRET", "secret"),
            ("SZMCP_OIDC__CREATE_ACCOUNTS", "true"),
        ]));
        assert_eq!(trip(gateway.fact("url")).status, 303, "{}", gateway.log());
        assert_eq!(proxy.asked.lock().is_empty(), !is_proxied);
    }
}
