//! An OAuth client, step by step.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use sz_mcp::crypto::Digest;
use sz_mcp::model::{Access, UserId};
use url::{Url, form_urlencoded};

use crate::support::app::TestApp;
use crate::support::browser::Browser;
use crate::support::client::{Client, Response, http};

pub const CALLBACK: &str = "https://client.example/callback";
pub const VERIFIER: &str = "a-verifier-of-exactly-forty-three-letters.~";

/// Parameters that replace the usual ones. An empty value leaves one out.
pub type Changes<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub struct OAuthClient {
    pub url: String,
    pub id: String,
    pub callback: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tokens {
    pub access: String,
    pub refresh: String,
}

/// A gateway, a user's browser, and a registered public client.
pub fn setting() -> (TestApp, Browser, OAuthClient) {
    setting_in(TestApp::start())
}

pub fn setting_in(app: TestApp) -> (TestApp, Browser, OAuthClient) {
    let browser = app.browser(new_user(&app));
    let client = OAuthClient::register(&app.url, public());
    (app, browser, client)
}

pub fn new_user(app: &TestApp) -> UserId {
    app.user_without_controller(Access::default()).id
}

pub fn public() -> Value {
    json!({ "client_name": "Test client", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none" })
}

pub fn public_with(name: &str, value: Value) -> Value {
    let mut metadata = public();
    metadata[name] = value;
    metadata
}

pub fn register(url: &str, headers: Changes, metadata: &Value) -> Response {
    let headers = [&[("content-type", "application/json")], headers].concat();
    http("POST", &format!("{url}/oauth/register"), &headers, metadata.to_string())
}

/// The query with which a redirect reaches the client.
#[track_caller]
pub fn answer(response: &Response) -> BTreeMap<String, String> {
    assert_eq!(response.status, 303, "{}", response.text);
    Url::parse(response.header("location")).unwrap().query_pairs().into_owned().collect()
}

#[track_caller]
pub fn tokens(response: Response) -> Tokens {
    assert_eq!(response.status, 200, "{}", response.text);
    let text = |name: &str| response.json()[name].as_str().unwrap().to_owned();
    Tokens { access: text("access_token"), refresh: text("refresh_token") }
}

#[track_caller]
pub fn assert_error(response: Response, status: u16, error: &str) {
    assert_eq!((response.status, response.json()["error"].as_str()), (status, Some(error)), "{}", response.text);
}

/// Whether `/mcp` takes the token.
#[track_caller]
pub fn works(url: &str, token: &str) -> bool {
    let status =
        Client::new(url, token).send("POST", "/mcp", &[], r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#).status;
    assert!(matches!(status, 200 | 401), "{status}");
    status == 200
}

/// Starts `count` of `work` at the same moment.
pub fn race<T: Send>(count: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    let start = std::sync::Barrier::new(count);
    let racer = || {
        start.wait();
        work()
    };
    std::thread::scope(|scope| {
        let racers: Vec<_> = (0..count).map(|_| scope.spawn(racer)).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    })
}

fn encode(usual: Changes, changes: Changes) -> String {
    let merged: BTreeMap<_, _> = usual.iter().chain(changes).copied().collect();
    let given = merged.into_iter().filter(|(_, value)| !value.is_empty());
    form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
}

impl OAuthClient {
    #[track_caller]
    pub fn register(url: &str, metadata: Value) -> OAuthClient {
        OAuthClient::registered(url, &register(url, &[], &metadata))
    }

    #[track_caller]
    pub fn registered(url: &str, response: &Response) -> OAuthClient {
        assert_eq!(response.status, 201, "{}", response.text);
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let reply = response.json();
        OAuthClient { url: url.into(), id: text(&reply["client_id"]), callback: text(&reply["redirect_uris"][0]) }
    }

    pub fn returning_to(&self, callback: &str) -> OAuthClient {
        OAuthClient { callback: callback.into(), ..self.clone() }
    }

    /// The path of its authorization request.
    pub fn request(&self, changes: Changes) -> String {
        let challenge = URL_SAFE_NO_PAD.encode(Digest::of(VERIFIER).0);
        let resource = format!("{}/mcp", self.url);
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", &self.callback),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("state", "xyz"),
            ("scope", "sz:call"),
            ("resource", &resource),
        ];
        format!("/oauth/authorize?{}", encode(&usual, changes))
    }

    #[track_caller]
    pub fn approve(&self, browser: &Browser, changes: Changes) -> Response {
        browser.post(&self.request(changes), &[("decision", "approve")])
    }

    #[track_caller]
    pub fn code(&self, browser: &Browser) -> String {
        answer(&self.approve(browser, &[]))["code"].clone()
    }

    pub fn post(&self, endpoint: &str, headers: Changes, usual: Changes, changes: Changes) -> Response {
        let body = encode(&[&[("client_id", self.id.as_str())], usual].concat(), changes);
        let headers = [&[("content-type", "application/x-www-form-urlencoded")], headers].concat();
        http("POST", &format!("{}/oauth/{endpoint}", self.url), &headers, body)
    }

    pub fn redeem(&self, code: &str, changes: Changes) -> Response {
        let usual = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", &self.callback),
        ];
        self.post("token", &[], &usual, changes)
    }

    pub fn refresh(&self, token: &str) -> Response {
        self.post("token", &[], &[("grant_type", "refresh_token"), ("refresh_token", token)], &[])
    }

    pub fn revoke(&self, token: &str) -> Response {
        self.post("revoke", &[], &[("token", token)], &[])
    }

    #[track_caller]
    pub fn connect(&self, browser: &Browser) -> Tokens {
        tokens(self.redeem(&self.code(browser), &[]))
    }
}
