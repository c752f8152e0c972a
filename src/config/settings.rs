//! Settings, from a TOML file and `SZMCP_*` variables. `config/sz-mcp.toml` explains each.

use std::fmt;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use bytesize::ByteSize;
use figment::Figment;
use figment::providers::{Env, Format, Serialized, Toml};
use ipnet::IpNet;
use serde::Deserialize;
use url::{Host, Url};

use super::lists::{hosts, https_urls, origins, ranges};
use super::{Limits, OidcSettings, Proxy, SignUp};
use crate::crypto::Secret;

/// Their variables are taken as they are, even if they look like a number or a list.
const TEXT: [&str; 6] =
    ["database_url", "master_key", "previous_master_key", "oidc.client_id", "oidc.client_secret", "oidc.name"];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub listen: SocketAddr,
    /// Unset, it is made from the address that the gateway listens on.
    pub public_url: Option<PublicUrl>,
    /// Lets the gateway serve plain HTTP to a network.
    pub allow_cleartext: bool,
    pub data_dir: PathBuf,
    /// With it the store is PostgreSQL, and `data_dir` is not used.
    pub database_url: Option<Secret>,
    pub database_ca_file: Option<PathBuf>,
    pub master_key: Option<Secret>,
    pub master_key_file: Option<PathBuf>,
    pub previous_master_key: Option<Secret>,
    /// Web pages that may call `/mcp` and the OAuth endpoints, besides the gateway's own and those on loopback.
    #[serde(deserialize_with = "origins")]
    pub allowed_origins: Vec<PublicUrl>,
    /// Proxies whose `X-Forwarded-For` is believed.
    #[serde(deserialize_with = "ranges")]
    pub trusted_proxies: Vec<IpNet>,
    /// For clients' metadata documents and the OpenID provider.
    pub outbound_proxy: Option<Proxy>,
    /// Hosts that are reached without it.
    #[serde(deserialize_with = "hosts")]
    pub no_proxy: Vec<String>,
    pub sign_up: SignUp,
    pub oidc: Option<OidcSettings>,
    pub tls: Option<TlsSettings>,
    pub controllers: ControllerSettings,
    pub oauth: OAuthSettings,
    pub metrics: MetricsSettings,
    pub log: LogSettings,
    /// How long a stopping gateway still serves after `/readyz` has begun to fail.
    #[serde(with = "humantime_serde")]
    pub shutdown_drain: Duration,
    pub limits: Limits,
}

impl Default for Settings {
    fn default() -> Self {
        let clients = ["https://claude.ai", "https://claude.com", "https://chatgpt.com", "https://vscode.dev"];
        Settings {
            listen: SocketAddr::from(([127, 0, 0, 1], 8080)),
            public_url: None,
            allow_cleartext: false,
            data_dir: PathBuf::from("sz-mcp-data"),
            database_url: None,
            database_ca_file: None,
            master_key: None,
            master_key_file: None,
            previous_master_key: None,
            allowed_origins: clients.map(|origin| PublicUrl(origin.to_owned())).into(),
            trusted_proxies: Vec::new(),
            outbound_proxy: None,
            no_proxy: Vec::new(),
            sign_up: SignUp::default(),
            oidc: None,
            tls: None,
            controllers: ControllerSettings::default(),
            oauth: OAuthSettings::default(),
            metrics: MetricsSettings::default(),
            log: LogSettings::default(),
            shutdown_drain: Duration::ZERO,
            limits: Limits::default(),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsSettings {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ControllerSettings {
    /// Private ranges that users may connect to.
    #[serde(deserialize_with = "ranges")]
    pub allow: Vec<IpNet>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthSettings {
    /// Whether a client may be known by its metadata document, in place of a registration.
    pub cimd: bool,
    /// Documents that many users depend on. While one cannot be had, clients are told to register.
    #[serde(deserialize_with = "https_urls")]
    pub well_known_clients: Vec<String>,
    /// Private ranges from which clients' metadata documents may be fetched.
    #[serde(deserialize_with = "ranges")]
    pub documents_allow: Vec<IpNet>,
    pub registration_limits: Vec<RegistrationLimit>,
}

impl Default for OAuthSettings {
    fn default() -> Self {
        let well_known_clients = [
            "https://claude.ai/oauth/mcp-oauth-client-metadata",
            "https://claude.ai/oauth/claude-code-client-metadata",
            "https://chatgpt.com/oauth/client.json",
            "https://vscode.dev/oauth/client-metadata.json",
        ];
        OAuthSettings {
            cimd: true,
            well_known_clients: well_known_clients.map(String::from).into(),
            documents_allow: Vec::new(),
            registration_limits: Vec::new(),
        }
    }
}

/// Replaces `limits.registrations_per_hour` for each address in a range.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegistrationLimit {
    pub range: IpNet,
    pub per_hour: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricsSettings {
    /// Unset, port 9464 on loopback, or a free port when the gateway's own is picked too.
    pub listen: Option<SocketAddr>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    pub level: LogLevel,
    /// Unset, text on a terminal and JSON elsewhere.
    pub format: Option<LogFormat>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct LogLevel(pub tracing::Level);

impl Default for LogLevel {
    fn default() -> Self {
        LogLevel(tracing::Level::INFO)
    }
}

impl TryFrom<String> for LogLevel {
    type Error = tracing::metadata::ParseLevelError;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.trim().parse().map(LogLevel)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Json,
    Text,
}

/// An origin such as `https://sz.example.com`, without a trailing slash, since OAuth compares it byte for byte.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicUrl(String);

impl PublicUrl {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether what is sent there is encrypted or stays on the machine.
    fn is_private(&self) -> bool {
        Url::parse(&self.0).is_ok_and(|url| match url.host() {
            _ if url.scheme() == "https" => true,
            Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        })
    }
}

impl TryFrom<String> for PublicUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.filter(|url| matches!(url.path().trim_end_matches('/'), "" | "/mcp"));
        url.map(|url| PublicUrl(url.origin().ascii_serialization()))
            .ok_or("expected http:// or https:// and a host, with no path, such as https://sz.example.com")
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Settings {
    /// Variables win over the file. `__` nests: `SZMCP_LIMITS__RUN_CPU` is `limits.run_cpu`.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Settings> {
        let mut sources = Figment::new();
        if let Some(file) = file {
            std::fs::metadata(file).with_context(|| format!("cannot read the settings file {}", file.display()))?;
            sources = sources.merge(Toml::file_exact(file));
        }
        // These belong to the commands that talk to a gateway, and are often set in the same shell.
        let variables = Env::prefixed("SZMCP_").ignore(&["url", "token", "config"]).split("__");
        sources = sources.merge(&variables);
        for (key, text) in variables.iter().filter(|(key, _)| TEXT.contains(&key.as_str())) {
            sources = sources.merge(Serialized::default(key.as_str(), text));
        }
        let settings: Settings = sources.extract().map_err(|error| match error.path.join(".").as_str() {
            // The library's message would quote the value.
            key @ ("database_url" | "oidc.client_secret") => anyhow!("invalid settings: {key} must be text, in quotes"),
            "master_key" | "previous_master_key" => anyhow!("invalid settings: {}", crate::crypto::InvalidKey),
            _ => anyhow!("invalid settings: {error}"),
        })?;
        let Limits { runs_per_user, requests_per_user, tool_reply_characters, .. } = settings.limits;
        // Below these, every run would wait for ever, or its reply could not hold even an error.
        for (name, value, least) in [
            ("runs_per_user", runs_per_user, 1),
            ("database_connections", settings.limits.database_connections, 1),
            ("requests_per_user", requests_per_user, 1),
            ("tool_reply_characters", tool_reply_characters, 2_000),
        ] {
            ensure!(value >= least, "invalid settings: limits.{name} must be at least {least}");
        }
        ensure!(
            settings.limits.run_memory >= ByteSize::mib(1),
            "invalid settings: limits.run_memory must be at least 1 MiB. Give it with a unit, as in \"256 MiB\""
        );
        Ok(settings)
    }

    /// An HTTPS `public_url` says that a proxy in front has the TLS, and one on loopback that a port is forwarded.
    pub fn check_cleartext(&self) -> anyhow::Result<()> {
        ensure!(
            self.listen.ip().to_canonical().is_loopback()
                || self.tls.is_some()
                || self.public_url.as_ref().is_some_and(PublicUrl::is_private)
                || self.allow_cleartext,
            "listening on {} without TLS would send tokens and passwords over the network in the clear. Set \
             tls.certificate and tls.key; or set public_url (SZMCP_PUBLIC_URL) to the https URL of a proxy in front, \
             or to http://localhost:PORT for a forwarded port. If plain HTTP is meant, set allow_cleartext = true",
            self.listen
        );
        Ok(())
    }

    pub fn metrics_address(&self) -> SocketAddr {
        let port = if self.listen.port() == 0 { 0 } else { 9464 };
        self.metrics.listen.unwrap_or(SocketAddr::from(([127, 0, 0, 1], port)))
    }
}
