//! A client that keeps cookies and fills in CSRF tokens, as a browser on our pages does.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde_json::Value;
use sz_mcp::model::UserId;

use super::app::TestApp;
use super::client::{Response, http};

pub struct Browser {
    pub url: String,
    pub cookies: Mutex<BTreeMap<String, String>>,
}

impl TestApp {
    /// Signed in as `user`.
    pub fn browser(&self, user: UserId) -> Browser {
        let session = self.inside(async move |rooms| rooms.accounts.start_session(user).await.unwrap());
        let browser = self.visitor();
        browser.cookies.lock().insert("szmcp_session".into(), session.expose().into());
        browser
    }

    pub fn visitor(&self) -> Browser {
        Browser::new(&self.url)
    }
}

impl Response {
    /// The text between the first `start` and the next `end`.
    #[track_caller]
    pub fn between(&self, start: &str, end: &str) -> &str {
        let found = self.text.split_once(start).and_then(|(_, rest)| rest.split_once(end));
        found.unwrap_or_else(|| panic!("no {start} in HTTP {}: {}", self.status, self.text)).0
    }
}

impl Browser {
    pub fn new(url: &str) -> Browser {
        Browser { url: url.into(), cookies: Mutex::default() }
    }

    /// `path` may be a whole URL of the gateway. Redirects are not followed.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Response {
        let cookies: Vec<_> = self.cookies.lock().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let url = format!("{}{}", self.url, path.trim_start_matches(&self.url));
        let response = http(method, &url, &[&[("cookie", cookies.join("; ").as_str())], headers].concat(), body);
        for cookie in response.headers.get_all("set-cookie") {
            let (name, value) = cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            match value {
                "" => self.cookies.lock().remove(name),
                _ => self.cookies.lock().insert(name.into(), value.into()),
            };
        }
        response
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, &[], "")
    }

    #[track_caller]
    pub fn csrf(&self) -> String {
        self.get("/").between(r#"name="csrf-token" content=""#, "\"").to_owned()
    }

    /// Posts a form, with its CSRF token.
    #[track_caller]
    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        self.post_with(path, &[], fields)
    }

    #[track_caller]
    pub fn post_with(&self, path: &str, headers: &[(&str, &str)], fields: &[(&str, &str)]) -> Response {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        let body = form.append_pair("csrf", &self.csrf()).extend_pairs(fields).finish();
        self.send("POST", path, &[&[("content-type", "application/x-www-form-urlencoded")], headers].concat(), body)
    }

    /// Posts a form, and gives the page that it ends on.
    #[track_caller]
    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        let mut response = self.post(path, fields);
        while response.status == 303 {
            response = self.get(response.header("location"));
        }
        response
    }

    /// What a page's script sends to `/api/v1`. `Value::Null` is no body.
    #[track_caller]
    pub fn fetch(&self, method: &str, path: &str, body: Value) -> Response {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(method, path, &[("x-csrf-token", &self.csrf()), ("content-type", "application/json")], body)
    }
}
