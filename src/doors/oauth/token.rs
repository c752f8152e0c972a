//! `/oauth/token` and `/oauth/revoke` (RFC 7009).

use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use serde_json::json;

use super::authorize::Parameters;
use super::{OAuth, OAuthError, SCOPE};

pub(super) async fn token(oauth: &OAuth, request: &HttpRequest, body: &str) -> Result<HttpResponse, OAuthError> {
    let form = form(request, body)?;
    let grant_type = form.require("grant_type")?;
    let client = oauth.authenticate_client(request, &form).await?;
    form.audience(&oauth.services.public_url)?;
    let issued = match grant_type {
        "authorization_code" => {
            let code = form.require("code")?;
            let verifier = form.require("code_verifier")?;
            oauth.accounts.redeem_code(&client, code, verifier, form.get("redirect_uri")?).await?
        }
        "refresh_token" => oauth.accounts.refresh_grant(&client, form.require("refresh_token")?).await?,
        _ => return Err(OAuthError::UnsupportedGrantType),
    };
    let left = issued.access_expires_at.duration_since(oauth.services.clock.now());
    Ok(HttpResponse::Ok().json(json!({
        "access_token": issued.access_token,
        "token_type": "Bearer",
        "expires_in": left.as_secs_f64().ceil() as u64,
        "refresh_token": issued.refresh_token,
        "scope": SCOPE,
    })))
}

/// An unknown token, or another client's, succeeds too: the caller could do nothing with the difference but probe.
pub(super) async fn revoke(oauth: &OAuth, request: &HttpRequest, body: &str) -> Result<HttpResponse, OAuthError> {
    let form = form(request, body)?;
    let client = oauth.authenticate_client(request, &form).await?;
    oauth.accounts.revoke_grant(&client, form.require("token")?).await?;
    Ok(HttpResponse::Ok().finish())
}

fn form(request: &HttpRequest, body: &str) -> Result<Parameters, OAuthError> {
    if request.content_type().eq_ignore_ascii_case("application/json") {
        return Err(OAuthError::InvalidRequest("send the parameters as application/x-www-form-urlencoded".into()));
    }
    Ok(Parameters::parse(body))
}
