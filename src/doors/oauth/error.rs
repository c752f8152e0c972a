//! The protocol's errors.

use actix_web::HttpResponse;
use actix_web::http::{StatusCode, header};
use serde_json::json;

use crate::accounts::GrantError;
use crate::accounts::registrations::RegistrationError;
use crate::model::RateLimit;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub(super) enum OAuthError {
    #[error("{0}")]
    InvalidRequest(String),
    /// Before the request could be read.
    #[error("{1}")]
    Http(StatusCode, String),
    /// Makes some clients register again.
    #[error("{0}")]
    InvalidClient(&'static str),
    /// Makes clients discard their tokens.
    #[error("{0}")]
    InvalidGrant(&'static str),
    #[error("this gateway issues tokens only for {0}: give the client that URL")]
    InvalidTarget(String),
    #[error("grant_type must be authorization_code or refresh_token")]
    UnsupportedGrantType,
    #[error("response_type must be code")]
    UnsupportedResponseType,
    #[error("the user declined")]
    AccessDenied,
    #[error("{0}")]
    InvalidRedirectUri(String),
    #[error("{0}")]
    InvalidClientMetadata(String),
    #[error("this address may register {} clients an hour. {}", .0.limit, crate::config::ADVICE.registrations_per_hour)]
    RateLimited(RateLimit),
    #[error("the gateway could not use its store: try again")]
    Store(#[from] StoreError),
}

impl From<GrantError> for OAuthError {
    fn from(error: GrantError) -> OAuthError {
        match error {
            GrantError::InvalidGrant(why) => OAuthError::InvalidGrant(why),
            GrantError::Store(error) => OAuthError::Store(error),
        }
    }
}

impl From<RegistrationError> for OAuthError {
    fn from(error: RegistrationError) -> OAuthError {
        match error {
            RegistrationError::RateLimited(limit) => OAuthError::RateLimited(limit),
            RegistrationError::Store(error) => OAuthError::Store(error),
        }
    }
}

impl OAuthError {
    pub(super) fn code(&self) -> &'static str {
        match self {
            OAuthError::InvalidRequest(_) | OAuthError::Http(..) => "invalid_request",
            OAuthError::InvalidClient(_) => "invalid_client",
            OAuthError::InvalidGrant(_) => "invalid_grant",
            OAuthError::InvalidTarget(_) => "invalid_target",
            OAuthError::UnsupportedGrantType => "unsupported_grant_type",
            OAuthError::UnsupportedResponseType => "unsupported_response_type",
            OAuthError::AccessDenied => "access_denied",
            OAuthError::InvalidRedirectUri(_) => "invalid_redirect_uri",
            OAuthError::InvalidClientMetadata(_) => "invalid_client_metadata",
            OAuthError::RateLimited(_) => "rate_limited",
            OAuthError::Store(_) => "temporarily_unavailable",
        }
    }

    pub(super) fn into_response(self) -> HttpResponse {
        let body = json!({ "error": self.code(), "error_description": self.to_string() });
        match self {
            OAuthError::Http(status, _) => HttpResponse::build(status).json(body),
            OAuthError::InvalidClient(_) => HttpResponse::Unauthorized()
                .insert_header((header::WWW_AUTHENTICATE, r#"Basic realm="sz-mcp""#))
                .json(body),
            OAuthError::RateLimited(limit) => limit.refusal().json(body),
            OAuthError::Store(error) => {
                tracing::error!(%error, "an OAuth request failed");
                HttpResponse::ServiceUnavailable().insert_header((header::RETRY_AFTER, 5)).json(body)
            }
            _ => HttpResponse::BadRequest().json(body),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failing_store_does_not_make_a_client_discard_its_tokens() {
        let error = OAuthError::from(StoreError::Unavailable("disk /var/lib is full".into()));
        assert!(!error.to_string().contains("/var/lib"));
        assert_eq!(error.into_response().status(), StatusCode::SERVICE_UNAVAILABLE);
    }
}
