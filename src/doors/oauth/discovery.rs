//! The two metadata documents (RFC 9728 and RFC 8414). They are public, so any page may read them.

use actix_web::http::{Method, header};
use actix_web::{HttpRequest, HttpResponse, web};
use serde_json::{Value, json};

use super::client::{AUTH_METHODS, GRANT_TYPES};
use super::{OAuth, SCOPE};
use crate::config::PublicUrl;
use crate::doors::kit::cors;

pub(super) fn routes(config: &mut web::ServiceConfig) {
    let resource = async |oauth: web::Data<OAuth>, request| {
        publish(&request, async { resource(&oauth.services.public_url) }).await
    };
    let server = async |oauth: web::Data<OAuth>, request| {
        let offers_documents = oauth.clone().into_inner().offers_documents();
        publish(&request, async { server(&oauth.services.public_url, offers_documents.await) }).await
    };
    let options = || web::method(Method::OPTIONS);
    let resource_paths = ["/.well-known/oauth-protected-resource", "/.well-known/oauth-protected-resource/mcp"];
    for path in resource_paths {
        config.service(web::resource(path).get(resource).route(options().to(resource)));
    }
    config.service(web::resource("/.well-known/oauth-authorization-server").get(server).route(options().to(server)));
}

async fn publish(request: &HttpRequest, document: impl Future<Output = Value>) -> HttpResponse {
    let reply = async || {
        let document = document.await;
        HttpResponse::Ok().insert_header((header::CACHE_CONTROL, "no-cache")).json(document)
    };
    cors::share(request, Method::GET, reply).await
}

fn resource(gateway: &PublicUrl) -> Value {
    json!({
        "resource": format!("{gateway}/mcp"),
        "resource_name": "sz-mcp",
        "authorization_servers": [gateway.as_str()],
        "scopes_supported": [SCOPE],
        "bearer_methods_supported": ["header"],
    })
}

fn server(gateway: &PublicUrl, offers_documents: bool) -> Value {
    json!({
        "issuer": gateway.as_str(),
        "authorization_endpoint": format!("{gateway}/oauth/authorize"),
        "token_endpoint": format!("{gateway}/oauth/token"),
        "registration_endpoint": format!("{gateway}/oauth/register"),
        "revocation_endpoint": format!("{gateway}/oauth/revoke"),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "scopes_supported": [SCOPE, "offline_access"],
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": offers_documents,
    })
}
