//! The setting `outbound_proxy`.

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use crate::crypto::Secret;

/// An HTTP proxy that opens tunnels with `CONNECT`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Proxy {
    pub host: String,
    pub port: u16,
    /// `username:password`.
    pub credentials: Option<Secret>,
}

impl TryFrom<String> for Proxy {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(text.trim()).ok().filter(|url| url.scheme() == "http" && url.path() == "/");
        let url = url.ok_or("expected http:// and the proxy's host and port, such as http://proxy.example.com:3128")?;
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let credentials = (pair != ":").then(|| percent_decode_str(&pair).decode_utf8_lossy().into_owned().into());
        Ok(Proxy { host: url.host_str().unwrap_or_default().into(), port: url.port().unwrap_or(80), credentials })
    }
}
