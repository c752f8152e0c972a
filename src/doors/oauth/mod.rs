//! The OAuth 2.1 authorization server through which MCP clients get their tokens.
//!
//! A client is known by its registration (`register`) or by its metadata document (`documents`). A user
//! approves it (`authorize`, `consent`), and it trades the code for tokens (`token`).

mod authorize;
mod client;
mod consent;
mod discovery;
mod documents;
mod error;
mod redirect;
mod register;
mod token;

use std::sync::Arc;

use actix::Addr;
use actix_web::http::header::{self, HeaderValue};
use actix_web::http::{Method, StatusCode};
use actix_web::middleware::from_fn;
use actix_web::{HttpRequest, HttpResponse, web};

use self::documents::Documents;
use self::error::OAuthError;
use super::kit::{cors, forms_act_once, read_body};
use crate::accounts::Accounts;
use crate::accounts::registrations::Registrar;
use crate::config::limits::bytes;
use crate::services::Services;

const SCOPE: &str = "sz:call";

pub struct OAuth {
    services: Arc<Services>,
    accounts: Accounts,
    registrar: Addr<Registrar>,
    documents: Documents,
}

impl OAuth {
    /// Must be called on an actix arbiter.
    pub fn start(services: Arc<Services>, accounts: Accounts) -> OAuth {
        OAuth { registrar: Registrar::start(services.clone()), documents: Documents::default(), services, accounts }
    }
}

pub fn routes(config: &mut web::ServiceConfig, oauth: web::Data<OAuth>) {
    config.app_data(oauth).configure(discovery::routes);
    config.service(
        web::resource("/oauth/authorize").get(consent::show).post(consent::decide).wrap(from_fn(forms_act_once)),
    );
    config.service(web::resource("/oauth/register").to(async |r, p| endpoint(r, p, register::register).await));
    config.service(web::resource("/oauth/token").to(async |r, p| endpoint(r, p, token::token).await));
    config.service(web::resource("/oauth/revoke").to(async |r, p| endpoint(r, p, token::revoke).await));
}

/// What the endpoints that clients post to have in common.
async fn endpoint(
    request: HttpRequest,
    payload: web::Payload,
    serve: impl AsyncFnOnce(&OAuth, &HttpRequest, &str) -> Result<HttpResponse, OAuthError>,
) -> HttpResponse {
    let oauth: &web::Data<OAuth> = request.app_data().expect("the routes register the server");
    if cors::is_foreign(&request, &oauth.services) {
        return OAuthError::Http(StatusCode::FORBIDDEN, cors::FOREIGN_ORIGIN.into()).into_response();
    }
    let answer = async {
        if request.method() != Method::POST {
            return Ok(HttpResponse::MethodNotAllowed().insert_header((header::ALLOW, "POST")).finish());
        }
        let body = read_body(&request, payload.into_inner(), bytes(oauth.services.limits().oauth_request_size)).await;
        let body = body.map_err(|error| OAuthError::Http(error.status(), error.to_string()))?;
        serve(oauth, &request, String::from_utf8_lossy(&body).trim_start_matches('\u{feff}')).await
    };
    let answer = async || answer.await.unwrap_or_else(OAuthError::into_response);
    let mut response = cors::share(&request, Method::POST, answer).await;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
