//! Which web pages may call `/mcp` and the OAuth endpoints. Cookies never count there.

use actix_web::http::Method;
use actix_web::http::header::{self, HeaderValue};
use actix_web::{HttpRequest, HttpResponse};

use crate::services::Services;

pub const FOREIGN_ORIGIN: &str = "this origin may not call the gateway: its operator can add it to allowed_origins";

const ALLOWED_HEADERS: &str =
    "Authorization, Content-Type, Accept, MCP-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id, Last-Event-ID";
const EXPOSED_HEADERS: &str = "WWW-Authenticate, Retry-After";

/// Whether the request comes from a page that must be refused. Such a page could otherwise reach a gateway on the
/// user's own machine, by DNS rebinding.
pub fn is_foreign(request: &HttpRequest, services: &Services) -> bool {
    let Some(origin) = request.headers().get(header::ORIGIN) else { return false };
    let Some(url) = origin.to_str().ok().and_then(|origin| url::Url::parse(origin).ok()) else { return true };
    let origin = url.origin().ascii_serialization();
    let mut listed = services.settings.allowed_origins.iter().chain([&services.public_url]);
    !is_loopback(&url) && !listed.any(|known| known.as_str() == origin)
}

pub fn is_loopback(url: &url::Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// Answers a preflight for `method`, or else lets the asking page read what `serve` gives, errors included.
pub async fn share(request: &HttpRequest, method: Method, serve: impl AsyncFnOnce() -> HttpResponse) -> HttpResponse {
    let mut response = match *request.method() {
        Method::OPTIONS => HttpResponse::NoContent()
            .insert_header((header::ACCESS_CONTROL_ALLOW_METHODS, method.as_str()))
            .insert_header((header::ACCESS_CONTROL_ALLOW_HEADERS, ALLOWED_HEADERS))
            .insert_header((header::ACCESS_CONTROL_MAX_AGE, "7200"))
            .finish(),
        _ => serve().await,
    };
    if let Some(origin) = request.headers().get(header::ORIGIN) {
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(EXPOSED_HEADERS));
        headers.insert(header::VARY, HeaderValue::from_static("Origin"));
    }
    response
}
