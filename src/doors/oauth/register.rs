//! Dynamic client registration (RFC 7591).

use actix_web::{HttpRequest, HttpResponse};
use serde_json::json;

use super::client::{AUTH_METHODS, GRANT_TYPES, Metadata};
use super::{OAuth, OAuthError, SCOPE};
use crate::accounts::registrations::Register;
use crate::crypto::{Digest, random_token};
use crate::doors::kit::client_ip;
use crate::model::ClientRecord;
use crate::store::StoreError;

pub(super) async fn register(oauth: &OAuth, request: &HttpRequest, body: &str) -> Result<HttpResponse, OAuthError> {
    let services = &oauth.services;
    let metadata = Metadata::parse(body)?;
    let method = match metadata.token_endpoint_auth_method.as_deref() {
        None => "client_secret_basic",
        Some(method) if AUTH_METHODS.contains(&method) => method,
        // The reply says what the client got, and PKCE protects it either way.
        Some(_) => "none",
    };
    let now = services.clock.now();
    let secret = (method != "none").then(|| random_token("szms_"));
    let client = ClientRecord {
        secret: secret.as_ref().map(|secret| Digest::of(secret.expose())),
        expires_at: Some(now + services.limits().registration_lifetime),
        ..metadata.record(random_token("szmc_").expose().into(), services.limits())?
    };

    let mut reply = json!({
        "client_id": client.id,
        "client_id_issued_at": now.as_second(),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "scope": format!("{SCOPE} offline_access"),
    });
    if let Some(secret) = secret {
        reply["client_secret"] = secret.expose().into();
        reply["client_secret_expires_at"] = 0.into();
    }
    if let Some(kind @ ("native" | "web")) = metadata.application_type.as_deref() {
        reply["application_type"] = kind.into();
    }

    let registered = oauth.registrar.send(Register { client, from: client_ip(request, &services.settings) }).await;
    let allowance = registered.map_err(|error| StoreError::Unavailable(error.to_string()))??;
    let mut response = HttpResponse::Created();
    allowance.describe(&mut response);
    Ok(response.json(reply))
}
