//! What a client says of itself, in a registration or a metadata document, and how it proves who it is.

use actix_web::HttpRequest;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::authorize::Parameters;
use super::{OAuth, OAuthError, redirect};
use crate::config::Limits;
use crate::crypto::Digest;
use crate::doors::kit::credentials;
use crate::model::ClientRecord;

pub(super) const AUTH_METHODS: [&str; 3] = ["none", "client_secret_post", "client_secret_basic"];
pub(super) const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];

/// Grants, scopes and other fields are ignored: real clients list ones that no MCP server has.
#[derive(Deserialize)]
pub(super) struct Metadata {
    pub(super) client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Option<Vec<String>>,
    pub(super) token_endpoint_auth_method: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub(super) application_type: Option<String>,
}

impl Metadata {
    pub(super) fn parse(json: &str) -> Result<Metadata, OAuthError> {
        let rule = "client metadata is a JSON object whose redirect_uris is a list of strings";
        serde_json::from_str(json).map_err(|_| OAuthError::InvalidClientMetadata(rule.into()))
    }

    /// ChatGPT names `private_key_jwt` as its method, and offers `none` in a list beside it.
    pub(super) fn can_be_public(&self) -> bool {
        let offered = self.token_endpoint_auth_methods_supported.iter().flatten();
        offered.chain(&self.token_endpoint_auth_method).any(|method| method == "none")
    }

    /// A public client without an end. An unusable redirect URI is left out, so that the others still work.
    pub(super) fn record(&self, id: String, limits: &Limits) -> Result<ClientRecord, OAuthError> {
        let uris = self.redirect_uris.iter().flatten().filter(|uri| redirect::parse(uri).is_some());
        let redirect_uris: Vec<_> = uris.cloned().collect();
        if redirect_uris.is_empty() {
            return Err(OAuthError::InvalidRedirectUri(
                "redirect_uris needs a URI without a fragment: https, http on localhost, or an app's own scheme".into(),
            ));
        }
        let most = limits.redirect_uri_characters;
        if redirect_uris.iter().map(String::len).sum::<usize>() > most {
            return Err(OAuthError::InvalidRedirectUri(format!("redirect_uris may have {most} characters in all")));
        }
        let name = plain_name(self.client_name.as_deref().unwrap_or_default(), limits.label_characters);
        Ok(ClientRecord { id, name, redirect_uris, secret: None, expires_at: None })
    }
}

/// One line, without the invisible characters that could reorder the words around it.
fn plain_name(name: &str, most: usize) -> String {
    let invisible = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
    };
    let words: Vec<_> = name.split(|c: char| c.is_whitespace() || invisible(c)).filter(|w| !w.is_empty()).collect();
    if words.is_empty() { "Unnamed client".into() } else { words.join(" ").chars().take(most).collect() }
}

/// Whether the identifier is the URL of a metadata document.
pub(super) fn is_document(id: &str) -> bool {
    id.starts_with("https://")
}

impl OAuth {
    /// The identifier of the client that sent a token or revocation request. A secret counts by either method.
    pub(super) async fn authenticate_client(
        &self,
        request: &HttpRequest,
        form: &Parameters,
    ) -> Result<String, OAuthError> {
        let (id, secret) = match (basic_credentials(request), form.get("client_id")?) {
            (Some((id, _)), Some(named)) if id != named => {
                return Err(OAuthError::InvalidClient("client_id and the Authorization header name different clients"));
            }
            (Some(credentials), _) => credentials,
            (None, Some(id)) => (id.into(), form.get("client_secret")?.unwrap_or_default().into()),
            (None, None) => return Err(OAuthError::InvalidClient("client_id is required")),
        };
        // Such a client is public, and its code or token already names it, so its document is not needed again.
        if is_document(&id) {
            return Ok(id);
        }
        let client = self.accounts.registered_client(&id).await?;
        match client.ok_or(OAuthError::InvalidClient("this client is unknown or has expired: register again"))?.secret {
            Some(hash) if hash != Digest::of(secret) => Err(OAuthError::InvalidClient("client_secret is wrong")),
            _ => Ok(id),
        }
    }
}

fn basic_credentials(request: &HttpRequest) -> Option<(String, String)> {
    let pair = STANDARD.decode(credentials(request, "Basic")?).ok()?;
    // From the end, since some clients do not encode an identifier that is a URL.
    let (id, secret) = str::from_utf8(&pair).ok()?.rsplit_once(':')?;
    let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    Some((decode(id), decode(secret)))
}
