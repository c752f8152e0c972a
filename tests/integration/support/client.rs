//! A plain HTTP client for `/mcp`.

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("HTTP {} is not JSON: {}", self.status, self.text))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// One request, on a connection of its own. Redirects are not followed.
pub fn try_http(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Result<Response, ureq::Error> {
    let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
    let request = Request::builder().method(method).uri(url);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let (head, mut body) = config.build().new_agent().run(request.body(body)?)?.into_parts();
    let text = String::from_utf8_lossy(&body.with_config().read_to_vec()?).into_owned();
    Ok(Response { status: head.status.as_u16(), headers: head.headers, text })
}

#[track_caller]
pub fn http(method: &str, url: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Response {
    try_http(method, url, headers, body.as_ref()).unwrap()
}

pub fn tool_call(arguments: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "code_mode", "arguments": arguments } })
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: String,
}

impl Client {
    pub fn new(url: &str, token: &str) -> Client {
        Client { url: url.into(), token: token.into() }
    }

    /// A request to any path, with the token.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Response {
        let bearer = format!("Bearer {}", self.token);
        let usual = [("authorization", bearer.as_str()), ("content-type", "application/json")];
        http(method, &format!("{}{path}", self.url), &[&usual, headers].concat(), body)
    }

    /// The text of the tool's reply.
    #[track_caller]
    pub fn tool_text(&self, arguments: Value) -> String {
        let reply = self.send("POST", "/mcp", &[], tool_call(arguments).to_string()).json();
        let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no tool result: {reply}"));
        assert_eq!(reply["result"]["isError"], text.starts_with(r#"{"error":"#), "{reply}");
        text.to_owned()
    }

    #[track_caller]
    pub fn tool(&self, arguments: Value) -> Value {
        serde_json::from_str(&self.tool_text(arguments)).unwrap()
    }

    /// The tool's whole reply.
    #[track_caller]
    pub fn run(&self, code: &str) -> Value {
        self.tool(json!({ "code": code }))
    }

    /// What a program that must succeed returns.
    #[track_caller]
    pub fn result(&self, code: &str) -> Value {
        let reply = self.run(code);
        reply.get("result").unwrap_or_else(|| panic!("the program failed: {reply}")).clone()
    }

    /// What `call` gives for `request`.
    #[track_caller]
    pub fn call(&self, request: Value) -> Value {
        self.result(&format!("return call({request})"))
    }
}
