//! Settings for who may have an account, and how they sign in.

use serde::Deserialize;
use url::Url;

use crate::crypto::Secret;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SignUp {
    #[default]
    Invite,
    Open,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcSettings {
    pub issuer: Issuer,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    /// Unset, the first of these that the provider offers.
    pub auth_method: Option<AuthMethod>,
    /// What the sign-in button calls the provider.
    #[serde(default = "default_name")]
    pub name: String,
    /// Whether anyone whom the provider signs in gets an account, without an invitation.
    #[serde(default)]
    pub create_accounts: bool,
}

/// How the gateway sends its secret to the provider.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuthMethod {
    ClientSecretBasic,
    ClientSecretPost,
}

fn default_name() -> String {
    "single sign-on".into()
}

/// Kept as it was written, since the provider's own spelling must match it byte for byte.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Issuer(pub String);

impl Issuer {
    /// Whether a secret may be sent to `url`.
    pub(crate) fn is_private(url: &Url) -> bool {
        let loopback = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        url.scheme() == "https" || (url.scheme() == "http" && loopback)
    }
}

impl TryFrom<String> for Issuer {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let issuer = text.trim().trim_end_matches("/.well-known/openid-configuration");
        match Url::parse(issuer) {
            Ok(url) if Issuer::is_private(&url) => Ok(Issuer(issuer.into())),
            _ => Err("expected the provider's https URL, such as https://accounts.google.com"),
        }
    }
}
