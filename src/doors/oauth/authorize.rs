//! Reading an authorization request, and writing the answer into the client's redirect URI.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use url::{Url, form_urlencoded};

use super::{OAuthError, redirect};
use crate::config::PublicUrl;
use crate::crypto::Digest;
use crate::model::ClientRecord;

/// A query or a form. A parameter without a value is absent (RFC 6749, 3.1).
pub(super) struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub(super) fn parse(encoded: &str) -> Parameters {
        let pairs = form_urlencoded::parse(encoded.trim().as_bytes());
        Parameters(pairs.into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn get(&self, name: &'static str) -> Result<Option<&str>, OAuthError> {
        let mut values = self.all(name);
        let first = values.next();
        match values.all(|other| Some(other) == first) {
            true => Ok(first),
            false => Err(OAuthError::InvalidRequest(format!("{name} is given more than once"))),
        }
    }

    pub(super) fn require(&self, name: &'static str) -> Result<&str, OAuthError> {
        self.get(name)?.ok_or_else(|| OAuthError::InvalidRequest(format!("{name} is required")))
    }

    /// The one audience that there is, if each `resource` is a spelling of it. Clients pass on what the user typed.
    pub(super) fn audience(&self, gateway: &PublicUrl) -> Result<String, OAuthError> {
        let audience = format!("{gateway}/mcp");
        let ours = |resource: &str| PublicUrl::try_from(resource.to_owned()).is_ok_and(|named| named == *gateway);
        if self.all("resource").all(ours) { Ok(audience) } else { Err(OAuthError::InvalidTarget(audience)) }
    }

    /// The PKCE challenge of an authorization request.
    pub(super) fn challenge(&self) -> Result<Digest, OAuthError> {
        if self.require("response_type")? != "code" {
            return Err(OAuthError::UnsupportedResponseType);
        }
        let challenge = URL_SAFE_NO_PAD.decode(self.require("code_challenge")?.trim_end_matches('='));
        if self.get("code_challenge_method")? != Some("S256") {
            return Err(OAuthError::InvalidRequest("code_challenge_method must be S256".into()));
        }
        let challenge = challenge.ok().and_then(|bytes| bytes.try_into().ok()).map(Digest);
        challenge.ok_or_else(|| OAuthError::InvalidRequest("code_challenge must be a SHA-256 in base64url".into()))
    }
}

/// A redirect URI that is known to be the client's.
pub(super) struct Callback {
    /// As the client wrote it.
    pub(super) uri: String,
    pub(super) url: Url,
    state: Option<String>,
}

impl Callback {
    pub(super) fn of(client: &ClientRecord, request: &Parameters) -> Result<Callback, OAuthError> {
        let uri = match (request.get("redirect_uri")?, client.redirect_uris.as_slice()) {
            (None, [only]) => only,
            _ => request.require("redirect_uri")?,
        };
        let known = client.redirect_uris.iter().any(|registered| redirect::matches(registered, uri));
        let url = redirect::parse(uri).filter(|_| known).ok_or_else(|| {
            OAuthError::InvalidRequest("redirect_uri is not one of those that this client registered".into())
        })?;
        Ok(Callback { uri: uri.into(), url, state: request.get("state")?.map(String::from) })
    }

    pub(super) fn with(&self, answer: &[(&str, &str)], issuer: &PublicUrl) -> String {
        let mut url = self.url.clone();
        let state = self.state.iter().map(|state| ("state", state));
        url.query_pairs_mut().extend_pairs(answer).extend_pairs(state).append_pair("iss", issuer.as_str());
        url.into()
    }

    pub(super) fn with_error(&self, error: &OAuthError, issuer: &PublicUrl) -> String {
        self.with(&[("error", error.code()), ("error_description", &error.to_string())], issuer)
    }
}
