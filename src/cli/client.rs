//! How commands reach a running gateway.

use std::io::{ErrorKind, Write};

use anyhow::{Context, anyhow, bail, ensure};
use awc::error::{ConnectError, SendRequestError};
use awc::http::{Method, StatusCode, header};
use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::config::PublicUrl;
use crate::smartzone::{self, Route, Untrusted};

pub(super) const MAX_REPLY_BYTES: usize = 64 << 20;

pub(super) const UNKNOWN_TOKEN: &str =
    "the gateway does not know this token, or it has expired or been revoked: check SZMCP_TOKEN";

const CONNECT_TIME: std::time::Duration = std::time::Duration::from_secs(10);

#[derive(clap::Args)]
pub(super) struct Remote {
    /// The gateway's URL
    #[arg(long, global = true, env = "SZMCP_URL", default_value = "http://127.0.0.1:8080", value_parser = parse_url)]
    url: PublicUrl,
}

fn parse_url(text: &str) -> Result<PublicUrl, &'static str> {
    text.to_owned().try_into()
}

impl Remote {
    pub(super) fn url(&self) -> &PublicUrl {
        &self.url
    }

    pub(super) fn unreachable(&self, error: &SendRequestError) -> anyhow::Error {
        let url = &self.url;
        match error {
            SendRequestError::Connect(ConnectError::Io(cause)) if let Some(why) = Untrusted::cause_of(cause) => {
                anyhow!("the certificate of {url} {why}. For a private authority, name its PEM file in SSL_CERT_FILE")
            }
            _ => anyhow!("cannot reach the gateway at {url} ({error}): check that it is running, and SZMCP_URL"),
        }
    }

    /// For a reply that is not the gateway's JSON.
    pub(super) fn unexpected(&self, status: StatusCode) -> String {
        let advice = match status.as_u16() {
            429 | 500.. => "try again, and tell its operator if it lasts",
            _ => "check that SZMCP_URL is the gateway's URL",
        };
        format!("{} answered {status}: {advice}", self.url)
    }

    /// A request with the token. That comes from the environment alone, since other users can read arguments.
    pub(super) fn request(&self, method: Method, path: &str) -> anyhow::Result<awc::ClientRequest> {
        let token = std::env::var("SZMCP_TOKEN").unwrap_or_default();
        let token = token.trim().trim_start_matches("Bearer ");
        if token.is_empty() {
            bail!("set SZMCP_TOKEN to a token: `sz-mcp demo` prints one, and {}/connect makes them", self.url);
        }
        let gateway = self.url.as_str().parse()?;
        Ok(smartzone::request(method, &gateway, path, Route::default(), CONNECT_TIME).bearer_auth(token))
    }

    /// Gives the JSON of a successful reply, and an error with the gateway's own words for any other.
    pub(super) async fn json(&self, method: Method, path: &str, body: Option<&Value>) -> anyhow::Result<Value> {
        let request = self.request(method, path)?;
        let sent = match body {
            Some(body) => request.send_json(body).await,
            None => request.send().await,
        };
        self.read(sent.map_err(|error| self.unreachable(&error))?).await
    }

    /// Every page of a list, as one.
    pub(super) async fn list(&self, path: &str) -> anyhow::Result<Value> {
        let mut results = Vec::new();
        loop {
            let page = self.json(Method::GET, &format!("{path}?limit=200&offset={}", results.len()), None).await?;
            results.extend(page["results"].as_array().context("the gateway's reply is not a list")?.iter().cloned());
            if page["warnings"].is_null() {
                return Ok(json!({ "count": results.len(), "results": results }));
            }
        }
    }

    /// Writes a file to standard output as it arrives.
    pub(super) async fn download(&self, path: &str) -> anyhow::Result<()> {
        let mut response = self.request(Method::GET, path)?.send().await.map_err(|error| self.unreachable(&error))?;
        if !response.status().is_success() {
            return self.read(response).await.map(drop);
        }
        // The gateway tags a file with its hash, which also shows a download that was cut off.
        let tag = response.headers().get(header::ETAG).and_then(|tag| tag.to_str().ok()).unwrap_or_default().to_owned();
        let mut hash = ring::digest::Context::new(&ring::digest::SHA256);
        let mut output = std::io::stdout().lock();
        let mut length = 0;
        while let Some(Ok(piece)) = response.next().await {
            length += piece.len();
            hash.update(&piece);
            match output.write_all(&piece) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
                written => written?,
            }
        }
        ensure!(
            tag.contains(&hex::encode(hash.finish())),
            "the download was cut off or damaged after {length} bytes: try again"
        );
        Ok(output.flush()?)
    }

    pub(super) async fn read(&self, mut response: awc::ClientResponse) -> anyhow::Result<Value> {
        let status = response.status();
        if status == StatusCode::NO_CONTENT {
            return Ok(Value::Null);
        }
        if status == StatusCode::UNAUTHORIZED {
            bail!(UNKNOWN_TOKEN);
        }
        let body = response.body().limit(MAX_REPLY_BYTES).await.context("the gateway's reply was cut off")?;
        let reply: Value = serde_json::from_slice(&body).map_err(|_| anyhow!(self.unexpected(status)))?;
        match reply["error"]["message"].as_str().or(reply["message"].as_str()) {
            _ if status.is_success() => Ok(reply),
            Some(message) => bail!("{message}"),
            None => bail!("the gateway answered {status}"),
        }
    }
}
